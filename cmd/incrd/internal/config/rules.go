package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

// describing has the namings that a file can confirm or leave out, but not set.
var describing = []string{rule.SecretIDNaming, rule.LiteralNaming, rule.KeyPartNaming}

// booleans has the words that tools which format YAML put in place of yes and no.
var booleans = map[string]string{"true": "yes", "false": "no"}

func ruleItem(pattern string, namings []rule.Naming) Item {
	item := Item{Subject: op.Subject{Section: op.Rules, Name: pattern}}
	for _, naming := range namings {
		item.add(naming.Name, naming.Text)
	}
	return item
}

func normalizeRule(written *Item, _ site.Site) (Item, error) {
	var patch rule.Patch
	var mistakes []error
	for _, option := range written.Options {
		text := option.Values[0]
		if word, ok := booleans[strings.ToLower(text)]; ok {
			text = word
		}
		var err error
		if option.Name == "secret" {
			err = fmt.Errorf("the file holds no secret; run SEQ.RULE SET %s SECRET <hex>, and write the secret_id that incrd config then prints", op.Quote(written.Name))
		} else if !slices.Contains(describing, option.Name) {
			err = patch.Set(option.Name, text)
		}
		if err != nil {
			mistakes = append(mistakes, written.mistake(option.Line, err))
		}
	}
	if mistakes != nil {
		return Item{}, errors.Join(mistakes...)
	}
	item := ruleItem(written.Name, patch.Namings())
	for _, name := range describing {
		if values := written.values(name); values != nil {
			item.add(name, strings.ToLower(values[0]))
		}
	}
	return item, nil
}

// editRule names only the options that differ, so the rule keeps whatever a file cannot hold.
func editRule(edits *op.Edits, d Difference) error {
	if d.After == nil {
		edits.Rules = append(edits.Rules, op.Op{Kind: op.KindRuleDel, Key: []byte(d.Name)})
		return nil
	}
	if err := checkDescribed(d); err != nil {
		return err
	}
	var patch rule.Patch
	for _, name := range d.options() {
		switch name {
		case rule.LiteralNaming: // any edit makes the * a wildcard
			continue
		case rule.KeyPartNaming:
			name = "format"
		case rule.SecretIDNaming:
			name = "secret"
		}
		text := "inherit"
		if values := d.After.values(name); values != nil {
			text = values[0]
		}
		if err := patch.Set(name, text); err != nil {
			return err
		}
	}
	edits.Rules = append(edits.Rules, patch.Op([]byte(d.Name)))
	return nil
}

// checkDescribed refuses a rule whose describing options would not be true of the cluster's.
func checkDescribed(d Difference) error {
	has := func(name string) bool { return d.After.values(name) != nil }
	changes := func(name string) bool { return slices.Contains(d.options(), name) }
	switch {
	case has(rule.SecretIDNaming) && changes(rule.SecretIDNaming):
		return fmt.Errorf("the cluster's rule does not have the SECRET with this secret_id, and other codes could repeat earlier ones; "+
			"first run SEQ.RULE SET %s SECRET <hex>", op.Quote(d.Name))
	case has(rule.LiteralNaming):
		return errors.New("a rule whose * is an ordinary character can be neither made nor changed; to make the * a wildcard, remove the option literal")
	case has(rule.KeyPartNaming) && (changes(rule.KeyPartNaming) || changes("format")):
		return errors.New("a {key} that goes by another rule's pattern cannot be set; write the text that it stood for into the FORMAT, and remove the option key_omits")
	}
	return nil
}
