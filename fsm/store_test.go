package fsm

import (
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func TestEntryFromAnotherTermDoesNothing(t *testing.T) {
	h := newHarness(t)
	h.want(incr("k"), 1)
	if outcome := h.commit(2, h.entry(op.Request{Ops: []op.Op{incr("k")}})); !outcome.WrongTerm || outcome.Results != nil {
		t.Fatalf("got %+v", outcome)
	}
	h.want(keyOp(op.KindGet, "k", 0), 1)
}

func TestReplayedEntriesApplyOnce(t *testing.T) {
	h := newHarness(t)
	h.want(incr(""), 1) // bbolt has no empty key, but Redis does
	h.reopen()
	h.index--
	h.commit(1, h.entry(op.Request{Ops: []op.Op{incr("")}}))
	h.want(incr(""), 2)
}

func TestRenewalsStayOutOfTheFile(t *testing.T) {
	h := newHarness(t)
	h.want(incr("k"), 1)
	written := h.index
	h.commit(1, h.entry())
	if h.reopen(); h.State().Applied != written {
		t.Fatalf("the file is at entry %d", h.State().Applied)
	}
}

func TestGiveBackNeedsTheLatestGrant(t *testing.T) {
	h := newHarness(t)
	giveBack := func(lease op.Result, value int64) op.Op {
		return op.GiveBack([]byte("k"), value, 0, lease.Grant().Index)
	}
	h.run(incr("k"), incr("k"))
	first := h.want(keyOp(op.KindLease, "k", 32), 32)
	h.want(op.Extend([]byte("k"), 10, first.Grant().Index), 10)
	h.want(keyOp(op.KindGet, "k", 0), 44)
	h.run(giveBack(first, 5))
	h.want(incr("k"), 6)

	// Neither a repeat nor a give-back that another change has overtaken may lower it.
	h.run(giveBack(first, 5))
	second := h.want(keyOp(op.KindLease, "k", 32), 32)
	h.want(incr("k"), 39)
	h.run(giveBack(second, 7))
	h.want(keyOp(op.KindLease, "k", 32), 32)
	h.run(giveBack(second, 7), op.Extend([]byte("k"), 10, second.Grant().Index))
	h.want(incr("k"), 72)
}

func TestLeaseStopsAtMax(t *testing.T) {
	h := newHarness(t)
	h.setRule("k", "MAX", "10", "INCREMENT", "3")
	h.run(keyOp(op.KindSet, "k", 0), incr("k"))
	h.want(keyOp(op.KindLease, "k", 32), 2)
	h.want(keyOp(op.KindGet, "k", 0), 9)
	h.refused(incr("k"), "MAX")
}

func TestRetryGetsTheSameResults(t *testing.T) {
	h := newHarness(t)
	id, served := op.RequestID{Session: 1 << 63, Seq: 7}, []op.Result{op.Number(41), {}, op.Number(42)}
	h.commit(1, h.entry(op.Request{ID: id, Served: op.AppendResults(nil, served), Ops: []op.Op{incr("k")}}))
	h.reopen()
	got := make([]op.Result, 3)
	if !h.Replay(id, got) || got[0].Value() != 41 || got[1].Value() != 1 || got[2].Value() != 42 {
		t.Fatalf("got %+v", got)
	}
	if h.Replay(op.RequestID{Session: id.Session, Seq: 8}, got) {
		t.Fatal("a new request was taken for a retry")
	}

	h.now = h.now.Add(24 * time.Hour)
	if h.run(incr("k")); !h.Replay(id, got) {
		t.Fatal("one step of the clock dropped the results")
	}
	for range keptGenerations + 1 {
		h.now = h.now.Add(time.Minute)
		h.run(incr("k"))
	}
	if h.Replay(id, got) {
		t.Fatal("the results are kept for ever")
	}
}

func TestTimeNeverMovesBack(t *testing.T) {
	h := newHarness(t)
	h.run(incr("k"), expireIn("k", time.Minute))
	h.now = h.now.Add(time.Minute)
	if _, ok := h.Read(new(keyOp(op.KindGet, "k", 0)), h.now.UnixMilli()); ok {
		t.Fatal("an expiry was seen outside the log")
	}
	h.run(incr("other"))
	h.now = h.now.Add(-time.Hour)
	h.missing("k")
}

func TestExpiredKeysLeaveNothingBehind(t *testing.T) {
	h := newHarness(t)
	churn := func(prefix string) int {
		var ops []op.Op
		for i := range 3 * FormatLimits.SweepRows {
			key := prefix + strings.Repeat("x", i%7) + time.Duration(i).String()
			ops = append(ops, incr(key), expireIn(key, time.Hour), expireIn(key, time.Second),
				op.Op{Kind: op.KindNext, Flags: op.Once, Key: []byte("once"), Arg: []byte(key)})
		}
		h.run(ops...)
		h.now = h.now.Add(25 * time.Hour)
		for h.SweepDue(h.now.UnixMilli()) {
			h.run(op.Op{Kind: op.KindSweep})
		}
		rows, view := 0, h.rows.Freeze()
		defer view.Release()
		view.Scan("", "", func(key, _ []byte) bool {
			if string(key) != seedRow && !strings.HasPrefix(string(key), tombstoneTable) { // a fixed number of slots
				rows++
			}
			return true
		})
		return rows
	}
	if a, b, state := churn("a"), churn("b"), h.State(); a != 3 || b != 3 || state.Keys != 1 || state.onceRecords != 0 {
		t.Fatalf("%d and then %d rows remain; state %+v", a, b, state)
	}
}

func TestWatchSeesCreationAndDeletion(t *testing.T) {
	h := newHarness(t)
	guarded := func(version int64) op.Code {
		return h.run(op.GuardUnchanged([]byte("k"), version).Covering(1), incr("other")).Code
	}
	version := new(h.run(keyOp(op.KindWatch, "k", 0))).Version()
	if guarded(version) != op.OK {
		t.Fatal("aborted without a change")
	}
	if h.run(incr("k"), keyOp(op.KindDel, "k", 0)); guarded(version) != op.Aborted {
		t.Fatal("the change went unnoticed")
	}
	h.want(keyOp(op.KindGet, "other", 0), 1)
}

func TestRepeatedOperationsTakeOneByteEach(t *testing.T) {
	h := newHarness(t)
	once, thrice := h.entry(op.Request{Ops: []op.Op{incr("k")}}), h.entry(op.Request{Ops: []op.Op{incr("k"), incr("k"), incr("k")}})
	if len(thrice) != len(once)+2 {
		t.Errorf("entries of %d and %d bytes", len(once), len(thrice))
	}
	if res := h.run(incr("k"), incr("k"), keyOp(op.KindIncr, "k", 10), keyOp(op.KindIncr, "k", 10), keyOp(op.KindIncr, "j", 10), incr("k")); res.Value() != 23 {
		t.Errorf("got %+v", res)
	}
}
