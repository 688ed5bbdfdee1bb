package fsm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/incrd/incrd/snowflake"
)

// fill commits the operations numbered below count, all of which must succeed.
func (h *harness) fill(count int, nth func(int) Op) {
	h.t.Helper()
	ops := make([]Op, count)
	for i := range ops {
		ops[i] = nth(i)
	}
	for i, res := range h.commit(1, h.entry(Request{Ops: ops})).Results[0] {
		if res.Code != OK {
			h.t.Fatalf("operation %d: %+v", i, res)
		}
	}
}

func TestTheCatalogIsBounded(t *testing.T) {
	h := newHarness(t)
	name := func(i int) []byte { return fmt.Append(nil, i) }
	rule, settings := h.ruleOp("", "MAX", "9").Arg, EncodeSettings(snowflake.Presets()["twitter"])
	for _, c := range []struct {
		what string
		room int
		nth  func(int) Op
	}{
		{"rules", maxRules, func(i int) Op { return Op{Kind: OpRuleSet, Key: name(i), Arg: rule} }},
		{"patterns", maxTokenPatterns, func(i int) Op { return Op{Kind: OpTokenAdd, Key: []byte("first"), Arg: name(i)} }},
		{"tokens", maxTokens - 1, func(i int) Op { return Op{Kind: OpTokenAdd, Key: name(i), Arg: []byte("*")} }},
		{"generators", maxGenerators - len(h.Generators()), func(i int) Op { return Op{Kind: OpGeneratorSet, Key: name(i), Arg: settings} }},
	} {
		h.fill(c.room, c.nth)
		h.refused(c.nth(c.room), c.what)
		h.want(c.nth(0), 0) // what exists can still be set
	}
}

func TestListingsAreBounded(t *testing.T) {
	const count = maxListBytes/MaxKeyBytes + 1
	h := newHarness(t)
	long := func(i int) string { return fmt.Sprintf("%0*d", MaxKeyBytes, i) }
	h.fill(count, func(i int) Op { return h.ruleOp(long(i), "MAX", "9") })
	h.fill(count, func(i int) Op { return incr(long(i)) })
	read := func(kind Kind, cursor int64) Result {
		res, _ := h.Read(&Op{Kind: kind, Arg: []byte("*"), N: cursor, M: maxScanCount}, 0)
		return res
	}
	for _, kind := range []Kind{OpKeys, OpRuleList} {
		if res := read(kind, 0); res.Code != Failed || !strings.Contains(res.Text, "16 MiB") {
			t.Errorf("listing %d has code %d and %d bytes", kind, res.Code, len(res.Text))
		}
	}
	first := read(OpScan, 0)
	if rest := read(OpScan, first.N); len(DecodeStrings(first.Text)) != count-1 || len(DecodeStrings(rest.Text)) != 1 || rest.N != 0 {
		t.Errorf("SCAN gave %d and then %d bytes", len(first.Text), len(rest.Text))
	}
}
