package fsm

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
)

func (h *harness) moment() Moment {
	return Moment{h.now.UnixMilli(), func(name string, unixMs int64) (int64, bool) {
		zone, err := serial.LoadZone(name)
		return serial.Offset(zone, unixMs), err == nil
	}}
}

func (h *harness) outlook(key string, rate float64) rule.Outlook {
	standing, live := h.Standing([]byte(key), h.moment())
	if !live {
		return rule.Outlook{}
	}
	return standing.Rule.Outlook(standing.Value, rule.Pace{Rate: rate, RestartsIn: standing.UntilNextPeriod})
}

// Far more keys are nearly spent than the shortlist holds, and they change between the pieces of a review.
func TestACompleteShortlistHasTheCountersWithTheLeastLeft(t *testing.T) {
	const groups, each, top = 4, 2 * shortlistKeys, 10
	h, random := newHarness(t), rand.New(rand.NewPCG(1, 2))
	h.setRule("*", "MAX", "100000", "PROTECT", "no")
	key := func(i int) string { return fmt.Sprint(i%groups, ":", i/groups) }
	shares := func(keys ...string) (all []float64) {
		for _, key := range keys {
			if o := h.outlook(key, 0); o.NearlySpent {
				all = append(all, o.ShareLeft)
			}
		}
		return all
	}
	var keys []string
	for i := range groups * each {
		keys = append(keys, key(i))
	}
	complete, partial := 0, 0
	for range 300 {
		group := fmt.Sprint(random.IntN(groups), ":*")
		switch random.IntN(12) {
		case 0, 1:
			var ops []op.Op
			for range each {
				ops = append(ops, op.Raise([]byte(keys[random.IntN(len(keys))]), 85_000+random.Int64N(15_001)))
			}
			h.run(ops...)
		case 2:
			h.setRule(group, "MAX", []string{"99000", "100000", "105000", "none"}[random.IntN(4)])
		case 3:
			h.run(op.DropAll([]byte(group)).With(op.Forced))
		case 4:
			h.reopen()
			h.BeginTenure()
		case 5, 6:
			first, _ := h.NearlySpent(top, h.moment())
			for _, key := range first {
				h.run(keyOp(op.KindDrop, key, 0))
			}
		default:
			h.Review(each+random.IntN(groups*each), h.moment())
		}
		got, ok := h.NearlySpent(top, h.moment())
		if !ok {
			partial++
			continue
		}
		complete++
		want := slices.Sorted(slices.Values(shares(keys...)))
		if want = want[:min(len(want), top)]; !slices.Equal(shares(got...), want) || len(h.shortlist.spent.shares) >= 2*shortlistKeys {
			t.Fatalf("of %d listed, %q have the shares %v, want %v", len(h.shortlist.spent.shares), got, shares(got...), want)
		}
	}
	if complete < 50 || partial < 50 {
		t.Fatalf("the list was complete %d times, and %d times not", complete, partial)
	}
}

func TestTheShortlistIsFilledAgainOnceItsKeysAreGone(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "MAX", "100")
	ops := []op.Op{op.Raise([]byte("near"), 95)}
	for i := range 4 * shortlistKeys {
		ops = append(ops, op.Raise(fmt.Append(nil, "spent", i), 100))
	}
	h.Review(1, h.moment())
	h.run(ops...)
	h.run(op.DropAll([]byte("spent*")).With(op.Forced))
	if keys, complete := h.NearlySpent(1, h.moment()); complete {
		t.Fatalf("%q is said to be all", keys)
	}
	h.Review(1, h.moment())
	if keys, complete := h.NearlySpent(1, h.moment()); !complete || !slices.Equal(keys, []string{"near"}) {
		t.Fatalf("got %q; complete: %v", keys, complete)
	}
}

func TestSpentKeysThatComeAndGoCostNoReview(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "MAX", "100", "REWIND", "allow")
	h.Review(1, h.moment())
	ops := []op.Op{op.Raise([]byte("near"), 95)}
	for i := range 4 * shortlistKeys {
		key := fmt.Sprint("spent", i)
		ops = append(ops, keyOp(op.KindIncr, key, 100), keyOp(op.KindDel, key, 0))
	}
	h.run(ops...)
	if keys, complete := h.NearlySpent(10, h.moment()); !complete || !slices.Equal(keys, []string{"near"}) {
		t.Fatalf("got %q; complete: %v", keys, complete)
	}
}

func TestAnOutlookHasTheLimitThatComesFirst(t *testing.T) {
	never := math.Inf(1)
	for _, c := range []struct {
		options []string
		value   int64
		rate    float64
		want    rule.Outlook
	}{
		{[]string{"MAX", "100"}, 40, 2, rule.Outlook{Remaining: 60, Seconds: 30}},
		{[]string{"MAX", "100"}, 89, 0, rule.Outlook{Remaining: 11, Seconds: never}},
		{[]string{"MAX", "100"}, 90, 0, rule.Outlook{Remaining: 10, Seconds: never, NearlySpent: true, ShareLeft: 0.1}},
		{[]string{"MAX", "100"}, 100, 0, rule.Outlook{NearlySpent: true}},
		{[]string{"MAX", "1000", "START", "951"}, 960, 0, rule.Outlook{Remaining: 40, Seconds: never}},
		{[]string{"MAX", "150", "INCREMENT", "100", "OFFSET", "60"}, 60, 0, rule.Outlook{NearlySpent: true}},
		{[]string{"MAX", "100", "TALLY", "yes"}, 100, 2, rule.Outlook{Seconds: never}},
		{[]string{"MAX", "1000", "FORMAT", "A{n:2}"}, 39, 2, rule.Outlook{Remaining: 60, Seconds: 30, OfWidth: true}},
		{[]string{"MAX", "1000", "FORMAT", "A{n:2}"}, 100, 2, rule.Outlook{Remaining: 900, Seconds: 450}},
		{[]string{"MAX", "50001", "FORMAT", "{yyyy}{mm}{dd}-{n}"}, 1, 2, rule.Outlook{Remaining: 50000, Seconds: 25000}},
		{[]string{"MAX", "50001", "FORMAT", "{yyyy}{mm}{dd}-{n}"}, 1, 1, rule.Outlook{Remaining: 50000, Seconds: never}},
	} {
		h := newHarness(t)
		h.setRule("k", c.options...)
		h.run(op.Raise([]byte("k"), c.value))
		if got := h.outlook("k", c.rate); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAStandingKnowsWhenNumberingRestarts(t *testing.T) {
	const day = 24 * time.Hour
	h := newHarness(t) // it is noon on Sunday, 1 March 2026
	for i, c := range []struct {
		format, zone, yearStart string
		want                    time.Duration
	}{
		{"{yyyy}{mm}{dd}{hh}{mi}-{n}", "", "", time.Minute},
		{"{yyyy}{mm}{dd}-{n}", "Asia/Kolkata", "", 6*time.Hour + 30*time.Minute},
		{"{wyyyy}{ww}-{n}", "", "", 12 * time.Hour},
		{"{yyyy}{mm}-{n}", "Europe/Berlin", "", 30*day + 10*time.Hour}, // summer time begins before April
		{"{yyyy}-{n}", "", "", 305*day + 12*time.Hour},
		{"{fy}-{n}", "", "04-06", 35*day + 12*time.Hour},
	} {
		key := fmt.Sprint("k", i)
		h.setRule(key, "FORMAT", c.format, "ZONE", cmp.Or(c.zone, "UTC"), "YEARSTART", cmp.Or(c.yearStart, "01-01"))
		h.run(keyOp(op.KindNext, key, 0))
		before, after := h.moment(), h.moment()
		before.NowMs, after.NowMs = before.NowMs+c.want.Milliseconds()-1000, after.NowMs+c.want.Milliseconds()
		first, _ := h.Standing([]byte(key), h.moment())
		last, _ := h.Standing([]byte(key), before)
		next, _ := h.Standing([]byte(key), after)
		if first.UntilNextPeriod != c.want.Seconds() || last.Value != 1 || next.Value != 0 || next.Stored != 1 {
			t.Errorf("%+v: %v s are left; the value goes from %d to %d", c, first.UntilNextPeriod, last.Value, next.Value)
		}
	}
}

func TestRuleChangesCostNoNeedlessReview(t *testing.T) {
	const keys = 10
	h := newHarness(t)
	for i := range keys {
		h.run(incr(fmt.Sprint("k", i)))
	}
	expectComplete := func(when string) {
		t.Helper()
		if _, complete := h.NearlySpent(1, h.moment()); !complete {
			t.Errorf("the review is not over %s", when)
		}
	}
	for range keys {
		h.setRule("*", "MAX", "100") // as an application may, whenever it connects
		h.Review(1, h.moment())
	}
	expectComplete("although the rule has only been repeated")
	for _, pattern := range []string{"*:a", "*:b", "*:c"} {
		h.want(h.ruleOp(pattern, "MAX", "50").With(op.Infix), 0)
	}
	h.Review(keys, h.moment())
	expectComplete("after one pass over the keys")
}

func TestHeldCountersAreFoundUntilEachIsRaisedOrPaused(t *testing.T) {
	const keys, top = 3 * shortlistKeys, 10
	h := newHarness(t)
	h.setRule("inv*", "MODE", "gapless")
	ops := []op.Op{incr("plain"), incr("inv:retired"), h.ruleOp("inv:retired", "PAUSED", "yes")}
	for i := range keys {
		ops = append(ops, incr(fmt.Sprint("inv", i)))
	}
	h.run(ops...)
	h.recover(1000)
	h.reopen()
	h.BeginTenure()
	raised := 0
	for range keys {
		held, complete := h.Held(top, h.moment())
		if complete && len(held) != min(top, keys-raised) {
			t.Fatalf("after %d raises, %q are said to be held", raised, held)
		} else if complete && len(held) == 0 {
			return
		}
		for _, key := range held {
			h.want(keyOp(op.KindRaise, key, 1), 1)
		}
		raised += len(held)
		h.Review(keys, h.moment())
	}
	t.Fatalf("after %d raises, the list is still not complete and empty", raised)
}
