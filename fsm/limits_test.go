package fsm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// fill commits the operations numbered below count, all of which must succeed.
func (h *harness) fill(count int, nth func(int) op.Op) {
	h.t.Helper()
	ops := make([]op.Op, count)
	for i := range ops {
		ops[i] = nth(i)
	}
	for i, res := range h.commit(1, h.entry(op.Request{Ops: ops})).Results[0] {
		if res.Code != op.OK {
			h.t.Fatalf("operation %d: %+v", i, res)
		}
	}
}

func TestTheCatalogIsBounded(t *testing.T) {
	h := newHarness(t)
	name := func(i int) []byte { return fmt.Append(nil, i) }
	rule, settings := h.ruleOp("", "MAX", "9").Arg, op.EncodeSettings(snowflake.Presets()["twitter"])
	for _, c := range []struct {
		what string
		room int
		nth  func(int) op.Op
	}{
		{"rules", 100_000, func(i int) op.Op { return op.Op{Kind: op.KindRuleSet, Key: name(i), Arg: rule} }},
		{"patterns", maxTokenPatterns, func(i int) op.Op { return op.Op{Kind: op.KindTokenAdd, Key: []byte("first"), Arg: name(i)} }},
		{"tokens", maxTokens - 1, func(i int) op.Op { return op.Op{Kind: op.KindTokenAdd, Key: name(i), Arg: []byte("*")} }},
		{"generators", maxGenerators - len(h.Generators()), func(i int) op.Op { return op.Op{Kind: op.KindGeneratorSet, Key: name(i), Arg: settings} }},
	} {
		h.fill(c.room, c.nth)
		h.refused(c.nth(c.room), c.what)
		h.want(c.nth(0), 0) // what exists can still be set
	}
}

func TestListingsAreBounded(t *testing.T) {
	const count = maxListBytes/op.MaxKeyBytes + 1
	h := newHarness(t)
	long := func(i int) string { return fmt.Sprintf("%0*d", op.MaxKeyBytes, i) }
	h.fill(count, func(i int) op.Op { return h.ruleOp(long(i), "MAX", "9") })
	h.fill(count, func(i int) op.Op { return incr(long(i)) })
	read := func(kind op.Kind, cursor int64) op.Result {
		listing := op.Scan([]byte("*"), cursor, maxScanCount)
		listing.Kind = kind
		res, _ := h.Read(&listing, 0)
		return res
	}
	for _, kind := range []op.Kind{op.KindKeys, op.KindRuleList} {
		if res := read(kind, 0); res.Code != op.Failed || !strings.Contains(res.Text, "16 MiB") {
			t.Errorf("listing %d has code %d and %d bytes", kind, res.Code, len(res.Text))
		}
	}
	first := read(op.KindScan, 0)
	if rest := read(op.KindScan, first.Cursor()); len(op.DecodeStrings(first.Text)) != count-1 || len(op.DecodeStrings(rest.Text)) != 1 || rest.Cursor() != 0 {
		t.Errorf("SCAN gave %d and then %d bytes", len(first.Text), len(rest.Text))
	}
}
