package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// A Difference is a subject that two lists of items do not have alike. Before or After is nil if its list lacks it.
type Difference struct {
	op.Subject
	Before, After *Item
}

// differences compares two lists in the normal form, and sorts what it finds.
func differences(before, after []Item) (found []Difference) {
	pairs := map[op.Subject]Difference{}
	for i, item := range before {
		pairs[item.Subject] = Difference{item.Subject, &before[i], nil}
	}
	for i, item := range after {
		pairs[item.Subject] = Difference{item.Subject, pairs[item.Subject].Before, &after[i]}
	}
	for _, d := range pairs {
		if d.Before == nil || d.After == nil || len(d.options()) > 0 {
			found = append(found, d)
		}
	}
	slices.SortFunc(found, func(a, b Difference) int { return compareSubjects(a.Subject, b.Subject) })
	return found
}

// options names the options that differ.
func (d Difference) options() (names []string) {
	for _, option := range slices.Concat(cmp.Or(d.Before, new(Item)).Options, cmp.Or(d.After, new(Item)).Options) {
		if !slices.Equal(d.Before.values(option.Name), d.After.values(option.Name)) && !slices.Contains(names, option.Name) {
			names = append(names, option.Name)
		}
	}
	return names
}

// String gives one line: + for a new subject, - for one that goes, and ~ for one that changes.
func (d Difference) String() string {
	sign, parts := "~ ", []string{}
	for _, name := range d.options() {
		before, after := show(name, d.Before.values(name)), show(name, d.After.values(name))
		switch {
		case d.Before == nil:
			parts = append(parts, name+" "+after)
		case d.After == nil:
			parts = append(parts, name+" "+before)
		default:
			parts = append(parts, name+" "+before+" -> "+after)
		}
	}
	if d.Before == nil {
		sign = "+ "
	} else if d.After == nil {
		sign = "- "
	}
	return strings.TrimSuffix(sign+d.Subject.String()+": "+strings.Join(parts, ", "), ": ")
}

func show(option string, values []string) string {
	const idDigits = 8
	var words []string
	for _, value := range values {
		if option == "sha256" {
			value = value[:idDigits] + "..."
		}
		words = append(words, op.Quote(value))
	}
	switch {
	case words == nil:
		return "(not set)"
	case isList(option):
		return "[" + strings.Join(words, " ") + "]"
	default:
		return words[0]
	}
}
