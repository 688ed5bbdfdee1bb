package issuer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/issuer/planner"
	"github.com/incrd/incrd/snowflake"
)

// logged waits for the next sample of rates, and counts a text in the log.
func (n *virtualNode) logged(text string) int {
	time.Sleep(time.Second + 2*planner.TickInterval)
	return strings.Count(n.output.String(), text)
}

// Without the wait for the callers just answered, they would split into two groups that take turns.
func TestGaplessRequestsShareCommits(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "k", "MODE", "gapless"))
		const clients, each = 50, 40
		var group sync.WaitGroup
		for i := range clients {
			group.Go(func() {
				time.Sleep(time.Duration(i) * commitTime / clients)
				for range each {
					n.must(incr("k"))
					time.Sleep(commitTime / 10) // the way to the client and back
				}
			})
		}
		group.Wait()
		if n.storedK() != clients*each || n.entries() > each*5/4 {
			t.Fatalf("the store has %d after %d commits", n.storedK(), n.entries())
		}
	})
}

func TestACallThatMetALapsedLeaseDoesNotWaitForASlowEntry(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(incr("k"), incr("k"))
		const lapse = 50 * time.Millisecond
		var neighbour sync.WaitGroup
		n.slowEntry.Store(new(func() {
			time.Sleep(n.lease.Least)
			neighbour.Go(func() {
				began := time.Now()
				if id := n.must(incr("k")).Value(); id != 3 || time.Since(began) < lapse || time.Since(began) > 2*lapse {
					t.Errorf("got %d after %v, with the lease back after %v", id, time.Since(began), lapse)
				}
			})
			time.Sleep(lapse)
			n.lease.Renewed(time.Since(n.started)) // by a bare renewal behind the entry
			time.Sleep(2 * time.Second)
		}))
		n.must(onKey(op.KindDel, "other"))
		neighbour.Wait()
	})
}

func TestAnIdleKeyGivesItsRangeBackAndAnExpiredOneGoes(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(incr("k"), incr("k"), incr("brief"), expireIn("brief", time.Millisecond))
		if d := n.Describe([]byte("k"), n.must(incr("k"), onKey(op.KindInfo, "k"))); d.Value != 3 || d.Reserved != 34 || d.Step != 32 {
			t.Fatalf("got %+v", d)
		}
		time.Sleep(9 * time.Minute)
		if n.storedK() != 34 || n.store.State().Keys != 1 {
			t.Fatalf("after 9 minutes the store has %d, and %d keys", n.storedK(), n.store.State().Keys)
		}
		time.Sleep(2 * time.Minute)
		entries := n.entries()
		time.Sleep(time.Hour)
		if n.storedK() != 3 || n.entries() != entries {
			t.Fatalf("the store has %d, and an idle hour took %d entries", n.storedK(), n.entries()-entries)
		}
	})
}

func TestAFailedCommitSaysWhatIsSafeToRetry(t *testing.T) {
	once := op.NextOnce([]byte("invoice"), []byte("id"))
	for _, tc := range []struct {
		ops  []op.Op
		want error
	}{
		{[]op.Op{incr("order"), once}, ErrLoading},
		{[]op.Op{incr("invoice")}, ErrUnknown},
		{[]op.Op{incr("stock")}, ErrUnknown},
		{[]op.Op{op.Set([]byte("order"), 9)}, ErrUnknown},
		{[]op.Op{incr("order"), incr("invoice"), once}, ErrUnknown}, // a first LOADING would have a client send them all again
	} {
		failCommit(t, tc.ops, tc.want)
	}
}

func failCommit(t *testing.T, ops []op.Op, want error) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "invoice", "MODE", "gapless"))
		n.must(ruleOp(t, "stock", "TALLY", "yes"))
		n.broken.Store(true)
		results := make([]op.Result, len(ops))
		n.Do("", ops, results)
		for i := range results {
			if !errors.Is(results[i].Err(), want) {
				t.Errorf("operation %d: got %+v, want %v", i, results[i], want)
			}
		}
		if _, err := n.One("", incr("invoice")); !errors.Is(err, ErrLoading) {
			t.Errorf("after the tenure has ended: got %v", err)
		}
	})
}

func TestAListingRunsBesideTheRounds(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(incr("a"), incr("b"))
		n.leader.listingTurn <- struct{}{} // as if a long one were running
		listed := make(chan []string, 1)
		go func() { listed <- op.DecodeStrings(n.must(op.Scan([]byte("[ab]"), 0, 10)).Text) }()
		time.Sleep(time.Minute)
		if n.must(incr("c")).Value() != 1 || len(listed) > 0 {
			t.Fatal("the listing did not wait its turn")
		}
		<-n.leader.listingTurn
		if keys := <-listed; !slices.Equal(keys, []string{"a", "b"}) {
			t.Fatalf("got %q", keys)
		}
	})
}

func TestNewLocalKeysShareCommitsAndDroppedOnesLeave(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		const keys = 500
		ops := []op.Op{ruleOp(t, "*", "MODE", "local")}
		for i := range keys {
			ops = append(ops, incr(fmt.Sprint(i)))
		}
		n.must(ops...)
		if n.entries() > keys/4 {
			t.Fatalf("%d keys took %d commits", keys, n.entries())
		}
		n.must(onKey(op.KindDrop, "0"))
		if id := n.must(incr("0")).Value(); id != 1 {
			t.Fatalf("a dropped key went on with %d", id)
		}
		for i := 1; i < keys; i++ {
			n.must(onKey(op.KindDrop, fmt.Sprint(i)))
		}
		time.Sleep(2 * stockInterval)
		if held := len(n.local.all()); held != 1 {
			t.Fatalf("the node still holds %d keys", held)
		}
	})
}

func TestTheLogNamesTheCounterThatRunsOutFirst(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "small", "MAX", "10000"), ruleOp(t, "medium", "MAX", "100000"))
		for _, want := range []int{1, 1, 2} {
			for range 3 {
				n.must(op.Incr([]byte("medium"), 500), op.Incr([]byte("small"), 500), incr("medium"), incr("small"), incr("large"), incr("large"))
				time.Sleep(time.Second)
			}
			if got := n.logged("key=small time_left="); got != want || n.Stats().Forecast().SecondsLeft() > 1000 {
				t.Fatalf("%d warnings, want %d; %v s left:\n%s", got, want, n.Stats().Forecast().SecondsLeft(), &n.output)
			}
			time.Sleep(counterReminder / 2)
		}
	})
}

func TestTheForecastOfALocalKeyGoesByWhatTheNodeIssues(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		const perSecond, last = 25, 25_000
		n.must(ruleOp(t, "k", "MODE", "local"), ruleOp(t, "k", "MAX", fmt.Sprint(last)))
		for i := range 120 * perSecond {
			id := n.must(incr("k")).Value()
			time.Sleep(time.Second / perSecond)
			if i < 5*perSecond || i%perSecond != 0 {
				continue
			}
			want := float64(last-id) / perSecond
			described := n.Describe([]byte("k"), n.must(onKey(op.KindInfo, "k")))
			for _, got := range []float64{described.Outlook().Seconds, n.Stats().Forecast().SecondsLeft()} {
				if got < 0.8*want || got > 1.2*want {
					t.Fatalf("after ID %d the forecast is %.0f s; want %.0f", id, got, want)
				}
			}
		}
	})
}

func TestAFullCacheIsCountedAndLogged(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.limits = cache.LimitsFor(2)
		n.handOver()
		for i := range 30 {
			n.must(incr(fmt.Sprint(i % 3)))
		}
		time.Sleep(2 * time.Second)
		if stats := n.Stats(); stats.Forecast().Keys != 2 || stats.CacheOverflows.Load() == 0 || n.logged("give the nodes more memory") != 1 {
			t.Fatalf("%d keys, %d overflows:\n%s", stats.Forecast().Keys, stats.CacheOverflows.Load(), &n.output)
		}
	})
}

func TestAClockThatStepsBackBlocksNothing(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		flakes := stream{name: "js53"}
		flakes.take(&n.client, 1)
		n.stepClock(-time.Hour)
		for range 3 {
			for range 10 {
				near(t, flakes.take(&n.client, MaxCount), 0)
			}
			n.handOver()
		}
		n.must(incr("brief"), expireIn("brief", time.Second))
		time.Sleep(2 * time.Second) // the store's time runs at half speed
		if n.must(onKey(op.KindGet, "brief")).Code != op.Missing {
			t.Fatal("the key has not expired")
		}
	})
}

func TestABurstWaitsForTheClock(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		flakes := stream{name: "sonyflake"}
		const oneSecond = 25_600
		for _, count := range []int64{oneSecond / 2, oneSecond, 2 * oneSecond, 1} {
			if lead := flakes.take(&n.client, count); lead > snowflake.MaxLead+100*time.Millisecond {
				t.Fatalf("an ID is %v ahead", lead)
			}
		}
		slow := snowflake.Presets()["js53"]
		slow.SeqBits, slow.UnitMs = 1, 1000
		n.must(op.GeneratorSet([]byte("slow"), slow))
		if _, err := n.One("", op.Snowflake([]byte("slow"), 1000)); !errors.Is(err, planner.ErrTooFast) {
			t.Fatalf("a wait of minutes: got %v", err)
		}
	})
}

func TestABurstIsNotForgivenByAHandover(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		// The node's own Do returns the hold instead of sitting it out.
		hold, err := n.node.Do("", []op.Op{op.Snowflake([]byte("sonyflake"), MaxCount)}, make([]op.Result, 1))
		if err != nil || hold == 0 {
			t.Fatal(hold, err)
		}
		n.handOver()
		if lead := (&stream{name: "sonyflake"}).take(&n.client, 1); lead > snowflake.MaxLead+100*time.Millisecond {
			t.Fatalf("an ID is %v ahead", lead)
		}
	})
}

func TestALayoutWarnsAndThenFails(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		flakes := stream{name: "twitter"}
		left := time.Until(time.UnixMilli(snowflake.Presets()["twitter"].EndMs()))
		for want, early := range []time.Duration{year + month, year - month} {
			n.stepClock(left - early)
			flakes.take(&n.client, 1)
			if got := n.logged("runs out within a year"); got != want {
				t.Fatalf("%v before the end, there are %d warnings", early, got)
			}
		}
		n.stepClock(left + time.Second)
		if _, err := n.One("", op.Snowflake([]byte("twitter"), 1)); err == nil || !strings.Contains(err.Error(), "ran out on 2080") {
			t.Fatalf("got %v", err)
		}
		for _, late := range []time.Duration{month - time.Hour, month + time.Hour} { // only the first tenure warns
			n.stepClock(left + late)
			n.handOver()
			if got := n.logged("generator has run out"); got != 1 {
				t.Fatalf("%v after the end, there are %d warnings", late, got)
			}
		}
	})
}

func TestAWrongTimeThatNobodySawLeavesNoLead(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "inv", "FORMAT", "{yyyy}-{n}"))
		for _, offset := range []time.Duration{year, 0} {
			n.stepClock(offset)
			time.Sleep(time.Minute)
		}
		if serial := n.must(onKey(op.KindNext, "inv")).Text; serial != "2026-1" {
			t.Fatalf("got %s", serial)
		}
	})
}

func TestALeadIsLoggedUntilItIsReset(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		flakes := stream{name: "default"}
		lead := func() time.Duration {
			return time.Duration(n.must(op.Op{Kind: op.KindClock}).StoreTime().LeadMs) * time.Millisecond
		}
		n.stepClock(year)
		flakes.take(&n.client, 1)
		n.stepClock(0)
		if near(t, lead(), year); n.logged("run SEQ.CLOCK RESET") != 1 {
			t.Fatalf("the log has:\n%s", &n.output)
		}
		flakes.take(&n.client, 1)
		n.must(incr("k"), incr("k"))
		near(t, time.Duration(n.store.State().LeadMs)*time.Millisecond, year)
		n.must(op.Op{Kind: op.KindClockReset})
		until := onKey(op.KindExpire, "k").WithDeadline(time.Now().Add(time.Hour).UnixMilli())
		if id := n.must(until, incr("k")).Value(); id != 3 || lead() != 0 || n.logged("the majority's again") != 1 {
			t.Fatalf("got %d, with a lead of %v:\n%s", id, lead(), &n.output)
		}
		n.handOver()
		near(t, flakes.take(&n.client, 1), year)
		near(t, (&stream{name: "js53"}).take(&n.client, 1), 0)
	})
}
