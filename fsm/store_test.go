package fsm

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/testing/rawop"
)

const (
	testSecret    = "2b7e151628aed2a6abf7158809cf4f3c"
	maxInfixRules = 1000
)

// A harness feeds a real store with entries, on a clock of its own.
type harness struct {
	*Store
	t     *testing.T
	path  string
	index uint64
	now   time.Time
}

// format1Harness has an empty store, which is in format 1 until it is given an activation or a snapshot.
func format1Harness(t *testing.T) *harness {
	h := &harness{t: t, path: filepath.Join(t.TempDir(), "counters.db"), now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	h.open()
	t.Cleanup(func() { _ = h.Close() })
	return h
}

// newHarness has a store in the newest format.
func newHarness(t *testing.T) *harness {
	h := format1Harness(t)
	h.commit(1, activation(dataformat.Newest()))
	return h
}

func (h *harness) open() {
	var err error
	if h.Store, err = Open(h.path, "node", func(err error) { panic(err) }); err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) reopen() {
	if err := h.Close(); err != nil {
		h.t.Fatal(err)
	}
	h.open()
}

func (h *harness) entry(requests ...op.Request) []byte {
	e := op.Entry{Header: op.Header{Kind: op.Renew, Term: 1}, Batch: op.Batch{NowMs: h.now.UnixMilli(), Requests: requests, Zones: map[string]int64{}}}
	e.Format = h.State().Format
	for _, name := range h.Zones() {
		if zone, err := serial.LoadZone(name); err == nil {
			e.Zones[name] = serial.Offset(zone, h.now.UnixMilli())
		}
	}
	return e.Encode()
}

func (h *harness) commit(term uint64, data []byte) *Outcome {
	h.t.Helper()
	h.index++
	outcome, err := h.Apply(h.index, term, data)
	if err != nil {
		h.t.Fatal(err)
	}
	return outcome
}

func activation(format dataformat.Version) []byte {
	return (&op.Entry{Header: op.Header{Kind: op.Activate, Term: 1}, Format: format}).Encode()
}

// run commits the operations as one entry, and returns the last result.
func (h *harness) run(ops ...op.Op) op.Result {
	h.t.Helper()
	return h.commit(1, h.entry(op.Request{Ops: ops})).Results[0][len(ops)-1]
}

func (h *harness) want(o op.Op, n int64) op.Result {
	h.t.Helper()
	res := h.run(o)
	if res.Code > op.OKLocal || res.Value() != n {
		h.t.Fatalf("op %d on %q: got %+v, want %d", o.Kind, o.Key, res, n)
	}
	return res
}

func (h *harness) refused(o op.Op, reason string) {
	h.t.Helper()
	if res := h.run(o); res.Code != op.Failed || !strings.Contains(res.Text, reason) {
		h.t.Fatalf("op %d on %q: got %+v, want an error with %q", o.Kind, o.Key, res, reason)
	}
}

func (h *harness) refusedAs(o op.Op, cause op.Cause) {
	h.t.Helper()
	if res := h.run(o); res.Cause() != cause || !strings.HasPrefix(res.Text, "REFUSED ") {
		h.t.Fatalf("op %d on %q: got %+v, want a refusal as %v", o.Kind, o.Key, res, cause)
	}
}

func (h *harness) deadlineOf(key string) int64 {
	h.t.Helper()
	return new(h.run(keyOp(op.KindGet, key, 0))).Reading().DeadlineMs
}

func (h *harness) missing(key string) {
	h.t.Helper()
	if res := h.run(keyOp(op.KindGet, key, 0)); res.Code != op.Missing {
		h.t.Fatalf("%s exists: %+v", key, res)
	}
}

func (h *harness) ruleOp(pattern string, options ...string) op.Op {
	h.t.Helper()
	var patch rule.Patch
	for i := 0; i < len(options); i += 2 {
		if err := patch.Set(options[i], options[i+1]); err != nil {
			h.t.Fatal(err)
		}
	}
	return op.Op{Kind: op.KindRuleSet, Key: []byte(pattern), Arg: patch.Encode()}
}

func (h *harness) setRule(pattern string, options ...string) {
	h.t.Helper()
	h.want(h.ruleOp(pattern, options...), 0)
}

func (h *harness) snapshot() []byte {
	h.t.Helper()
	snap := h.Snapshot()
	defer snap.Release()
	var out bytes.Buffer
	if err := snap.Encode(&out); err != nil {
		h.t.Fatal(err)
	}
	return out.Bytes()
}

// keyOp gives an operation a key and its first number.
func keyOp(kind op.Kind, key string, n int64) op.Op {
	return rawop.With(op.Op{Kind: kind, Key: []byte(key)}, rawop.Numbers{N: n})
}

func incr(key string) op.Op { return keyOp(op.KindIncr, key, 1) }

func expireIn(key string, d time.Duration) op.Op {
	return op.Op{Kind: op.KindExpire, Flags: op.Relative, Key: []byte(key)}.WithDeadline(d.Milliseconds())
}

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
		view.Scan("", "", func(key string, _ []byte) bool {
			if key != seedRow && !strings.HasPrefix(key, tombstoneTable) { // a fixed number of slots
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
