package fsm

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

var shortOfDisk = op.Room{MaxGrownBytes: op.NoRoom}

// creating has every operation that can create a key.
func creating(name string) []op.Op {
	key := []byte(name)
	return []op.Op{
		op.Incr(key, 1), op.Incr(key, 0), op.Incr(key, -1), {Kind: op.KindNext, Key: key}, op.NextOnce(key, key), op.Range(key, 5, 5),
		op.Raise(key, 5), op.Set(key, 5), op.Set(key, 5).With(op.IfMissing), op.Set(key, 5).Comparing([]byte("1"), false),
		op.IncrWithin(key, 1, op.Bounds{Lower: math.MinInt64, Upper: math.MaxInt64}),
	}
}

// mset is MSET as the front end plans it.
func mset(keys ...string) (ops []op.Op) {
	for i, key := range keys {
		ops = append(ops, op.GuardSettable([]byte(key), 9).Covering(2*len(keys)-i-1))
	}
	for _, key := range keys {
		ops = append(ops, op.Set([]byte(key), 9))
	}
	return ops
}

// leavesNoTrace requires an operation to be refused, and to change no row but the State.
func (h *harness) leavesNoTrace(o op.Op, cause op.Cause) {
	h.t.Helper()
	before := h.tableOf("")
	h.refusedAs(o, cause)
	after := h.tableOf("")
	if after[stateRow] = before[stateRow]; !maps.Equal(before, after) {
		h.t.Fatalf("op %d on %q changed the rows %q", o.Kind, o.Key, changedKeys(before, after))
	}
}

func (h *harness) succeeds(ops ...op.Op) {
	h.t.Helper()
	for _, o := range ops {
		if res := h.run(o); res.Code != op.OK {
			h.t.Fatalf("op %d on %q: %+v", o.Kind, o.Key, res)
		}
	}
}

func TestWithoutRoomNothingIsAddedAndExistingKeysGoOn(t *testing.T) {
	h := ledgerHarness(t)
	token, longName := op.HashToken([]byte("secret")), strings.Repeat("h", 900)
	h.setRule("day", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.succeeds(incr("old"), incr("gone"), keyOp(op.KindNext, "day", 0), once("old", "first"), once("inv", "first"), op.TokenAdd(token, []byte("a*")),
		pooled("few", "twitter", 1023, 0, 999), pooled("many", "sonyflake", 65535, 0, 60000), leaseOf("many", "early", time.Second))

	h.room = shortOfDisk
	for _, o := range append(creating("new"),
		once("old", "second"), incr("inv"), once("inv", "second"), op.Raise([]byte("inv"), 9), op.Set([]byte("inv"), 9), voiding("1"),
		op.TokenAdd(token, []byte("b*")), op.TokenAdd(op.HashToken([]byte("other")), []byte("a*")), pooled("more", "js53", 0, 0, -1),
		leaseOf("many", "late", time.Second), leaseOf("few", longName, time.Second),
	) {
		h.leavesNoTrace(o, op.Full)
	}

	h.now = h.now.Add(24*time.Hour - time.Second)
	h.want(once("old", "first"), 2)
	h.want(once("inv", "first"), 1)
	h.want(keyOp(op.KindNext, "day", 0), 1)
	h.want(op.Raise([]byte("inv"), 1), 1)
	h.succeeds(incr("old"), op.Raise([]byte("old"), 50), op.Set([]byte("old"), 60), op.Range([]byte("old"), 5, 5),
		expireIn("gone", time.Hour), keyOp(op.KindDel, "gone", 0), op.Snowflake([]byte("twitter"), 1),
		leaseOf("many", "early", time.Second), leaseOf("few", "late", time.Second), h.ruleOp("day", "MAX", "500"), h.ruleOp("old", "PAUSED", "yes"),
		op.TokenAdd(token, []byte("a*")).WithTokenLimits(op.TokenLimits{}.WithMaxKeys(0)), op.TokenRevoke([]byte(token.ID())),
		h.ruleOp("inv", "LEDGER", "no"), incr("inv"), keyOp(op.KindDrop, "inv", 0))
}

func TestOneEntryStopsAtTheRoom(t *testing.T) {
	const room = 50_000
	for name, nth := range map[string]func(string) op.Op{
		"keys":    incr,
		"ledger":  func(string) op.Op { return incr("inv") },
		"ONCE":    func(s string) op.Op { return once("old", s) },
		"holders": func(s string) op.Op { return leaseOf("many", s, time.Second) },
		"tokens":  func(s string) op.Op { return op.TokenAdd(op.HashToken([]byte(s)), []byte(s)) },
	} {
		for _, length := range []int{8, 1000} {
			h := ledgerHarness(t)
			h.succeeds(incr("old"), incr("inv"), pooled("many", "sonyflake", 65535, 0, 60000))
			h.Flush()
			before := h.FileUsage().Used
			h.room.MaxGrownBytes = h.State().GrownBytes + room
			var ops []op.Op
			for i := range 1000 {
				ops = append(ops, nth(fmt.Sprintf("%0*d", length, i*7919%1000)))
			}
			if last := h.run(ops...); last.Code != op.Failed {
				t.Fatalf("%s of %d bytes: the last gave %+v", name, length, last)
			}
			estimated := h.FileUsage().Added
			h.Flush()
			if after, pending := h.FileUsage().Used, h.FileUsage().Added; after-before < room/4 || after-before > room*3/2 || estimated < room || pending != 0 {
				t.Errorf("%s of %d bytes: the file grew by %d for an estimate of %d, and %d are pending", name, length, after-before, estimated, pending)
			}
		}
	}
}

func TestMaxKeysStopsOnlyNewKeys(t *testing.T) {
	h := ledgerHarness(t)
	h.room.MaxKeys = 2
	h.succeeds(incr("old"), incr("inv"))
	for _, o := range creating("new") {
		h.leavesNoTrace(o, op.Full)
	}
	h.succeeds(incr("inv"), once("old", "request"), h.ruleOp("new*", "STEP", "5"), keyOp(op.KindDrop, "old", 0), incr("new"))
}

func TestMSETSetsAllOrNoneAtALimit(t *testing.T) {
	for name, limit := range map[string]func(*harness){
		"keys":  func(h *harness) { h.room.MaxKeys = 3 },
		"token": func(h *harness) { h.quota = quotaOf(2) },
		"disk":  func(h *harness) { h.room.MaxGrownBytes = h.State().GrownBytes*2 + 1 },
	} {
		h := newHarness(t)
		h.succeeds(incr("o"))
		limit(h)
		if res := h.run(mset("o", "a", "b", "c")...); res.Code != op.Failed || h.State().Keys != 1 {
			t.Fatalf("%s: got %+v, and %d keys", name, res, h.State().Keys)
		}
		h.want(keyOp(op.KindGet, "o", 0), 1)
		if res := h.run(append(mset("a", "b", "o"), incr("c"))...); res.Code != op.Failed || h.State().Keys != 3 {
			t.Fatalf("%s: the command after the MSET got %+v, with %d keys", name, res, h.State().Keys)
		}
		h.want(keyOp(op.KindGet, "o", 0), 9)
	}
}

func TestResultsWithoutRoomAreUnknownToARetry(t *testing.T) {
	h := newHarness(t)
	h.succeeds(incr("k"))
	retried := func(id op.RequestID, n int) op.Result {
		ops, results := make([]op.Op, n), make([]op.Result, n)
		for i := range ops {
			ops[i] = incr("k")
		}
		if res := h.commit(1, h.entry(op.Request{ID: id, Served: op.AppendResults(nil, results), Ops: ops})).Results[0][n-1]; res.Code != op.OK {
			t.Fatalf("the first attempt got %+v", res)
		}
		if !h.Replay(id, results) {
			t.Fatal("a retry would run again")
		}
		return results[n-1]
	}
	grown := h.State().GrownBytes
	if res := retried(op.RequestID{Session: 1, Seq: 1}, 1000); res.Value() != 1001 || h.State().GrownBytes < grown+3000 {
		t.Fatalf("with room: %+v, and the store grew from %d to %d", res, grown, h.State().GrownBytes)
	}
	h.room = shortOfDisk
	if small, same := retried(op.RequestID{Session: 2, Seq: 1}, 10), retried(op.RequestID{Session: 1, Seq: 2}, 900); small.Code != op.OK || same.Code != op.OK {
		t.Fatalf("results that need no room: %+v and %+v", small, same)
	}
	if res := retried(op.RequestID{Session: 3, Seq: 1}, 1000); !strings.HasPrefix(res.Text, "UNKNOWN ") || len(h.tableOf(sessionKey(3))[""]) > 20 {
		t.Fatalf("without room: %+v", res)
	}
}

// Members of two releases may word an error differently, and must still refuse the same operations.
func TestGrowthDoesNotDependOnWording(t *testing.T) {
	wording := overflow
	defer func() { overflow = wording }()
	grownWith := func(text string) (grown []int64) {
		overflow = refusal(op.Exhausted, "%s", text)
		h := newHarness(t)
		h.setRule("spent", "INCREMENT", "1000")
		h.succeeds(op.Set([]byte("spent"), math.MaxInt64-10))
		for seq, n := range []int{0, 200, 300} {
			ops := append(slices.Repeat([]op.Op{incr("k")}, n), incr("spent"))
			outcome := h.commit(1, h.entry(op.Request{ID: op.RequestID{Session: 1, Seq: uint64(seq + 1)}, Ops: ops}))
			if res := outcome.Results[0][n]; !strings.HasSuffix(res.Text, text) {
				t.Fatalf("the spent key gave %+v", res)
			}
			grown = append(grown, h.State().GrownBytes)
		}
		return grown
	}
	if terse, wordy := grownWith("spent"), grownWith(strings.Repeat("spent", 200)); !slices.Equal(terse, wordy) {
		t.Fatalf("the store grew to %d with one wording, and to %d with another", terse, wordy)
	}
}

func (h *harness) applyUncertain(requests ...op.Request) {
	h.t.Helper()
	h.index++
	if err := h.ApplyUncertain(h.index, 1, h.entry(requests...), nil); err != nil {
		h.t.Fatal(err)
	}
}

func TestAnUncertainEntryRefusesWhatTheLostClusterDid(t *testing.T) {
	h := newHarness(t)
	h.applyUncertain(op.Request{Ops: []op.Op{incr("k")}, Quota: quotaOf(0)},
		op.Request{Ops: []op.Op{op.Set([]byte("k"), 5_000_000_000).With(op.IfMissing), incr("k")}})
	h.want(incr("k"), 5_000_000_002)
}

func TestAnUncertainEntryHasThePlacesOfTheLedgersThatItSpares(t *testing.T) {
	for _, drop := range []op.Op{keyOp(op.KindDrop, "inv", 0), op.DropAll([]byte("inv*")).With(op.Forced)} {
		h := ledgerHarness(t)
		h.succeeds(incr("inv"), h.ruleOp("inv", "LEDGER", "no"))
		h.room.MaxKeys = 1
		h.applyUncertain(op.Request{Ops: []op.Op{drop, op.Set([]byte("k"), 5_000_000_000)}})
		h.want(incr("inv"), 2)
		h.want(incr("k"), 5_000_000_001)
	}
}

func TestFormat2HasNoLimits(t *testing.T) {
	h := memoryHarnessIn(t, dataformat.V2, FormatLimits)
	h.room, h.quota = op.Room{MaxKeys: 1, MaxGrownBytes: op.NoRoom}, quotaOf(0)
	h.succeeds(incr("a"), incr("b"))
	if rows := h.tableOf(creatorTable); len(rows) > 0 {
		t.Errorf("it counts creators: %q", rows)
	}
	for _, later := range []op.Op{op.DropAll([]byte("*")), op.TokenAdd("token", []byte("*")).WithTokenLimits(op.TokenLimits{}.WithMaxCount(5))} {
		h.stops(entryIn(dataformat.V2, later), "format 2 has no such operation")
	}
}
