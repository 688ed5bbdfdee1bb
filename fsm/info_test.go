package fsm

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestAProfileFormatsAValueOnlyIfItKnowsTheDate(t *testing.T) {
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
		if id := h.Profile([]byte("k"), 0).Formatted; id != "" {
			t.Errorf("%v: %q before the first ID", c.options, id)
		}
		want := h.run(keyOp(op.KindNext, "k", 0)).Text
		if !c.known {
			want = ""
		}
		h.now = h.now.Add(2 * year)
		h.run(incr("other"))
		if id := h.Profile([]byte("k"), 1).Formatted; id != want {
			t.Errorf("%v: got %q, want %q", c.options, id, want)
		}
	}
}
