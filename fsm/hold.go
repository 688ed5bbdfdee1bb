package fsm

import (
	"fmt"
	"strings"

	"github.com/incrd/incrd/internal/patterns"
)

// Hold pauses the keys that match some patterns, as SEQ.RULE SET with CASCADE does, and
// for that makes format 2 active. Call it before ApplyUncertain, as well as giving Recover
// the patterns: a number that such an entry takes may have reached nobody, and would leave a hole.
func (s *Store) Hold(held []string) (err error) {
	if len(held) == 0 {
		return nil
	}
	s.finishWork()
	s.edit(func(t *txn) {
		t.state.Format = max(t.state.Format, Format2)
		t.format = t.state.Format
		for i := 0; i < len(held) && err == nil; i++ {
			err = t.hold(held[i])
		}
	})
	return err
}

func (t *txn) hold(text string) error {
	var patch RulePatch
	_ = patch.Set("PAUSED", "yes") // cannot fail
	if len(text) > MaxKeyBytes {
		return fmt.Errorf("a pattern to hold has at most %d bytes", MaxKeyBytes)
	}
	pattern := patterns.Parse(text)
	if _, exists := t.catalog.rules.Get(pattern); !exists {
		if rivals, _ := t.catalog.rules.Rivals(pattern); len(rivals) > 0 {
			return fmt.Errorf("cannot hold %s, which would take keys from the rule %s; hold the patterns of the keys' own rules",
				Quote([]byte(text)), Quote([]byte(rivals[0].Pattern)))
		}
	}
	if res := t.setRule(new(RuleSetOp([]byte(text), &patch).With(Cascade))); res.Code != OK {
		return fmt.Errorf("cannot hold %s: %s", Quote([]byte(text)), strings.TrimPrefix(res.Text, "ERR "))
	}
	return nil
}

// heldRules has the rules that Hold has paused for some patterns.
func (c *Catalog) heldRules(held []string) map[*Rule]bool {
	rules := map[*Rule]bool{}
	for _, pattern := range held {
		for _, rule := range c.rulesWithin(patterns.Parse(pattern)) {
			rules[rule] = true
		}
	}
	return rules
}

// waiveFloor lets a rule's new keys start afresh, until the floor next changes.
func (t *txn) waiveFloor(rule Rule) {
	rule.pause.waivedFloor = t.state.floor
	t.rows.Put(ruleTable+rule.Pattern, rule.append(nil))
	t.catalog.setRules([]*Rule{&rule})
}
