package fsm

import (
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func TestAProfileShowsOnlyAnIDThatItKnows(t *testing.T) {
	for _, c := range []struct {
		options []string
		known   bool
	}{
		{[]string{"FORMAT", "none"}, true},
		{[]string{"FORMAT", "{key}-{code:8}{check}"}, true},
		{[]string{"FORMAT", "{yyyy}{mm}-{code:8}"}, true},
		{[]string{"FORMAT", "{yyyy}{mm}{dd}{hh}-{n:3}"}, true},
		{[]string{"FORMAT", "{fy}-{fyend}/{n}", "YEARSTART", "04-06"}, true},
		{[]string{"FORMAT", "{yyyy}{mm}-{n}", "RESET", "yearly"}, false},
		{[]string{"FORMAT", "{yyyy}-{n}", "RESET", "never"}, false},
		{[]string{"FORMAT", "{fy}/{yyyy}{mm}-{n}", "YEARSTART", "03-06"}, false},
	} {
		h := newHarness(t)
		h.setRule("k", c.options...)
		h.run(keyOp(op.KindRaise, "k", 0))
		if id := h.Profile([]byte("k"), 0).ID; id != "" {
			t.Errorf("%v: %q before the first ID", c.options, id)
		}
		want := h.run(keyOp(op.KindNext, "k", 0)).Text
		if !c.known {
			want = ""
		}
		h.now = h.now.Add(2 * year)
		h.run(incr("other"))
		if id := h.Profile([]byte("k"), 1).ID; id != want {
			t.Errorf("%v: got %q, want %q", c.options, id, want)
		}
	}
}

func TestWorkerLeasesLeaveOutEndedWindowsAndHaveABound(t *testing.T) {
	h := newHarness(t)
	h.run(pooled("g", "twitter", 1023, 0, 9))
	h.run(leaseOf("g", "a", time.Minute), leaseOf("g", "b", time.Minute), leaseOf("g", "c", time.Second))
	nowMs := h.now.Add(2 * time.Second).UnixMilli()
	untilMs := h.now.Add(time.Minute).UnixMilli()
	want := []WorkerLease{{"g", "a", 0, untilMs}, {"g", "b", 1, untilMs}}
	for _, limit := range []int{1, 2} {
		if got, more := h.WorkerLeases(nowMs, limit); !slices.Equal(got, want[:limit]) || more != (limit == 1) {
			t.Errorf("with a limit of %d: got %v, and more: %t", limit, got, more)
		}
	}
}
