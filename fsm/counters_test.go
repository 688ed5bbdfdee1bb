package fsm

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

func TestLongestPatternAppliesAndNewOnesInherit(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "INCREMENT", "10", "OFFSET", "3")
	h.setRule("a*", "REWIND", "allow")
	h.setRule("ab", "OFFSET", "4")
	h.setRule("ab*", "OFFSET", "5")
	h.reopen()
	h.want(incr("a"), 3)
	h.want(incr("ab"), 4)
	h.want(keyOp(op.KindIncr, "abc", 3), 25)
	h.want(incr("ab*"), 5)
	h.want(keyOp(op.KindSet, "ab", 0), 4)
	h.want(keyOp(op.KindRuleDel, "ab*", 0), 1)
	h.want(incr("abc"), 33)
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, option := range [][2]string{
		{"MODE", "fast"}, {"STEP", "0"}, {"INCREMENT", "0"}, {"OFFSET", "-1"}, {"START", "x"}, {"MAX", "9223372036854775808"},
		{"CREATE", ""}, {"REWIND", "yes"}, {"PROTECT", "1"}, {"FORMAT", "INV"}, {"ZONE", "Mars/Olympus"}, {"COLOUR", "red"},
		{"ZONE", "posix/Asia/Shanghai"}, {"ZONE", "Asia//Shanghai"},
	} {
		if err := new(rule.Patch).Set(option[0], option[1]); err == nil || !strings.Contains(err.Error(), option[0]) {
			t.Errorf("%v: got %v", option, err)
		}
	}
	h := newHarness(t)
	h.refused(h.ruleOp("k", "START", "10", "MAX", "9"), "START")
	h.refused(h.ruleOp("k", "MODE", "local", "FORMAT", "{yyyy}{n}"), "FORMAT")
	if rules := rule.DecodeList(h.List(t.Context(), &op.Op{Kind: op.KindRuleList}, 0).Text); len(rules) != 0 {
		t.Fatalf("refused rules were kept: %+v", rules)
	}
}

func TestRewinds(t *testing.T) {
	h := newHarness(t)
	h.run(keyOp(op.KindSet, "k", 10))
	for _, rewind := range []op.Op{keyOp(op.KindSet, "k", 9), keyOp(op.KindIncr, "k", -1)} {
		h.refused(rewind, "SEQ.RULE SET k TALLY yes")
	}
	h.refused(op.Op{Kind: op.KindFlush}, "REWIND allow")
	h.setRule("k", "REWIND", "ignore")
	h.want(keyOp(op.KindSet, "k", 0), 10)
	h.want(incr("k"), 11)
	h.setRule("k", "REWIND", "allow")
	h.want(keyOp(op.KindIncr, "k", -12), -1)
	h.refused(keyOp(op.KindIncr, "k", math.MinInt64), "overflow")
	h.want(keyOp(op.KindIncr, "k", math.MaxInt64), math.MaxInt64-1)
	h.refused(keyOp(op.KindIncr, "k", 2), "overflow")
}

func TestALentKeyOutlivesItsRanges(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "REWIND", "allow")
	h.run(incr("k"), expireIn("k", time.Second))
	if res := h.want(op.Range([]byte("k"), 5, 5), 6); res.Loan().First != 2 {
		t.Fatalf("the range begins at %d", res.Loan().First)
	}
	h.now = h.now.Add(time.Hour)
	for _, end := range []op.Op{keyOp(op.KindDel, "k", 0), keyOp(op.KindSet, "k", 0), keyOp(op.KindIncr, "k", -1), expireIn("k", time.Hour), {Kind: op.KindFlush}} {
		h.refused(end, "SEQ.DROP k")
	}
	h.want(incr("k"), 7)
	h.want(keyOp(op.KindDrop, "k", 0), 1)
	h.missing("k")
}

func TestProtectCancelsAnEarlierExpiry(t *testing.T) {
	h := newHarness(t)
	h.run(incr("k"), expireIn("k", time.Second))
	h.setRule("k", "PROTECT", "yes")
	h.now = h.now.Add(time.Hour)
	if h.run(op.Op{Kind: op.KindSweep}); h.SweepDue(h.now.UnixMilli()) {
		t.Fatal("the sweep would run for ever")
	}
	h.refused(keyOp(op.KindDrop, "k", 0), "PROTECT no")
	h.setRule("k", "PROTECT", "no")
	h.want(incr("k"), 2)
}

func TestOneEntryHasABoundedCost(t *testing.T) {
	h, long := newHarness(t), strings.Repeat("\x00", op.MaxKeyBytes)
	h.setRule(long, "PROTECT", "yes")
	h.run(incr(long))
	const many = 5000
	guarded := append([]op.Op{op.Op{Kind: op.KindGuardDeletable, Key: []byte(long)}.Covering(many)}, slices.Repeat([]op.Op{keyOp(op.KindDel, "x", 0)}, many)...)
	alternating := slices.Repeat([]op.Op{keyOp(op.KindDel, long, 0), keyOp(op.KindSet, long, 0)}, many)
	for _, ops := range [][]op.Op{guarded, alternating} {
		results := h.commit(1, h.entry(op.Request{ID: op.RequestID{Session: 1, Seq: 1}, Ops: ops})).Results[0]
		if size := len(h.snapshot()); results[len(ops)-1].Code != op.Failed || size > 2*maxErrorBytes {
			t.Fatalf("the errors take %d bytes", size)
		}
	}
	if res := format1Harness(t).run(slices.Repeat([]op.Op{{Kind: op.KindFlush}}, maxScans+1)...); res != tooManyScans {
		t.Fatalf("got %+v", res)
	}
}

func TestRuleChangesThatCouldRepeatAreRefused(t *testing.T) {
	h := newHarness(t)
	h.setRule("l*", "MODE", "local")
	h.run(incr("l1"), incr("plain"), keyOp(op.KindSet, "unused", 99))
	h.refused(h.ruleOp("l*", "MODE", "ordered"), "MODE")
	h.refused(h.ruleOp("l1", "MODE", "gapless"), "MODE")
	h.refused(keyOp(op.KindRuleDel, "l*", 0), "MODE")
	h.refused(h.ruleOp("p*", "FORMAT", "1{n:4}"), "FORMAT")
	h.run(h.ruleOp("dated", "FORMAT", "{yy}-{n}"), keyOp(op.KindNext, "dated", 0))
	h.refused(h.ruleOp("dated", "ZONE", "Asia/Tokyo"), "ZONE")
	h.setRule("l2", "MODE", "ordered")
	h.setRule("unused", "FORMAT", "U{n:4}")
	if res := h.want(keyOp(op.KindNext, "unused", 0), 100); res.Text != "U0100" {
		t.Fatal(res.Text)
	}
}

func TestDatesNeverGoBack(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}{hh}-{n:2}", "ZONE", "America/New_York")
	for _, step := range [][2]string{
		{"2026-11-01T03:59:59Z", "2026103123-01"},
		{"2026-11-01T04:00:00Z", "2026110100-01"},
		{"2026-11-01T03:59:00Z", "2026110100-02"}, // a slower clock
		{"2026-11-01T05:30:00Z", "2026110101-01"},
		{"2026-11-01T06:30:00Z", "2026110101-02"}, // the same hour again, as summer time ends
	} {
		h.now, _ = time.Parse(time.RFC3339, step[0])
		if res := h.run(keyOp(op.KindNext, "inv", 0)); res.Text != step[1] {
			t.Fatalf("at %s: got %q, want %q", step[0], res.Text, step[1])
		}
	}
	for _, other := range []op.Op{incr("inv"), keyOp(op.KindSet, "inv", 50), keyOp(op.KindRange, "inv", 5)} {
		h.refused(other, "SEQ.NEXT")
	}
	h.refused(keyOp(op.KindDel, "inv", 0), "SEQ.DROP")
}

func TestOnceLastsADay(t *testing.T) {
	h := newHarness(t)
	once := func(key, id string) op.Op {
		return op.Op{Kind: op.KindNext, Flags: op.Once, Key: []byte(key), Arg: []byte(id)}
	}
	h.want(once("a", "bc"), 1)
	h.want(once("a", "d"), 2)
	h.want(incr("ab"), 1)
	h.want(once("ab", "c"), 2)
	h.now = h.now.Add(24*time.Hour - time.Millisecond)
	h.run(op.Op{Kind: op.KindSweep})
	h.want(once("a", "bc"), 1)

	h.state.onceRecords += maxOnceRecords
	h.refused(once("a", "new"), "limit")
	h.want(once("a", "d"), 2)
	h.state.onceRecords -= maxOnceRecords

	h.now = h.now.Add(time.Millisecond)
	h.run(op.Op{Kind: op.KindSweep})
	h.want(once("a", "bc"), 3)
}

func TestNewKeysStartAboveTheFloor(t *testing.T) {
	h := newHarness(t)
	h.run(incr("old"), op.Floor(100))
	h.setRule("e", "CREATE", "explicit")
	h.want(incr("old"), 2)
	h.want(incr("new"), 101)
	h.run(op.Op{Kind: op.KindSet, Flags: op.IfMissing, Key: []byte("set")})
	h.want(incr("set"), 101)
	h.refused(incr("e"), "SEQ.RAISE e")
	h.want(keyOp(op.KindRaise, "e", 5), 100)
}

func TestGlob(t *testing.T) {
	for _, c := range []struct {
		glob, text string
		want       bool
	}{
		{"*", "a/b", true}, {"a*c", "abcbc", true}, {"a*c", "abcb", false}, {"h?llo", "hello", true}, {"?", "é", false},
		{"h[^e]llo", "hello", false}, {"h[c-a]llo", "hbllo", true}, {`a\*`, "a*", true}, {`a\*`, "ab", false}, {"a[b", "ab", true},
		{strings.Repeat("a*", 200) + "b", strings.Repeat("a", 1000), false},
	} {
		if matchGlob([]byte(c.glob), []byte(c.text)) != c.want {
			t.Errorf("%q on %q: want %v", c.glob, c.text, c.want)
		}
	}
}
