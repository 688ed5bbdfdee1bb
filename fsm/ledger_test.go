package fsm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func ledgerHarness(t *testing.T, options ...string) *harness {
	h := newHarness(t)
	h.setRule("inv*", append([]string{"MODE", "gapless", "LEDGER", "yes"}, options...)...)
	return h
}

func once(key, requestID string) op.Op { return op.NextOnce([]byte(key), []byte(requestID)) }

func voiding(id string) op.Op { return op.Void([]byte("inv"), []byte(id), []byte("torn")) }

func (h *harness) entries(key string) (all []op.LedgerEntry) {
	h.t.Helper()
	for from := int64(1); ; from = all[len(all)-1].Position + 1 {
		res, _ := h.Read(new(op.Ledger([]byte(key), from, 7)), h.now.UnixMilli())
		if res.Code != op.OK {
			h.t.Fatal(res.Text)
		} else if res.Text == "" {
			return all
		}
		all = append(all, op.DecodeLedger(res.Text)...)
	}
}

func summary(e op.LedgerEntry) string {
	text := fmt.Sprint(e.Position, " ", e.ID)
	if e.ID == "" {
		text += fmt.Sprintf("%d..%d", e.First, e.Last)
	}
	if e.Void != nil {
		text += " void: " + e.Void.Reason
	}
	reason, _, _ := strings.Cut(e.Reason, ":")
	return strings.Join(strings.Fields(strings.Join([]string{text, e.Request, reason}, " ")), " ")
}

func (h *harness) ledger(key string, want ...string) {
	h.t.Helper()
	var got []string
	for _, e := range h.entries(key) {
		got = append(got, summary(e))
	}
	if !slices.Equal(got, want) {
		h.t.Fatalf("the ledger is\n%q, want\n%q", got, want)
	}
}

func (h *harness) found(id, want string) {
	h.t.Helper()
	got, res := "", h.run(op.LookUp([]byte("inv"), []byte(id)))
	if res.Code == op.OK {
		got = summary(op.DecodeLedger(res.Text)[0])
	}
	if got != want || res.Err() != nil {
		h.t.Fatalf("%s has the entry %q (%v), want %q", id, got, res.Err(), want)
	}
}

func TestALedgerAccountsForEveryNumber(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "INV-{n:4}", "START", "1041")
	h.ledger("inv")
	h.run(once("inv", "a"), keyOp(op.KindIncr, "inv", 2), keyOp(op.KindRaise, "inv", 1050), keyOp(op.KindRaise, "inv", 7), keyOp(op.KindSet, "inv", 1051), incr("inv"))
	h.want(voiding("INV-1043"), 1)
	h.want(voiding("INV-1043"), 0)
	h.refused(voiding("INV-1044"), "was skipped")
	h.refused(voiding("INV-1053"), "has no ID")
	h.refused(voiding("CRN-1042"), "has no ID")
	h.reopen()
	h.recover(100)
	h.run(keyOp(op.KindRaise, "inv", 1152), op.Floor(0))
	h.want(once("inv", "b"), 1153)
	h.ledger("inv", "1 INV-1041 a", "2 INV-1042", "3 INV-1043 void: torn", "4 1044..1050 raised", "5 1051..1051 raised", "6 INV-1052",
		"7 1053..1152 raised", "8 INV-1153 b")
	h.found("INV-1042", "2 INV-1042")
	h.found("INV-1047", "4 1044..1050 raised")
	h.found("INV-1040", "")
	h.found("1042", "")
	h.serials("inv2", "INV-1041")
	h.run(op.Floor(2000), incr("inv3"))
	h.ledger("inv3", "1 1041..2000 below the floor", "2 INV-2001")
}

func TestAnEntrySaysWhoAndWhen(t *testing.T) {
	h := ledgerHarness(t)
	issuedAt := h.now.UnixMilli()
	h.commit(1, h.entry(op.Request{Ops: []op.Op{incr("inv")}}, op.Request{Ops: []op.Op{incr("inv")}, By: "shop"}))
	h.now = h.now.Add(time.Hour)
	h.commit(1, h.entry(op.Request{Ops: []op.Op{voiding("2")}, By: "audit"}))
	entries := h.entries("inv")
	if e := entries[1]; entries[0].By != "" || e.By != "shop" || e.TimeMs != issuedAt || *e.Void != (op.Voiding{Reason: "torn", By: "audit", TimeMs: h.now.UnixMilli()}) {
		t.Errorf("got %+v, voided by %+v", entries, e.Void)
	}
}

func TestALedgersKeyRefusesWhatItCouldNotAccountFor(t *testing.T) {
	h := newHarness(t)
	h.refused(h.ruleOp("inv", "LEDGER", "yes"), "MODE gapless")
	h.refused(voiding("1"), "has no ledger")
	h.run(keyOp(op.KindSet, "inv", 41), expireIn("inv", time.Hour))
	h.setRule("inv", "MODE", "gapless", "LEDGER", "yes", "REWIND", "allow")
	h.now = h.now.Add(2 * time.Hour)
	h.want(incr("inv"), 42)
	for _, refused := range []op.Op{
		op.Range([]byte("inv"), 5, 5), keyOp(op.KindIncr, "inv", -1), keyOp(op.KindSet, "inv", 1), keyOp(op.KindDel, "inv", 0), keyOp(op.KindDrop, "inv", 0),
		expireIn("inv", time.Hour), keyOp(op.KindFlush, "", 0), keyOp(op.KindIncr, "inv", maxLedgerCount+1),
	} {
		h.refused(refused, "ledger")
	}
	h.ledger("inv", "1 42")
	h.setRule("new", "MODE", "gapless", "LEDGER", "yes", "START", "1042")
	h.refused(keyOp(op.KindIncr, "new", -5), "ledger")
}

func TestALedgerOutlastsLEDGERNoButNotItsKey(t *testing.T) {
	h := ledgerHarness(t)
	h.limits.SweepRows = 2
	h.run(once("inv", "a"), keyOp(op.KindRaise, "inv", 5), incr("inv"), voiding("6"))
	h.setRule("inv*", "LEDGER", "no")
	h.want(keyOp(op.KindIncr, "inv", 3), 9)
	h.refused(keyOp(op.KindDel, "inv", 0), "SEQ.DROP")
	h.setRule("inv*", "LEDGER", "yes")
	h.run(incr("inv"))
	h.ledger("inv", "1 1 a", "2 2..5 raised", "3 6 void: torn", "4 7..9 not recorded", "5 10")

	h.run(h.ruleOp("inv*", "LEDGER", "no"), keyOp(op.KindDrop, "inv", 0), h.ruleOp("inv*", "LEDGER", "yes"), incr("inv"))
	h.want(once("inv", "a"), 2)
	h.sweepAll()
	h.ledger("inv", "1 1", "2 2 a")
	if rows := h.tableOf(ledgerTable); len(rows) != 3 {
		t.Errorf("the rows of two lines and a request are left as %q", rows)
	}
}

func TestONCEHoldsForAsLongAsItsEntry(t *testing.T) {
	h := ledgerHarness(t, "LEDGER", "30")
	h.limits.SweepRows, h.limits.PieceRows = 2, 1
	h.run(incr("inv2"), once("inv", "a"), keyOp(op.KindIncr, "inv", 5), voiding("3"), keyOp(op.KindRaise, "inv", 9))
	h.now = h.now.Add(29 * day)
	h.sweepAll()
	h.want(once("inv", "a"), 1)
	h.want(once("inv", "b"), 10)

	h.surveyed(h.ruleOp("inv*", "LEDGER", "40"))
	h.now = h.now.Add(10 * day)
	h.sweepAll()
	h.found("1", "1 1 a")
	h.now = h.now.Add(2 * day)
	h.sweepAll()
	h.found("1", "")
	h.ledger("inv", "8 10 b")
	if first, last, ok := h.LedgerSpan([]byte("inv")); first != 8 || last != 8 || !ok {
		t.Errorf("the span is %d to %d, %t", first, last, ok)
	}
	h.want(once("inv", "a"), 11)

	h.surveyed(h.ruleOp("inv*", "LEDGER", "1"))
	h.sweepAll()
	h.ledger("inv", "9 11 a")
	h.now = h.now.Add(2 * day)
	h.sweepAll()
	if rows, due := h.tableOf(ledgerTable), h.tableOf(deadlineTable); len(rows)+len(due) > 0 {
		t.Errorf("%q and %q are left", rows, due)
	}
	h.run(keyOp(op.KindRaise, "inv", 20))
	h.ledger("inv", "10 12..20 raised")
}

// surveyed runs an operation that needs a survey.
func (h *harness) surveyed(o op.Op) {
	h.t.Helper()
	for new(h.run(op.Survey(&o))).SurveyStep() != op.SurveyDone {
		h.run(op.Sweep(false))
	}
	h.want(o, 0)
}

func TestALedgerKeepsEachIDAsItWasIssued(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "A-{yy}{mm}-{n:2}", "RESET", "yearly")
	h.run(once("inv", "a"))
	h.now = h.now.AddDate(0, 1, 0)
	h.setRule("inv*", "FORMAT", "B/{yy}{mm}/{n:4}")
	h.run(keyOp(op.KindNext, "inv", 0))
	h.now = h.now.AddDate(1, 0, 0)
	h.run(keyOp(op.KindNext, "inv", 0))
	h.ledger("inv", "1 A-2603-01 a", "2 B/2604/0002", "3 B/2704/0001")
	h.found("A-2603-01", "1 A-2603-01 a")
	h.found("B/2603/0001", "")
	h.found("B/2605/0002", "")
	if res := h.run(once("inv", "a")); res.Issue().Text != "A-2603-01" {
		t.Errorf("got %+v", res)
	}
}

func TestAnUncertainNumberIsNotEnteredAsIssued(t *testing.T) {
	h := ledgerHarness(t)
	h.run(incr("inv"))
	h.index++
	if err := h.ApplyUncertain(h.index, 1, h.entry(op.Request{Ops: []op.Op{once("inv", "a"), h.ruleOp("inv*", "LEDGER", "no"), keyOp(op.KindDrop, "inv", 0)}}), nil); err != nil {
		t.Fatal(err)
	}
	h.ledger("inv", "1 1")
}

// Whatever moves a dated counter, each period's entries count up from 1, and every ID is found.
func TestNoPeriodOfALedgerHasAHoleOrADouble(t *testing.T) {
	for seed := range uint64(10) {
		random, h := rand.New(rand.NewPCG(seed, 0)), ledgerHarness(t, "FORMAT", "{yy}{mm}{dd}-{code:6}{check}")
		var ids []string
		for range 400 {
			switch n := random.IntN(100); {
			case n < 60:
				res := h.run(keyOp(op.KindNext, "inv", 0))
				if res.Cause() == op.Held { // a reset of the clock has brought back a period from before a restore
					res = h.run(keyOp(op.KindRaise, "inv", new(h.run(keyOp(op.KindCurrent, "inv", 0))).Value()), keyOp(op.KindNext, "inv", 0))
				}
				ids = append(ids, res.Issue().Text)
			case n < 70:
				h.run(keyOp(op.KindRaise, "inv", random.Int64N(30)))
			case n < 90:
				h.now = h.now.Add(time.Duration(random.IntN(40)) * time.Hour)
			case n < 97:
				h.resetTo(h.now.Add(-time.Duration(random.IntN(100)) * time.Hour))
			default:
				h.recover(3)
				h.run(keyOp(op.KindRaise, "inv", new(h.run(keyOp(op.KindCurrent, "inv", 0))).Value()+random.Int64N(3)))
			}
		}
		reached, issued := map[string]int64{}, []string{}
		for i, e := range h.entries("inv") {
			if e.Position != int64(i+1) || e.First != reached[e.Period]+1 {
				t.Fatalf("seed %d: entry %d is %+v, after %d", seed, i+1, e, reached[e.Period])
			}
			reached[e.Period] = e.Last
			if e.ID != "" {
				issued = append(issued, e.ID)
				h.found(e.ID, summary(e))
			}
		}
		if !slices.Equal(issued, ids) {
			t.Fatalf("seed %d: the ledger has\n%v, but the key issued\n%v", seed, issued, ids)
		}
	}
}

func TestTheRaiseOfAHeldKeyAccountsForThePresentPeriod(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "{yy}{mm}{dd}-{n}")
	h.serials("inv", "260301-1")
	h.now = h.now.Add(day)
	h.recover(10)
	h.run(keyOp(op.KindRaise, "inv", 11))
	h.ledger("inv", "1 260301-1", "2 1..11 raised")
	h.found("260302-5", "2 1..11 raised")
}

func TestARaiseBeforeTheFormatIsEnteredOnce(t *testing.T) {
	h := ledgerHarness(t)
	h.run(keyOp(op.KindRaise, "inv", 1041))
	h.setRule("inv*", "FORMAT", "{yy}-{n}")
	h.run(keyOp(op.KindNext, "inv", 0))
	h.ledger("inv", "1 1..1041 raised", "2 26-1042")
}

func TestAnUncertainEntryInANewPeriodLeavesNoGap(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "{yy}{mm}{dd}-{n}")
	h.run(keyOp(op.KindRaise, "inv", 4))
	h.now = h.now.Add(day)
	if err := h.ApplyUncertain(h.index+1, 1, h.entry(op.Request{Ops: []op.Op{keyOp(op.KindNext, "inv", 0)}}), nil); err != nil {
		t.Fatal(err)
	}
	h.recover(10)
	h.run(keyOp(op.KindRaise, "inv", 0))
	h.serials("inv", "260302-1")
	h.ledger("inv", "1 1..4 raised", "2 260302-1")
}
