// Package config turns a cluster's rules, generators and tokens into a YAML file and back, works out the edits that make
// a cluster match a file, and compares clusters.
//
// Both a file and a cluster become a list of Items in one normal form. Two Items are then equal exactly if they mean the
// same, however the file spells them.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// An Item is one rule, generator or token.
type Item struct {
	op.Subject
	Options []Option
	// Line is the item's line in its file, or 0.
	Line int
}

// An Option has one value, unless isList says otherwise. Name is in lower case.
type Option struct {
	Name   string
	Values []string
	// Line is 0 in the normal form.
	Line int
}

func isList(option string) bool {
	return option == "pool" || option == "sha256" || option == "patterns"
}

func (it *Item) add(name string, values ...string) {
	it.Options = append(it.Options, Option{Name: name, Values: values})
}

// values returns an option's values, or nil if the item is nil or lacks the option.
func (it *Item) values(name string) []string {
	if it != nil {
		if i := slices.IndexFunc(it.Options, func(o Option) bool { return o.Name == name }); i >= 0 {
			return it.Options[i].Values
		}
	}
	return nil
}

// A section is one of the file's three maps.
type section struct {
	op.Section
	// key is the section's name in the file.
	key string
	// normalize checks an item as a user wrote it, for a cluster with a site.
	normalize func(*Item, site.Site) (Item, error)
	// edit adds what makes a Difference's Before into its After.
	edit func(*op.Edits, Difference) error
}

var sections = []section{
	{op.Rules, "rules", normalizeRule, editRule},
	{op.Generators, "generators", normalizeGenerator, editGenerator},
	{op.Tokens, "tokens", normalizeToken, editToken},
}

func sectionIndex(s op.Section) int {
	return slices.IndexFunc(sections, func(other section) bool { return other.Section == s })
}

func compareSubjects(a, b op.Subject) int {
	return cmp.Or(cmp.Compare(sectionIndex(a.Section), sectionIndex(b.Section)), strings.Compare(a.Name, b.Name))
}

// describe returns a cluster's items in order, including the generators that every cluster has.
func describe(cluster *fsm.Configuration) (items []Item) {
	for _, r := range cluster.Rules {
		items = append(items, ruleItem(r.Pattern, r.Namings()))
	}
	for _, g := range cluster.Generators {
		items = append(items, generatorItem(&g, cluster.Site))
	}
	for _, token := range cluster.Tokens {
		items = append(items, tokenItem(&token))
	}
	slices.SortFunc(items, func(a, b Item) int { return compareSubjects(a.Subject, b.Subject) })
	return items
}

// A Mistake is an error in a file.
type Mistake struct {
	// Line is 0 if the error is not about one line.
	Line   int
	Reason string
}

func (m Mistake) Error() string { return m.Reason }

func mistakeAt(line int, reason string, args ...any) error {
	return Mistake{line, fmt.Sprintf(reason, args...)}
}

// mistake makes the error for one of an item's lines.
func (it *Item) mistake(line int, err error) error {
	return mistakeAt(line, "%s: %s", it.Subject, op.Reason(err))
}
