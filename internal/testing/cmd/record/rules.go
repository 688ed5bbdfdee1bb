package main

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

const secret = "000102030405060708090a0b0c0d0e0f"

// An option is a rule option with the values to draw for it. Those that stop a key come less often than their opposites.
type option struct {
	name   string
	values []string
}

var options = []option{
	{"MODE", []string{"ordered", "gapless", "local"}},
	{"STEP", []string{"adaptive", "1", "7", "1000"}},
	{"INCREMENT", []string{"1", "1", "2", "10"}},
	{"OFFSET", []string{"0", "1", "13"}},
	{"START", []string{"none", "0", "-5", "1001", "1000000"}},
	{"MAX", []string{"none", "none", "40", "5000"}},
	{"CREATE", []string{"auto", "auto", "auto", "explicit", "strict"}},
	{"REWIND", []string{"refuse", "ignore", "allow"}},
	{"PROTECT", []string{"no", "no", "yes"}},
	{"FORMAT", []string{"none", "{n}", "N-{n:6}", "1{n:3}", "{yyyy}-{n}", "{key}{n:2}", "{code:4}", "{code:8}"}},
	{"ZONE", []string{"UTC", "Asia/Shanghai", "America/New_York"}},
	{"RESET", []string{"auto", "auto", "never", "yearly", "monthly", "daily", "hourly"}},
	{"YEARSTART", []string{"01-01", "07-01"}},
	{"ALPHABET", []string{"digits", "base32", "base62"}},
	{"SECRET", []string{secret, secret + secret}},
	{"LEDGER", []string{"no", "yes", "1"}},
	{"PAUSED", []string{"no", "no", "no", "yes"}},
}

// patchOf reports false for options that the active format does not have.
func (c *cluster) patchOf(r string) (*rule.Patch, bool) {
	patch := new(rule.Patch)
	for pair := range slices.Chunk(strings.Fields(r), 2) {
		if patch.Set(pair[0], pair[1]) != nil {
			return nil, false
		}
	}
	return patch, admits(c, patch)
}

func (c *cluster) drawRule(draw func() string) string {
	for {
		r := draw()
		if _, ok := c.patchOf(r); ok {
			return r
		}
	}
}

func (c *cluster) themedRule() string {
	return c.drawRule(func() string { return pick(c, c.theme.rules) })
}

// anyRule has one or two options, which may not go together.
func (c *cluster) anyRule() string {
	return c.drawRule(func() (r string) {
		for range 1 + c.IntN(2) {
			o := pick(c, options)
			r += o.name + " " + pick(c, o.values) + " "
		}
		return r
	})
}

func (c *cluster) ruleSet(pattern, r string) op.Op {
	patch, ok := c.patchOf(r)
	if !ok {
		panic("the active format has no rule " + r)
	}
	return op.Op{Kind: op.KindRuleSet, Flags: patternFlags(c, pattern), Key: []byte(pattern), Arg: patch.Encode()}
}

// oddRuleSet has a patch that no front end makes, and that only format 1 lets into a log:
// it is cut short, or names an option that does not exist.
func (c *cluster) oddRuleSet() op.Op {
	o := c.ruleSet(c.pattern(), "STEP 3")
	switch {
	case c.format > 1:
	case c.oneIn(2):
		o.Arg = o.Arg[:len(o.Arg)-1]
	default:
		named, size := binary.Uvarint(o.Arg)
		o.Arg = append(binary.AppendUvarint(nil, named|1<<63), o.Arg[size:]...)
	}
	return o
}
