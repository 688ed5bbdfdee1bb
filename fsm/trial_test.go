package fsm

import (
	"bytes"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func (h *harness) try(ops ...op.Op) *op.Effects {
	trial := h.Try(h.now.UnixMilli(), op.Room{})
	defer trial.Release()
	effects := new(op.Effects)
	effects.Add(ops, trial.Run(ops, nil))
	return effects
}

func TestATrialChangesNothingAndItsEffectsGiveItsReply(t *testing.T) {
	h := newHarness(t)
	h.setRule("k", "TALLY", "yes")
	h.want(incr("k"), 1)
	h.Flush()
	before := h.snapshot()
	effects := h.try(incr("k"), keyOp(op.KindDel, "k", 0), keyOp(op.KindIncr, "k", 7), op.Snowflake([]byte(op.DefaultGenerator), 3))
	if g, _ := h.Generator([]byte(op.DefaultGenerator)); g.Issued || !bytes.Equal(h.snapshot(), before) {
		t.Fatal("the trial has changed the store")
	}
	if res := h.run(effects.Op("reply")); res.ScriptReply() != (op.ScriptReply{Reply: "reply", Counters: 8, Snowflakes: 3}) {
		t.Fatalf("got %+v", res)
	}
	h.want(keyOp(op.KindGet, "k", 0), 7)
}

func TestATrialKeepsNoKeyOfItsCaller(t *testing.T) {
	h := newHarness(t)
	trial := h.Try(h.now.UnixMilli(), op.Room{})
	defer trial.Release()
	ops := []op.Op{incr("a")}
	trial.Run(ops, nil)
	copy(ops[0].Key, "b")
	if res := trial.Run(ops, nil)[0]; res.Code != op.OK || res.Value() != 1 {
		t.Fatalf("a new key gave %+v", res)
	}
}

func TestAReplyThatWasNotForeseenIsWithheld(t *testing.T) {
	h := newHarness(t)
	effects := h.try(incr("k"))
	if res := h.run(incr("k"), effects.Op("1")); res.Code != op.Failed || !strings.HasPrefix(res.Text, "UNKNOWN") {
		t.Fatalf("ID 1 was given again: %+v", res)
	}
}

func TestEffectsHoldOnlyOperationsOnOneKey(t *testing.T) {
	for _, inner := range []op.Op{{Kind: op.KindFlush}, new(op.Effects).Op(""), op.Lease(nil, 1, 0)} {
		var effects op.Effects
		effects.Add([]op.Op{inner}, make([]op.Result, 1))
		if _, err := Needs(new(effects.Op(""))); err == nil {
			t.Errorf("operation %d may enter the log", inner.Kind)
		}
	}
}
