package fsm

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

func (h *harness) serials(key string, want ...string) {
	h.t.Helper()
	for _, serial := range want {
		if res := h.run(keyOp(op.KindNext, key, 0)); res.Text != serial {
			h.t.Fatalf("%s gave %+v, want %s", key, res, serial)
		}
	}
}

// resetTo puts the clock right, and takes the store's time back to it.
func (h *harness) resetTo(now time.Time) op.StoreTime {
	h.now = now
	res := h.run(keyOp(op.KindClockReset, "", now.UnixMilli()))
	return res.StoreTime()
}

func dailyHarness(t *testing.T) *harness {
	h := newHarness(t)
	h.setRule("inv*", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	return h
}

func TestARaiseCountsWithinItsPeriod(t *testing.T) {
	h := dailyHarness(t)
	h.serials("inv", "20260301-1")
	h.want(keyOp(op.KindRaise, "inv", 40), 40)
	h.want(keyOp(op.KindRaise, "inv", 7), 40)
	h.serials("inv", "20260301-41")
	h.run(keyOp(op.KindRaise, "inv:imported", 500), keyOp(op.KindRaise, "inv:twice", 500), keyOp(op.KindRaise, "inv:mistake", 500), keyOp(op.KindRaise, "early", 500))
	h.want(keyOp(op.KindDrop, "inv:mistake", 0), 1)
	h.setRule("early", "FORMAT", "{yyyy}{mm}{dd}-{n}")

	h.now = h.now.Add(day)
	h.reopen()
	h.want(keyOp(op.KindRaise, "inv", 7), 7)
	h.serials("inv", "20260302-8")
	h.serials("inv:imported", "20260302-1")
	h.serials("early", "20260302-1")
	h.want(keyOp(op.KindRaise, "inv:twice", 3), 3)
	h.setRule("inv:twice", "FORMAT", "{yy}{mm}/{n}")
	h.serials("inv:twice", "2603/4")
}

func TestFormat1RefusesToRaiseADatedKeyThatHasIssued(t *testing.T) {
	h := format1Harness(t)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.want(keyOp(op.KindRaise, "inv", 40), 40)
	h.now = h.now.Add(day)
	h.serials("inv", "20260302-41")
	h.refused(keyOp(op.KindRaise, "inv", 50), "dated FORMAT")
}

func TestAResetTakesSerialsBackToToday(t *testing.T) {
	h := dailyHarness(t)
	today := h.now
	h.serials("inv", "20260301-1", "20260301-2")
	h.now = today.Add(year)
	h.serials("inv", "20270301-1", "20270301-2", "20270301-3")
	h.serials("inv:new", "20270301-1")
	h.run(keyOp(op.KindRaise, "inv:imported", 500))
	h.now = today
	h.serials("inv", "20270301-4")

	if found := h.resetTo(today); found.LeadMs != year.Milliseconds() || h.State().NowMs != today.UnixMilli() {
		t.Fatalf("the reset found %+v, and left the time at %d", found, h.State().NowMs)
	}
	h.reopen()
	h.serials("inv", "20260301-3")
	h.serials("inv:new", "20260301-1")
	h.serials("inv:imported", "20260301-501")
	for days := 1; days < 365; days++ {
		h.now = today.Add(time.Duration(days) * day)
		h.serials("inv", h.now.Format("20060102")+"-1")
	}
	h.now = today.Add(year)
	h.serials("inv", "20270301-5")
	h.serials("inv:new", "20270301-2")
}

func TestAKeyFromFormat1DoesNotGoBackBeyondWhatItKnows(t *testing.T) {
	h := format1Harness(t)
	today := h.now
	h.setRule("inv*", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.serials("inv", "20260301-1")
	h.serials("inv:quiet", "20260301-1")
	h.now = today.Add(year)
	h.serials("inv", "20270301-1")
	h.commit(1, activation(dataformat.V2))
	h.serials("inv:quiet", "20270301-1")
	h.resetTo(today)
	h.serials("inv", "20270301-2")
	h.serials("inv:quiet", "20260301-2")
}

func TestNoLeapResetOrRestoreRepeatsASerial(t *testing.T) {
	for seed := range uint64(50) {
		random, h := rand.New(rand.NewPCG(seed, 0)), dailyHarness(t)
		key, period := "inv", day
		if seed >= 40 {
			key, period = "lot", 7*day
			h.setRule(key, "FORMAT", "{yyyy}{mm}{dd}-{n}", "RESET", "weekly")
		}
		truth, issued := h.now, map[string]bool{}
		for range 400 {
			switch n := random.IntN(100); {
			case n < 20:
				passed := time.Duration(random.IntN(3)) * period
				truth, h.now = truth.Add(passed), h.now.Add(passed)
			case n < 24:
				h.now = truth.Add(time.Duration(random.IntN(40)) * period)
			case n < 28:
				h.resetTo(truth)
			case n < 29:
				h.recover(0)
			case n < 32:
				h.run(keyOp(op.KindRaise, key, random.Int64N(5)))
			default:
				serial := h.run(keyOp(op.KindNext, key, 0)).Text
				if date := time.UnixMilli(h.State().NowMs).UTC().Format("20060102"); issued[serial] || serial[:8] != date {
					t.Fatalf("seed %d: got %s on %s; again: %v", seed, serial, date, issued[serial])
				}
				issued[serial] = true
			}
		}
	}
}

func TestAResetLeavesGeneratorsRisingAndWithoutDebt(t *testing.T) {
	h := newHarness(t)
	today := h.now
	h.now = today.Add(year)
	ahead := h.flake("twitter")
	h.run(incr("k"), expireIn("k", time.Minute))
	h.resetTo(today)
	if debt := h.Debt(snowflake.Presets()["twitter"], today.UnixMilli()); debt > 0 || h.flake("twitter") <= ahead {
		t.Fatalf("the generator has gone back, or has a debt of %v", debt)
	}
	h.want(incr("k"), 2)
	generation := h.Generation()
	h.now = today.Add(2 * time.Minute)
	if h.run(incr("k")); h.Generation() == generation {
		t.Fatal("the results kept for retries no longer age")
	}
}

func TestARaiseOutlastsANewFormatAndAReset(t *testing.T) {
	h := newHarness(t)
	today := h.now
	h.now = today.Add(day)
	h.want(keyOp(op.KindRaise, "inv", 500), 500)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.resetTo(today)
	h.serials("inv", "20260301-501")
}

func TestAKeyThatIsNoLongerDatedForgetsItsRaise(t *testing.T) {
	h := dailyHarness(t)
	h.run(keyOp(op.KindRaise, "inv", 1e15), h.ruleOp("inv", "FORMAT", "none", "REWIND", "allow", "MODE", "local"), keyOp(op.KindSet, "inv", 0))
	if floor := h.info("inv").Loans.Floor; floor > 0 {
		t.Fatalf("nodes would skip every range up to %d", floor)
	}
}

func TestCurrentIsWhatAKeyWouldCountUpFrom(t *testing.T) {
	h := dailyHarness(t)
	h.run(keyOp(op.KindRaise, "inv", 41), op.Floor(7))
	h.want(keyOp(op.KindCurrent, "inv", 0), 41)
	h.want(keyOp(op.KindCurrent, "new", 0), 7)
	h.now = h.now.Add(day)
	h.want(keyOp(op.KindCurrent, "inv", 0), 0)
	h.want(keyOp(op.KindGet, "inv", 0), 41)
	h.missing("new")
	if _, ok := h.Read(new(keyOp(op.KindCurrent, "inv", 0)), h.now.UnixMilli()); ok {
		t.Error("a dated key was read without its zone's offset")
	}
}
