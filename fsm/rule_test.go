package fsm

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFollowingMatchesExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	edges := []int64{0, 1, 2, 3, 7, 1000, math.MaxInt64 / 2, math.MaxInt64 - 1, math.MaxInt64}
	pick := func() int64 { return edges[random.IntN(len(edges))] }
	for range 20_000 {
		r, value := Rule{Increment: max(pick(), 1), Offset: pick(), Max: max(pick(), 1)}, pick()
		if random.IntN(3) == 0 {
			value = -value - 1
		}
		step, first := big.NewInt(r.Increment), new(big.Int).Add(big.NewInt(value), big.NewInt(1))
		first.Add(first, new(big.Int).Mod(new(big.Int).Sub(big.NewInt(r.Offset), first), step))
		count := new(big.Int).Sub(big.NewInt(r.Max), first)
		count.Add(count.Div(count, step), big.NewInt(1))
		want := int64(math.MaxInt64)
		if count.Sign() <= 0 {
			want = 0
		} else if count.IsInt64() {
			want = count.Int64()
		}
		if got, available := r.Following(value); available != want || want > 0 && got != first.Int64() {
			t.Fatalf("%+v after %d: got %d and %d more, want %v and %d", r, value, got, available, first, want)
		}
	}
}

func TestLongestPatternAppliesAndNewOnesInherit(t *testing.T) {
	h := newHarness(t)
	h.rule("*", "INCREMENT", "10", "OFFSET", "3")
	h.rule("a*", "REWIND", "allow")
	h.rule("ab", "OFFSET", "4")
	h.rule("ab*", "OFFSET", "5")
	h.reopen()
	h.want(incr("a"), 3)
	h.want(incr("ab"), 4)
	h.want(op(OpIncr, "abc", 3), 25)
	h.want(incr("ab*"), 5)
	h.want(op(OpSet, "ab", 0), 4)
	h.want(op(OpRuleDel, "ab*", 0), 1)
	h.want(incr("abc"), 33)
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, option := range [][2]string{
		{"MODE", "fast"}, {"STEP", "0"}, {"INCREMENT", "0"}, {"OFFSET", "-1"}, {"START", "x"}, {"MAX", "9223372036854775808"},
		{"CREATE", ""}, {"REWIND", "yes"}, {"PROTECT", "1"}, {"FORMAT", "INV"}, {"ZONE", "Mars/Olympus"}, {"COLOUR", "red"},
		{"ZONE", "posix/Asia/Shanghai"}, {"ZONE", "Asia//Shanghai"},
	} {
		if err := new(RulePatch).Set(option[0], option[1]); err == nil || !strings.Contains(err.Error(), option[0]) {
			t.Errorf("%v: got %v", option, err)
		}
	}
	h := newHarness(t)
	h.refused(h.ruleOp("k", "START", "10", "MAX", "9"), "START")
	h.refused(h.ruleOp("k", "MODE", "local", "FORMAT", "{yyyy}{n}"), "FORMAT")
	if rules := DecodeRules(h.List(t.Context(), &Op{Kind: OpRuleList}, 0).Text); len(rules) != 0 {
		t.Fatalf("refused rules were kept: %+v", rules)
	}
}

func TestRewinds(t *testing.T) {
	h := newHarness(t)
	h.run(op(OpSet, "k", 10))
	for _, rewind := range []Op{op(OpSet, "k", 9), op(OpIncr, "k", -1)} {
		h.refused(rewind, "SEQ.RULE SET k TALLY yes")
	}
	h.refused(Op{Kind: OpFlush}, "REWIND allow")
	h.rule("k", "REWIND", "ignore")
	h.want(op(OpSet, "k", 0), 10)
	h.want(incr("k"), 11)
	h.rule("k", "REWIND", "allow")
	h.want(op(OpIncr, "k", -12), -1)
	h.refused(op(OpIncr, "k", math.MinInt64), "overflow")
	h.want(op(OpIncr, "k", math.MaxInt64), math.MaxInt64-1)
	h.refused(op(OpIncr, "k", 2), "overflow")
}

func TestALentKeyOutlivesItsRanges(t *testing.T) {
	h := newHarness(t)
	h.rule("*", "REWIND", "allow")
	h.run(incr("k"), expireIn("k", time.Second))
	if res := h.want(Op{Kind: OpRange, Key: []byte("k"), N: 5, M: 5}, 6); res.K != 2 {
		t.Fatalf("the range begins at %d", res.K)
	}
	h.now = h.now.Add(time.Hour)
	for _, end := range []Op{op(OpDel, "k", 0), op(OpSet, "k", 0), op(OpIncr, "k", -1), expireIn("k", time.Hour), {Kind: OpFlush}} {
		h.refused(end, "SEQ.DROP k")
	}
	h.want(incr("k"), 7)
	h.want(op(OpDrop, "k", 0), 1)
	h.missing("k")
}

func TestProtectCancelsAnEarlierExpiry(t *testing.T) {
	h := newHarness(t)
	h.run(incr("k"), expireIn("k", time.Second))
	h.rule("k", "PROTECT", "yes")
	h.now = h.now.Add(time.Hour)
	if h.run(Op{Kind: OpSweep}); h.SweepDue(h.now.UnixMilli()) {
		t.Fatal("the sweep would run for ever")
	}
	h.refused(op(OpDrop, "k", 0), "PROTECT no")
	h.rule("k", "PROTECT", "no")
	h.want(incr("k"), 2)
}

func TestOneEntryHasABoundedCost(t *testing.T) {
	h, long := newHarness(t), strings.Repeat("\x00", MaxKeyBytes)
	h.rule(long, "PROTECT", "yes")
	h.run(incr(long))
	const many = 5000
	guarded := append([]Op{{Kind: OpGuardDeletable, Key: []byte(long), M: many}}, slices.Repeat([]Op{op(OpDel, "x", 0)}, many)...)
	alternating := slices.Repeat([]Op{op(OpDel, long, 0), op(OpSet, long, 0)}, many)
	for _, ops := range [][]Op{guarded, alternating} {
		results := h.commit(1, h.entry(Request{ID: RequestID{1, 1}, Ops: ops})).Results[0]
		if size := len(h.snapshot()); results[len(ops)-1].Code != Failed || size > 2*maxErrorBytes {
			t.Fatalf("the errors take %d bytes", size)
		}
	}
	if res := format1Harness(t).run(slices.Repeat([]Op{{Kind: OpFlush}}, maxScans+1)...); res != tooManyScans {
		t.Fatalf("got %+v", res)
	}
}

func TestRuleChangesThatCouldRepeatAreRefused(t *testing.T) {
	h := newHarness(t)
	h.rule("l*", "MODE", "local")
	h.run(incr("l1"), incr("plain"), op(OpSet, "unused", 99))
	h.refused(h.ruleOp("l*", "MODE", "ordered"), "MODE")
	h.refused(h.ruleOp("l1", "MODE", "gapless"), "MODE")
	h.refused(op(OpRuleDel, "l*", 0), "MODE")
	h.refused(h.ruleOp("p*", "FORMAT", "1{n:4}"), "FORMAT")
	h.run(h.ruleOp("dated", "FORMAT", "{yy}-{n}"), op(OpNext, "dated", 0))
	h.refused(h.ruleOp("dated", "ZONE", "Asia/Tokyo"), "ZONE")
	h.rule("l2", "MODE", "ordered")
	h.rule("unused", "FORMAT", "U{n:4}")
	if res := h.want(op(OpNext, "unused", 0), 100); res.Text != "U0100" {
		t.Fatal(res.Text)
	}
}

func TestDatesNeverGoBack(t *testing.T) {
	h := newHarness(t)
	h.rule("inv", "FORMAT", "{yyyy}{mm}{dd}{hh}-{n:2}", "ZONE", "America/New_York")
	for _, step := range [][2]string{
		{"2026-11-01T03:59:59Z", "2026103123-01"},
		{"2026-11-01T04:00:00Z", "2026110100-01"},
		{"2026-11-01T03:59:00Z", "2026110100-02"}, // a slower clock
		{"2026-11-01T05:30:00Z", "2026110101-01"},
		{"2026-11-01T06:30:00Z", "2026110101-02"}, // the same hour again, as summer time ends
	} {
		h.now, _ = time.Parse(time.RFC3339, step[0])
		if res := h.run(op(OpNext, "inv", 0)); res.Text != step[1] {
			t.Fatalf("at %s: got %q, want %q", step[0], res.Text, step[1])
		}
	}
	for _, other := range []Op{incr("inv"), op(OpSet, "inv", 50), op(OpRange, "inv", 5)} {
		h.refused(other, "SEQ.NEXT")
	}
	h.refused(op(OpDel, "inv", 0), "SEQ.DROP")
}

func TestOnceLastsADay(t *testing.T) {
	h := newHarness(t)
	once := func(key, id string) Op { return Op{Kind: OpNext, Flags: Once, Key: []byte(key), Arg: []byte(id)} }
	h.want(once("a", "bc"), 1)
	h.want(once("a", "d"), 2)
	h.want(incr("ab"), 1)
	h.want(once("ab", "c"), 2)
	h.now = h.now.Add(24*time.Hour - time.Millisecond)
	h.run(Op{Kind: OpSweep})
	h.want(once("a", "bc"), 1)

	h.state.onceRecords += maxOnceRecords
	h.refused(once("a", "new"), "limit")
	h.want(once("a", "d"), 2)
	h.state.onceRecords -= maxOnceRecords

	h.now = h.now.Add(time.Millisecond)
	h.run(Op{Kind: OpSweep})
	h.want(once("a", "bc"), 3)
}

func TestNewKeysStartAboveTheFloor(t *testing.T) {
	h := newHarness(t)
	h.run(incr("old"), Op{Kind: OpFloor, N: 100})
	h.rule("e", "CREATE", "explicit")
	h.want(incr("old"), 2)
	h.want(incr("new"), 101)
	h.run(Op{Kind: OpSet, Flags: IfMissing, Key: []byte("set")})
	h.want(incr("set"), 101)
	h.refused(incr("e"), "SEQ.RAISE e")
	h.want(op(OpRaise, "e", 5), 100)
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
