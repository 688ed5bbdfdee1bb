package fsm

import (
	"fmt"
	"slices"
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
		for i := 0; i < len(held) && err == nil; i++ {
			err = t.holdStrays(patterns.Parse(held[i]), held)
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
	t.scannedRows = 0 // no log waits for this
	pattern := patterns.Parse(text)
	if _, exists := t.catalog.rules.Get(pattern); !exists {
		if rivals, _ := t.catalog.rules.Rivals(pattern); len(rivals) > 0 {
			return fmt.Errorf("cannot hold %s, which would take keys from the rule %s; hold the patterns of the keys' own rules",
				Quote([]byte(text)), Quote([]byte(rivals[0].Pattern)))
		}
	}
	op := RuleSetOp([]byte(text), &patch)
	if pattern.Wild {
		op = op.With(Cascade)
	}
	if res := t.setRule(&op); res.Code != OK {
		return fmt.Errorf("cannot hold %s: %s", Quote([]byte(text)), strings.TrimPrefix(res.Text, refusedCode))
	}
	return nil
}

// holdStrays gives a rule of its own to each key of a held pattern that an overlapping rule has won.
func (t *txn) holdStrays(pattern patterns.Pattern, held []string) (err error) {
	var strays []string
	t.scanCounters(pattern.Prefix, func(c *counter) bool {
		covers := func(p string) bool { return patterns.Parse(p).Covers(c.rule.pattern()) }
		if pattern.Matches(c.name()) && !slices.ContainsFunc(held, covers) {
			strays = append(strays, c.name())
		}
		return len(strays) <= maxRules
	})
	for i := 0; i < len(strays) && err == nil; i++ {
		if patterns.Parse(strays[i]).Wild {
			return fmt.Errorf("cannot hold %s, since its name has a * and another rule has won it; hold that rule's pattern too", Quote([]byte(strays[i])))
		}
		err = t.hold(strays[i])
	}
	return err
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
	rule.pause.waivedFloor = t.state.floors
	t.rows.Put(ruleTable+rule.Pattern, rule.append(nil))
	t.catalog.setRules([]*Rule{&rule})
}
