package fsm

import (
	"bytes"
	"strings"
	"testing"
)

func (h *harness) try(ops ...Op) *Effects {
	trial := h.Try(h.now.UnixMilli())
	defer trial.Release()
	effects := new(Effects)
	effects.Add(ops, trial.Run(ops, nil))
	return effects
}

func TestATrialChangesNothingAndItsEffectsGiveItsReply(t *testing.T) {
	h := newHarness(t)
	h.rule("k", "TALLY", "yes")
	h.want(incr("k"), 1)
	h.Flush()
	before := h.snapshot()
	effects := h.try(incr("k"), op(OpDel, "k", 0), op(OpIncr, "k", 7), SnowflakeOp([]byte(DefaultGenerator), 3))
	if g, _ := h.Generator([]byte(DefaultGenerator)); g.Issued || !bytes.Equal(h.snapshot(), before) {
		t.Fatal("the trial has changed the store")
	}
	if res := h.run(effects.Op("reply")); res.ScriptReply() != (ScriptReply{Reply: "reply", Counters: 8, Snowflakes: 3}) {
		t.Fatalf("got %+v", res)
	}
	h.want(op(OpGet, "k", 0), 7)
}

func TestATrialKeepsNoKeyOfItsCaller(t *testing.T) {
	h := newHarness(t)
	trial := h.Try(h.now.UnixMilli())
	defer trial.Release()
	ops := []Op{incr("a")}
	trial.Run(ops, nil)
	copy(ops[0].Key, "b")
	if res := trial.Run(ops, nil)[0]; res.Code != OK || res.N != 1 {
		t.Fatalf("a new key gave %+v", res)
	}
}

func TestAReplyThatWasNotForeseenIsWithheld(t *testing.T) {
	h := newHarness(t)
	effects := h.try(incr("k"))
	if res := h.run(incr("k"), effects.Op("1")); res.Code != Failed || !strings.HasPrefix(res.Text, "UNKNOWN") {
		t.Fatalf("ID 1 was given again: %+v", res)
	}
}

func TestEffectsHoldOnlyOperationsOnOneKey(t *testing.T) {
	for _, inner := range []Op{{Kind: OpFlush}, new(Effects).Op(""), LeaseOp(nil, 1, 0)} {
		var effects Effects
		effects.Add([]Op{inner}, make([]Result, 1))
		if _, err := new(effects.Op("")).Needs(); err == nil {
			t.Errorf("operation %d may enter the log", inner.Kind)
		}
	}
}
