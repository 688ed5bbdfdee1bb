package fsm

import (
	"fmt"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

func at(date string) op.Op { return nextOf(1, date, "") }

func raiseAt(value int64, date string) op.Op {
	parsed, _ := op.ParseDate(date)
	return op.RaiseAt([]byte("inv"), value, parsed)
}

func raiseNow(value int64) op.Op { return op.Raise([]byte("inv"), value) }

// goTo moves the clock on to noon of a date.
func (h *harness) goTo(date string) {
	parsed, _ := op.ParseDate(date)
	h.now = parsed.Midnight().Add(12 * time.Hour)
}

// yearEndHarness has issued 2026-1 and 2026-2, and is in 2027.
func yearEndHarness(t *testing.T, options ...string) *harness {
	h := ledgerHarness(t, append([]string{"FORMAT", "{yyyy}-{n}"}, options...)...)
	h.goTo("2026-12-30")
	h.serials("inv", "2026-1", "2026-2")
	h.goTo("2027-01-01")
	return h
}

func TestATNumbersInTheCurrentPeriodOrTheOneBefore(t *testing.T) {
	h := yearEndHarness(t)
	h.gives(at("2026-12-31"), "2026-3")
	h.serials("inv", "2027-1")
	h.gives(nextOf(2, "2026-01-01", "a"), "2026-4", "2026-5")
	h.gives(at("2027-12-31"), "2027-2")
	h.want(raiseAt(7, "2026-06-01"), 7)
	h.reopen()
	h.gives(at("2026-12-31"), "2026-8")
	h.want(voiding("2026-3"), 1)
	h.ledger("inv", "1 2026-1", "2 2026-2", "3 2026-3 void: torn", "4 2027-1", "5 2026-4 a", "6 2026-5 a", "7 2027-2", "8 6..7 raised", "9 2026-8")
	for _, date := range []string{"2025-12-31", "2028-01-01", "0001-01-01"} {
		h.refusedAs(at(date), op.ClosedPeriod)
		h.refusedAs(raiseAt(9, date), op.ClosedPeriod)
	}
	h.goTo("2029-01-01")
	h.gives(nextOf(2, "2026-01-01", "a"), "2026-4", "2026-5")
	h.refusedAs(at("2027-12-31"), op.ClosedPeriod)
	h.gives(at("2028-12-31"), "2028-1")
}

func TestATFollowsTheKeysCalendar(t *testing.T) {
	for _, c := range []struct {
		options              []string
		date, want, tooEarly string
	}{
		{[]string{"FORMAT", "{yyyy}{mm}{dd}-{n}", "ZONE", "Pacific/Kiritimati"}, "2026-04-01", "20260401-1", "2026-03-31"},
		{[]string{"FORMAT", "{yyyy}{mm}{dd}{hh}-{n}", "RESET", "monthly"}, "2026-03-01", "2026030100-2", "2026-02-28"},
		{[]string{"FORMAT", "{fy}/{fyend:2}-{n}", "YEARSTART", "04-01"}, "2025-04-01", "2025/26-2", "2025-03-31"},
		{[]string{"FORMAT", "{yyyy}-{n}", "RESET", "never"}, "1999-01-01", "1999-2", ""},
	} {
		h := newHarness(t)
		h.setRule("inv", c.options...)
		h.run(nextOf(1, "", ""))
		h.goTo("2026-04-01")
		h.gives(at(c.date), c.want)
		if c.tooEarly != "" {
			h.refusedAs(at(c.tooEarly), op.ClosedPeriod)
		}
	}
	for _, format := range []string{"INV-{n}", "{yyyy}{mm}{dd}{hh}-{n}"} {
		h := newHarness(t)
		h.setRule("inv", "FORMAT", format)
		h.refusedAs(at("2026-03-01"), op.WrongCommand)
		h.refusedAs(raiseAt(1, "2026-03-01"), op.WrongCommand)
	}
}

func TestATWaitsForARaiseWhereAnotherSystemMayHaveNumbered(t *testing.T) {
	fresh := func(t *testing.T, options ...string) *harness {
		h := ledgerHarness(t, options...)
		h.goTo("2027-01-01")
		return h
	}
	for name, prepare := range map[string]func(t *testing.T) *harness{
		"a missing key": func(t *testing.T) *harness { return fresh(t, "FORMAT", "{yyyy}-{n}") },
		"a new key": func(t *testing.T) *harness {
			h := fresh(t, "FORMAT", "{yyyy}-{n}")
			h.gives(at("2027-01-01"), "2027-1")
			return h
		},
		"a later FORMAT": func(t *testing.T) *harness {
			h := ledgerHarness(t)
			h.run(raiseNow(0))
			h.goTo("2027-01-01")
			h.setRule("inv*", "FORMAT", "{yyyy}-{n}")
			return h
		},
		"an import": func(t *testing.T) *harness {
			h := yearEndHarness(t)
			h.want(raiseNow(5), 5)
			return h
		},
		"an import that follows a trial one": func(t *testing.T) *harness {
			h := ledgerHarness(t, "FORMAT", "{yyyy}-{n}")
			h.run(raiseNow(2))
			h.goTo("2027-01-01")
			h.want(raiseNow(0), 0)
			return h
		},
		"a restore": func(t *testing.T) *harness {
			h := yearEndHarness(t)
			h.want(raiseAt(2, "2026-12-31"), 2)
			h.recover(1000)
			h.want(raiseNow(0), 0)
			h.want(raiseAt(1, "2026-12-31"), 2) // too low to be the last number
			return h
		},
		"a takeover": func(t *testing.T) *harness {
			h := siteHarness(t, 1, tinyLimits)
			h.setRule("inv*", "FORMAT", "{yyyy}-{n}", "SITE", "1", "CREATE", "strict")
			h.run(raiseNow(0), nextOf(2, "", ""))
			h.goTo("2027-01-01")
			h.want(raiseAt(2, "2026-12-31"), 2)
			h.setRule("inv*", "SITE", "2", "CREATE", "strict")
			h.refusedAs(at("2026-12-31"), op.OtherSite)
			h.setRule("inv*", "SITE", "1", "CREATE", "strict")
			h.refusedAs(at("2026-12-31"), op.Held)
			h.want(raiseNow(0), 0)
			return h
		},
		"data format 2": func(t *testing.T) *harness {
			h := format1Harness(t)
			h.commit(1, activation(dataformat.V2))
			h.setRule("inv*", "FORMAT", "{yyyy}-{n}")
			h.serials("inv", "2026-1")
			h.goTo("2027-01-01")
			h.serials("inv", "2027-1")
			h.commit(1, activation(dataformat.V3))
			return h
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := prepare(t)
			h.refused(at("2026-12-31"), "another system may have numbered")
			h.want(raiseAt(40, "2026-12-31"), 40)
			h.gives(at("2026-12-31"), "2026-41")
			h.goTo("2028-01-01")
			h.texts(at("2027-12-31"))
		})
	}
}

func TestARoutineRaiseLeavesThePeriodBeforeOpen(t *testing.T) {
	h := yearEndHarness(t)
	h.serials("inv", "2027-1")
	h.want(raiseNow(1), 1)
	h.gives(at("2026-12-31"), "2026-3")
}

func TestARaiseOfThePeriodBeforeDoesNotOpenTheCurrentOne(t *testing.T) {
	h := yearEndHarness(t)
	h.recover(1000)
	h.want(raiseAt(40, "2026-12-31"), 40)
	h.refusedAs(nextOf(1, "", ""), op.Held)
	h.refusedAs(op.RaiseAt([]byte("inv:new"), 5, 2026_12_31), op.Held)
	h.want(raiseAt(3, "2027-01-01"), 3)
	h.gives(at("2026-12-31"), "2026-41")
	h.serials("inv", "2027-4")

	h = ledgerHarness(t, "FORMAT", "{yyyy}-{n}", "CREATE", "strict")
	h.refusedAs(raiseAt(40, "2025-12-31"), op.NotCreated)
}

func TestATRefusesAPeriodThatOnlyAMergedSpanBounds(t *testing.T) {
	h := dailyHarness(t)
	start := h.now
	for n := range int64(2 * maxSpans) {
		h.run(nextOf(1+n, "", ""))
		h.now = h.now.Add(day)
	}
	h.run(nextOf(1, "", ""))
	h.resetTo(start.Add(day))
	h.refused(at("2026-03-01"), "only an upper bound")
	bound := new(h.run(raiseAt(1, "2026-03-01"))).Value()
	h.refusedAs(at("2026-03-01"), op.ClosedPeriod)
	h.want(raiseAt(bound, "2026-03-01"), bound)
	h.gives(at("2026-03-01"), fmt.Sprint("20260301-", bound+1))
}

func TestATGoesOnWhereATrimmedLedgerEnded(t *testing.T) {
	h := yearEndHarness(t, "LEDGER", "7")
	h.serials("inv", "2027-1")
	for i, date := range []string{"2027-01-20", "2027-02-20"} {
		h.goTo(date)
		h.run(op.Sweep(true))
		h.run(at("2026-12-31"), nextOf(1, "", ""))
		h.ledger("inv", fmt.Sprint(4+2*i, " 2026-", 3+i), fmt.Sprint(5+2*i, " 2027-", 2+i))
	}
}

func TestAnUncertainRaiseOfThePeriodBeforeCarriesNoNumberOver(t *testing.T) {
	h := yearEndHarness(t)
	if err := h.ApplyUncertain(h.index+1, 1, h.entry(op.Request{Ops: []op.Op{at("2026-12-31"), raiseAt(5, "2026-12-31")}}), nil); err != nil {
		t.Fatal(err)
	}
	h.recover(1000)
	h.want(raiseNow(0), 0)
	h.serials("inv", "2027-1")
	h.ledger("inv", "1 2026-1", "2 2026-2", "3 3..5 raised", "4 2027-1")
}

func TestAnUncertainDropKeepsTheBoundsOfEarlierPeriods(t *testing.T) {
	h := dailyHarness(t)
	start := h.now
	h.run(nextOf(500, "", ""))
	h.now = h.now.Add(day)
	h.run(nextOf(1, "", ""))
	if err := h.ApplyUncertain(h.index+1, 1, h.entry(op.Request{Ops: []op.Op{keyOp(op.KindDrop, "inv", 0), nextOf(2, "", "")}}), nil); err != nil {
		t.Fatal(err)
	}
	h.recover(10)
	h.resetTo(start)
	h.gives(nextOf(1, "", ""), "20260301-511")
}

func TestARaiseBelowAPeriodsBoundStillHoldsAfterAResetOfTheClock(t *testing.T) {
	h := dailyHarness(t)
	h.run(nextOf(500, "", ""))
	h.goTo("2026-03-02")
	h.run(nextOf(1, "", ""))
	h.recover(10)
	restored := h.now
	h.goTo("2026-03-03")
	h.want(raiseAt(20, "2026-03-02"), 510)
	h.resetTo(restored)
	h.serials("inv", "20260302-511")
}

func TestARaiseOfThePeriodBeforeEntersWhatAResetHasSkippedInThisOne(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "{yyyy}-{n}")
	today := h.now
	h.goTo("2036-03-01")
	h.want(raiseNow(2), 2)
	h.resetTo(today)
	h.run(raiseAt(2, "2025-12-31"), nextOf(1, "", ""))
	h.found("2026-1", "2 1..2 not recorded")
}

func TestAnUncertainReturnToAnEarlierPeriodKeepsItsValueThere(t *testing.T) {
	h := yearEndHarness(t)
	h.run(nextOf(9, "", ""))
	h.resetTo(h.now.Add(-day))
	if err := h.ApplyUncertain(h.index+1, 1, h.entry(op.Request{Ops: []op.Op{raiseAt(5, "2026-12-31")}}), nil); err != nil {
		t.Fatal(err)
	}
	h.recover(1000)
	h.goTo("2027-01-01")
	h.want(raiseNow(9), 9)
	h.goTo("2028-01-01")
	h.serials("inv", "2028-1")
	h.resetTo(h.now.Add(-year - day))
	h.refused(keyOp(op.KindNext, "inv", 0), "at least 5")
	h.want(raiseNow(5), 5)
	h.serials("inv", "2026-6")
}

func TestATReachesTheISOWeekBefore(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "{wyyyy}W{ww}-{n}")
	h.goTo("2026-12-28")
	h.serials("inv", "2026W53-1")
	h.goTo("2027-01-04")
	h.serials("inv", "2027W01-1")
	h.gives(at("2027-01-03"), "2026W53-2")
	h.gives(at("2027-01-10"), "2027W01-2")
	h.refusedAs(at("2026-12-27"), op.ClosedPeriod)
	h.found("2026W53-2", "3 2026W53-2")
}
