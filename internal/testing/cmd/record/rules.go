package main

import (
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
	{"PROTECT", []string{"no", "no", "auto", "yes"}},
	{"FORMAT", []string{"none", "{n}", "N-{n:6}", "1{n:3}", "{yyyy}-{n}", "{key}{n:2}", "{code:4}", "{code:8}", "{site}-{n}", "{wyyyy}{ww}-{n}"}},
	{"ZONE", []string{"UTC", "Asia/Shanghai", "America/New_York"}},
	{"RESET", []string{"auto", "auto", "never", "yearly", "monthly", "weekly", "daily", "hourly"}},
	{"YEARSTART", []string{"01-01", "07-01"}},
	{"ALPHABET", []string{"digits", "base32", "base62", "consonants", "chars:0123456789ABCDEF"}},
	{"SECRET", []string{secret, secret + secret}},
	{"LEDGER", []string{"no", "yes", "1"}},
	{"PAUSED", []string{"no", "no", "no", "yes"}},
	{"TALLY", []string{"no", "yes"}},
	{"SITE", []string{"own", "own", "any", "0", "2"}},
}

// patchOf reports false for options that the active format does not have.
func (c *cluster) patchOf(r string) (*rule.Patch, bool) {
	patch := new(rule.Patch)
	for pair := range slices.Chunk(strings.Fields(r), 2) {
		if patch.Set(pair[0], pair[1]) != nil {
			return nil, false
		}
	}
	return patch, patch.Needs() <= c.format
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
			value := pick(c, o.values)
			if c.oneIn(6) {
				value = "inherit"
			}
			r += o.name + " " + value + " "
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
