package fsm

import (
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/rawop"
)

// nextOf makes an op.Next of the key inv, however wrong its count. An empty date or request ID is left out.
func nextOf(count int64, date, requestID string) op.Op {
	options := op.NextOptions{Count: count}
	options.Date, _ = op.ParseDate(date)
	if requestID != "" {
		options.RequestID = []byte(requestID)
	}
	o, _ := op.Next([]byte("inv"), options)
	return o
}

func (h *harness) texts(o op.Op) []string {
	h.t.Helper()
	res := h.run(o)
	if res.Code > op.OKLocal {
		h.t.Fatalf("%+v: got %+v", o.NextOptions(), res)
	}
	return slices.Collect(op.Texts(&o, &res))
}

func (h *harness) gives(o op.Op, want ...string) {
	h.t.Helper()
	if got := h.texts(o); !slices.Equal(got, want) {
		h.t.Fatalf("%+v: got %q, want %q", o.NextOptions(), got, want)
	}
}

func TestACountTakesAllItsIDsOrNone(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}-{n:2}", "INCREMENT", "2", "START", "2", "MAX", "10")
	h.gives(nextOf(3, "", ""), "202603-02", "202603-04", "202603-06")
	h.refusedAs(nextOf(3, "", ""), op.Exhausted)
	for _, count := range []int64{-1, 0, op.MaxNextCount + 1} {
		h.refusedAs(nextOf(count, "", ""), op.Invalid)
	}
	h.refusedAs(rawop.With(nextOf(2, "", ""), rawop.Numbers{N: 2, M: 2026_02_30}), op.Invalid)
	h.gives(nextOf(2, "", ""), "202603-08", "202603-10")
}

func TestACountGivesTheCodesThatSingleRequestsWould(t *testing.T) {
	single, several := newHarness(t), newHarness(t)
	for _, h := range []*harness{single, several} {
		h.setRule("inv", "FORMAT", "{yyyy}-{code:8}{check}", "SECRET", testSecret)
	}
	several.gives(nextOf(2, "", ""), slices.Concat(single.texts(nextOf(1, "", "")), single.texts(nextOf(1, "", "")))...)
}

func TestARequestIDRepeatsOnlyTheSameRequest(t *testing.T) {
	for _, ledger := range []string{"yes", "no"} {
		h := newHarness(t)
		h.setRule("inv", "MODE", "gapless", "LEDGER", ledger, "FORMAT", "{yyyy}{mm}{dd}-{n}", "RESET", "yearly")
		for range 2 {
			h.gives(nextOf(2, "", "a"), "20260301-1", "20260301-2")
			h.gives(nextOf(1, "", "b"), "20260301-3")
			h.gives(nextOf(1, "2026-02-01", "c"), "20260201-4")
			h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}/{n:3}")
			h.reopen()
		}
		h.refused(nextOf(1, "", "a"), "COUNT 2 and no AT")
		h.refused(nextOf(1, "", "c"), "COUNT 1 and AT 2026-02-01")
		for _, o := range []op.Op{nextOf(3, "", "a"), nextOf(2, "", "b"), nextOf(1, "2026-03-01", "b"), nextOf(1, "2026-02-02", "c")} {
			h.refusedAs(o, op.OtherRequest)
		}
		h.gives(nextOf(1, "", ""), "20260301/005")
	}
}

func TestTheLargestCountStoresLittle(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "FORMAT", "INV-{n:9}")
	o, before := nextOf(op.MaxNextCount, "", "a"), h.State().GrownBytes
	res := h.run(o)
	if grown := h.State().GrownBytes - before; len(res.Text) > 100 || grown > 1000 {
		t.Errorf("the result has %d bytes, and the store grew by %d", len(res.Text), grown)
	}
	if ids := h.texts(o); len(ids) != op.MaxNextCount || ids[0] != "INV-000000001" || ids[len(ids)-1] != "INV-000100000" {
		t.Errorf("the retry gave %d IDs from %s", len(ids), ids[0])
	}
}

func TestALedgerFindsARequestAndRefusesToRepeatAVoidNumber(t *testing.T) {
	h := ledgerHarness(t, "FORMAT", "INV-{n}")
	h.refusedAs(nextOf(maxLedgerCount+1, "", ""), op.OverLimit)
	h.run(nextOf(1, "", "a"), nextOf(3, "", "b"), nextOf(1, "", "c"), voiding("INV-3"), voiding("INV-5"))
	h.gives(nextOf(1, "", "a"), "INV-1")
	h.refused(nextOf(3, "", "b"), "INV-3, which is void")
	h.refusedAs(nextOf(1, "", "c"), op.Voided)
	var got []string
	for _, request := range []string{"a", "b", "c", "d", ""} {
		for _, e := range op.DecodeLedger(h.run(op.LookUpRequest([]byte("inv"), []byte(request))).Text) {
			got = append(got, summary(e))
		}
	}
	if want := "1 INV-1 a, 2 INV-2 b, 5 INV-5 void: torn c"; strings.Join(got, ", ") != want {
		t.Errorf("found %q, want %s", got, want)
	}
	h.refused(op.LookUpRequest([]byte("other"), []byte("a")), "has no ledger")
}

func TestFormat2StillRepeatsAVoidNumber(t *testing.T) {
	h := format1Harness(t)
	h.commit(1, activation(dataformat.V2))
	h.setRule("inv", "MODE", "gapless", "LEDGER", "yes")
	h.run(once("inv", "a"), voiding("1"))
	h.gives(once("inv", "a"), "1")
}
