package issuer

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

var never = math.Inf(1)

func incrBy(key string, n int64) op.Op { return op.Incr([]byte(key), n) }

func nextOf(key string) op.Op { return onKey(op.KindNext, key) }

// expectNearest lets the leader take a forecast. The ranking must then begin with some keys, or be empty if there are
// none, and both the ranking and the metric must give the first key about so many seconds.
func (n *virtualNode) expectNearest(seconds float64, keys ...string) {
	n.t.Helper()
	time.Sleep(1200 * time.Millisecond)
	rankings, err := n.Rankings()
	if err != nil {
		n.t.Fatal(err)
	}
	var got []string
	for _, c := range rankings.Nearest {
		got = append(got, c.Key)
	}
	if len(keys) == 0 && len(got) > 0 || fmt.Sprint(got[:min(len(got), len(keys))]) != fmt.Sprint(keys) {
		n.t.Fatalf("the ranking is %q, want %q", got, keys)
	}
	all := []float64{n.Stats().Forecast().SecondsLeft()}
	if len(keys) > 0 {
		all = append(all, rankings.Nearest[0].Outlook().Seconds)
	}
	for _, s := range all {
		if s < 0.7*seconds || s > 1.4*seconds {
			n.t.Fatalf("the metric and the ranking say %v s, want %v", all, seconds)
		}
	}
}

// crash ends the tenure without giving any range back, and begins another.
func (n *virtualNode) crash() {
	n.broken.Store(true)
	n.Do("", []op.Op{onKey(op.KindDel, "any")}, make([]op.Result, 1))
	<-n.done
	n.broken.Store(false)
	n.lead()
}

// repeat runs a pipeline once a second.
func (n *virtualNode) repeat(times int, ops ...op.Op) {
	n.t.Helper()
	for range times {
		time.Sleep(time.Second)
		n.must(ops...)
	}
}

func TestASpentCounterStaysFirstUntilItIsMended(t *testing.T) {
	limit, key := ruleOp(t, "k", "MAX", "5000"), []byte("k")
	for name, c := range map[string]struct {
		spend []op.Op
		mend  op.Op
	}{
		"by its first INCRBY": {[]op.Op{limit, incrBy("k", 5000)}, ruleOp(t, "k", "MAX", "none")},
		"by a raise":          {[]op.Op{limit, op.Raise(key, 5000)}, onKey(op.KindDrop, "k")},
		"from a range lease":  {[]op.Op{limit, incrBy("k", 4980), incr("k"), incrBy("k", 19)}, ruleOp(t, "k", "PAUSED", "yes")},
		"by a lower MAX":      {[]op.Op{incrBy("k", 5000), ruleOp(t, "*", "MAX", "5000")}, op.DropAll([]byte("*")).With(op.Forced)},
		"by a deleted rule":   {[]op.Op{ruleOp(t, "*", "MAX", "9"), limit, incrBy("k", 9), onKey(op.KindRuleDel, "k")}, limit},
		"between two strides": {[]op.Op{limit, ruleOp(t, "k", "INCREMENT", "3000"), incr("k")}, ruleOp(t, "k", "MAX", "none")},
		"gapless":             {[]op.Op{limit, ruleOp(t, "k", "MODE", "gapless"), incrBy("k", 5000)}, ruleOp(t, "k", "MAX", "50000")},
		"of its codes":        {[]op.Op{ruleOp(t, "k", "FORMAT", "{code:6}"), op.Raise(key, 1<<40)}, onKey(op.KindDrop, "k")},
		"of its width":        {[]op.Op{ruleOp(t, "k", "FORMAT", "A{n:3}"), incrBy("k", 999)}, ruleOp(t, "k", "FORMAT", "A{n:6}")},
		"without a rule":      {[]op.Op{op.Raise(key, math.MaxInt64)}, onKey(op.KindDrop, "k")},
	} {
		t.Run(name, func(t *testing.T) {
			runVirtual(t, func(n *virtualNode) {
				for _, o := range c.spend {
					n.must(o)
				}
				n.expectNearest(0, "k")
				time.Sleep(16 * time.Second)
				n.expectNearest(0, "k")
				n.crash()
				n.expectNearest(0, "k")
				n.must(c.mend)
				n.expectNearest(never)
			})
		})
	}
}

func TestIdleCountersNearTheirEndsComeBeforeBusyOnesFarFromTheirs(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "k*", "MAX", "5000"), incrBy("k1", 4500), incrBy("k2", 4999), incrBy("k3", 4499))
		var busy []op.Op
		for i := range 2 * MaxRanked {
			busy = append(busy, incr(fmt.Sprint("busy", i)))
		}
		n.repeat(5, busy...)
		if rankings, err := n.Rankings(); err != nil || rankings.Nearest[0].Key != "k2" || rankings.Nearest[1].Key != "k1" ||
			!strings.HasPrefix(rankings.Nearest[2].Key, "busy") {
			t.Fatalf("got %+v, %v", rankings.Nearest[:3], err)
		}
		time.Sleep(61 * time.Minute) // the cache forgets them
		n.expectNearest(never, "k2", "k1")
		n.handOver()
		n.expectNearest(never, "k2", "k1")
		n.repeat(20, incrBy("k3", 10))
		n.expectNearest(30, "k3", "k2", "k1")
	})
}

func TestARestartOfTheNumberingEndsAnAlarm(t *testing.T) {
	for name, setup := range map[string][]op.Op{
		"a new hour": { // the test begins at 17:30 there
			ruleOp(t, "k", "FORMAT", "{yyyy}{mm}{dd}{hh}-{n}"), ruleOp(t, "k", "ZONE", "Asia/Kolkata"), op.Raise([]byte("k"), 5000),
		},
		"an expiry": {ruleOp(t, "k", "PROTECT", "no"), incrBy("k", 5000), expireIn("k", 30*time.Minute)},
	} {
		t.Run(name, func(t *testing.T) {
			runVirtual(t, func(n *virtualNode) {
				n.must(ruleOp(t, "k", "MAX", "5000"))
				n.must(setup...)
				time.Sleep(30*time.Minute - 5*time.Second)
				n.Do("", []op.Op{nextOf("k")}, make([]op.Result, 1))
				n.expectNearest(0, "k")
				time.Sleep(5 * time.Second)
				n.expectNearest(never)
			})
		})
	}
}

func TestTheForecastMindsARestartThatComesSooner(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		// Twelve hours are left of the day. At one ID a second, these last for 14 hours, and "short" for 10.
		n.must(ruleOp(t, "day*", "FORMAT", "{yyyy}{mm}{dd}-{key}-{n}"), ruleOp(t, "day*", "MAX", "50400"), ruleOp(t, "day:short", "MAX", "36000"),
			ruleOp(t, "brief", "MAX", "1000"), ruleOp(t, "brief", "PROTECT", "no"), incr("brief"), expireIn("brief", 10*time.Minute),
			ruleOp(t, "plain", "MAX", "1000000"))
		ops := []op.Op{incr("brief")}
		for i := range 2 * MaxRanked {
			ops = append(ops, nextOf(fmt.Sprint("day", i)))
		}
		n.repeat(20, ops...)
		n.expectNearest(never)
		n.repeat(20, append(ops, incr("plain"))...)
		n.expectNearest(1e6, "plain")
		n.repeat(20, append(ops, nextOf("day:short"))...)
		n.expectNearest(36000, "day:short")
	})
}

func TestARangeLeaseSpendsNothingUntilItIsLost(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "k*", "MAX", "5000"), ruleOp(t, "k*", "STEP", "5000"), op.Raise([]byte("k:near"), 4999))
		var ops []op.Op
		for i := range 1000 {
			ops = append(ops, incr(fmt.Sprint("k", i)))
		}
		n.must(ops...)
		for range 11 * 60 { // by then, the idle keys have given their ranges back
			if time.Sleep(time.Second); n.Stats().Forecast().SecondsLeft() != never {
				t.Fatalf("the metric is %v", n.Stats().Forecast().SecondsLeft())
			}
		}
		n.expectNearest(never, "k:near")
		n.must(incr("k:new"))
		n.expectNearest(never, "k:near")
		n.crash()
		n.expectNearest(0, "k:new", "k:near")
	})
}

func TestATallyAtItsMaxHasNotRunOut(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "k", "TALLY", "yes"), ruleOp(t, "k", "MAX", "5"))
		n.repeat(5, incr("k"))
		n.Do("", []op.Op{incr("k")}, make([]op.Result, 1))
		n.expectNearest(never)
	})
}

func TestRefusedRequestsGiveNoRate(t *testing.T) {
	for _, mode := range []string{"ordered", "gapless"} {
		runVirtual(t, func(n *virtualNode) {
			n.must(ruleOp(t, "k", "MODE", mode), ruleOp(t, "k", "MAX", "5000"), incr("k"), incr("k"))
			for range 300 {
				n.Do("", []op.Op{incrBy("k", 9000)}, make([]op.Result, 1))
				time.Sleep(33 * time.Millisecond)
			}
			if rankings, err := n.Rankings(); err != nil || len(rankings.Busiest)+len(rankings.Nearest) > 0 {
				t.Fatalf("%s: got %+v, %v", mode, rankings, err)
			}
		})
	}
}

func TestASlowCounterIsRankedAnewWithoutBeingUsed(t *testing.T) {
	for name, change := range map[string]op.Op{"a raise": op.Raise([]byte("k"), 800_000), "a lower MAX": ruleOp(t, "k", "MAX", "200000")} {
		t.Run(name, func(t *testing.T) {
			runVirtual(t, func(n *virtualNode) {
				n.must(ruleOp(t, "*", "MAX", "1000000"))
				ops := []op.Op{incrBy("k", 60)}
				for i := range 2 * MaxRanked {
					ops = append(ops, incrBy(fmt.Sprint("other", i), 120))
				}
				for range 5 {
					time.Sleep(time.Minute)
					n.must(ops...)
				}
				n.must(change)
				time.Sleep(time.Second)
				n.expectNearest(200_000, "k")
			})
		})
	}
}

func TestTheLogNamesAWidthThatIsAboutToBeOutgrown(t *testing.T) {
	for name, c := range map[string]struct {
		format  string
		value   int64
		seconds int // the key issues one ID in each
		warned  bool
	}{
		"nearly full":                {"{n:3}", 990, 1, true},
		"full":                       {"{n:3}", 998, 1, true},
		"outgrown long ago":          {"{n:3}", 5000, 3, false},
		"a short burst":              {"{n:3}", 5, 3, false},
		"a steady rate":              {"{n:3}", 5, 15, true},
		"no width":                   {"{n}", 990, 15, false},
		"a restart comes first":      {"{yy}{mm}{dd}{n:5}", 5, 15, false},
		"the restart comes too late": {"{yy}{mm}{dd}{n:3}", 5, 15, true},
	} {
		runVirtual(t, func(n *virtualNode) {
			n.must(ruleOp(t, "k", "FORMAT", c.format), op.Raise([]byte("k"), c.value))
			n.repeat(c.seconds, nextOf("k"))
			time.Sleep(time.Minute)
			if warned := n.logged("outgrows the width") > 0; warned != c.warned {
				t.Errorf("%s: the log is:\n%s", name, &n.output)
			}
		})
	}
}

func TestARankingSaysWhenItMayLackCounters(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		expectGap := func(want op.RankingGap) {
			t.Helper()
			if got := n.must(op.Op{Kind: op.KindRanking}).Ranking().Gap; got != want {
				t.Fatalf("the gap is %d, want %d", got, want)
			}
		}
		var ops []op.Op
		for i := range reviewRows {
			ops = append(ops, incr(fmt.Sprint("k", i)))
		}
		n.must(append(ops, incrBy("last", 5000))...)
		expectGap(op.NoGap)
		n.must(ruleOp(t, "*", "MAX", "5000"))
		expectGap(op.UnreadCounters)
		if rankings, err := n.Rankings(); err != nil || rankings.Gap != op.NoGap || len(rankings.Nearest) != 1 {
			t.Fatalf("after its wait, got %+v, %v", rankings, err)
		}
		n.crash()
		expectGap(op.UnreadCounters)
		time.Sleep(time.Second)
		expectGap(op.UnmeasuredRates)
		time.Sleep(3 * time.Second)
		expectGap(op.NoGap)
	})
}
