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
	// room is that of every entry, and quota that of run's requests.
	room  op.Room
	quota op.Quota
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
	e.Format, e.Room = h.State().Format, h.room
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
	return h.commit(1, h.entry(op.Request{Ops: ops, Quota: h.quota})).Results[0][len(ops)-1]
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
