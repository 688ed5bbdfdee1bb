package fsm

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestPastEndKnowsEachWayToRunOut(t *testing.T) {
	h := newHarness(t)
	h.setRule("capped", "MAX", "5")
	h.setRule("coded", "FORMAT", "{code:6}")
	h.setRule("paused", "PAUSED", "yes")
	for key, value := range map[string]int64{"capped": 5, "coded": 999_999, "full": 1<<63 - 1, "paused": 1, "fine": 1} {
		h.run(keyOp(op.KindRaise, key, value))
		if res := h.run(incr(key)); res.PastEnd() != (value > 1) {
			t.Errorf("%s: %+v", key, res)
		}
	}
}
