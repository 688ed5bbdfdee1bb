package fsm

import (
	"bytes"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

func entryIn(format dataformat.Version, ops ...op.Op) []byte {
	return (&op.Entry{Header: op.Header{Kind: op.Renew, Term: 1}, Format: format, Batch: op.Batch{Requests: []op.Request{{Ops: ops}}}}).Encode()
}

// stops requires an entry to be refused, and to leave no trace.
func (h *harness) stops(data []byte, reason string) {
	h.t.Helper()
	before := h.snapshot()
	if _, err := h.Apply(h.index+1, 1, data); err == nil || !strings.Contains(err.Error(), reason) {
		h.t.Fatalf("got %v, want an error with %q", err, reason)
	}
	if !bytes.Equal(h.snapshot(), before) {
		h.t.Fatal("the store changed")
	}
}

func TestOnlyAnActivationInItsOwnTermRaisesTheFormat(t *testing.T) {
	h := format1Harness(t)
	has := func(h *harness, want dataformat.Version, when string) {
		t.Helper()
		if got := h.State().Format; got != want {
			t.Fatalf("%s: format %d, want %d", when, got, want)
		}
	}
	h.want(incr("k"), 1)
	h.stops(entryIn(dataformat.V2, incr("k")), "it has format 2, but format 1 is active")
	h.stops(activation(dataformat.V1), "malformed")
	h.commit(2, activation(dataformat.V2))
	has(h, dataformat.V1, "after an activation from another term")

	h.commit(1, activation(dataformat.V2))
	h.reopen()
	has(h, dataformat.V2, "after a restart")
	h.want(incr("k"), 2)
	replica := format1Harness(t)
	if _, err := replica.Restore(bytes.NewReader(h.snapshot())); err != nil {
		t.Fatal(err)
	}
	has(replica, dataformat.V2, "from a snapshot")
}

// The first byte of each is all that the release of data format 1 looks at before it refuses.
func TestEntriesAndSnapshotsBeginWithTheActiveFormat(t *testing.T) {
	h := format1Harness(t)
	for format := dataformat.V1; format <= dataformat.Newest(); format++ {
		if format > dataformat.V1 {
			h.commit(1, activation(format))
		}
		const lengthBytes = 4
		if entry, state := h.entry()[0], h.snapshot()[len(snapshotMagic)+lengthBytes]; entry != byte(format) || state != byte(format) {
			t.Errorf("format %d writes entries in %d and snapshots in %d", format, entry, state)
		}
	}
}

func TestAnEntryIsAppliedByItsOwnFormat(t *testing.T) {
	h := format1Harness(t)
	h.commit(1, activation(dataformat.V2))
	strict := h.ruleOp("k", "CREATE", "strict")
	unknownOption := op.Op{Kind: op.KindRuleSet, Key: []byte("k"), Arg: rule.Default.Append(codec.AppendUint(nil, 1<<60))}
	cut := op.Op{Kind: op.KindRuleSet, Key: []byte("k"), Arg: strict.Arg[:len(strict.Arg)-1]}

	results := h.commit(1, entryIn(dataformat.V1, strict, cut, unknownOption, keyOp(op.KindSet, "k", 5))).Results[0]
	for i, want := range []op.Code{op.Failed, op.Failed, op.OK, op.OK} {
		if results[i].Code != want {
			t.Errorf("operation %d in format 1: got %+v, want code %d", i, results[i], want)
		}
	}
	for _, unreadable := range []op.Op{cut, unknownOption} {
		h.stops(entryIn(dataformat.V2, incr("k"), unreadable), "format 2 has no such operation")
	}
}

func TestAnEntryOfFormat1HasNoLaterArguments(t *testing.T) {
	h := format1Harness(t)
	token := op.TokenAdd(op.HashToken([]byte("secret")), []byte("k*"))
	generator := op.GeneratorSet([]byte("app"), snowflake.Presets()["twitter"])
	for _, later := range []op.Op{
		h.ruleOp("k*").With(op.Cascade),
		token.With(op.Infix),
		token.WithTokenSettings([]byte("name"), 0),
		token.WithTokenSettings(nil, op.AccessWrite),
		generator.WithPool(op.Pool{First: 0, Count: 2}),
		{Kind: op.KindClock},
	} {
		h.stops(entryIn(dataformat.V1, later), "format 1 has no such operation")
	}
	for _, known := range []op.Op{h.ruleOp("k*"), token, generator, incr("k").With(op.Infix)} {
		if res := h.run(known); res.Code != op.OK {
			t.Errorf("operation %d: %+v", known.Kind, res)
		}
	}
}

func TestStrictKeysComeOnlyFromARaise(t *testing.T) {
	h := format1Harness(t)
	h.commit(1, activation(dataformat.V2))
	h.setRule("s:*", "CREATE", "strict")
	h.setRule("s:k", "STEP", "5") // a copy of the rule around it
	h.reopen()
	setNX := op.Op{Kind: op.KindSet, Flags: op.IfMissing, Key: []byte("s:k")}
	for _, creating := range []op.Op{setNX, keyOp(op.KindSet, "s:k", 7), incr("s:k"), keyOp(op.KindIncr, "s:k", -1), keyOp(op.KindNext, "s:k", 0), keyOp(op.KindRange, "s:k", 5)} {
		h.refused(creating, "SEQ.RAISE s:k")
	}
	h.missing("s:k")
	h.run(keyOp(op.KindRaise, "s:k", 40), setNX, keyOp(op.KindSet, "s:k", 41))
	h.want(incr("s:k"), 42)

	h.setRule("s:*", "CREATE", "explicit")
	h.run(keyOp(op.KindSet, "s:other", 1))
	h.want(incr("s:other"), 2)
}

func TestARetryIsRememberedAsLongAsItsResults(t *testing.T) {
	h := format1Harness(t)
	h.run(incr("k"))
	id, sent := op.RequestID{Session: 1, Seq: 1}, h.Generation()
	h.commit(1, h.entry(op.Request{ID: id, Served: op.AppendResults(nil, []op.Result{{}}), Ops: []op.Op{incr("k")}}))
	for minutes := 0; h.Remembers(sent); minutes++ {
		if !h.Replay(id, make([]op.Result, 1)) || minutes > 10 {
			t.Fatalf("after %d minutes the store claims to remember, but it should not or does not", minutes)
		}
		h.now = h.now.Add(generationMs * 1e6)
		h.run(incr("other"))
	}
}
