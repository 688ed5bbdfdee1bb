package fsm

import (
	"bytes"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/codec"
)

func entryIn(format Version, ops ...Op) []byte {
	return (&Entry{Header: Header{Kind: Renew, Term: 1}, Format: format, Batch: Batch{Requests: []Request{{Ops: ops}}}}).Encode()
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
	has := func(h *harness, want Version, when string) {
		t.Helper()
		if got := h.State().Format; got != want {
			t.Fatalf("%s: format %d, want %d", when, got, want)
		}
	}
	h.want(incr("k"), 1)
	h.stops(entryIn(Format2, incr("k")), "it has format 2, but format 1 is active")
	h.stops(activation(Format1), "malformed")
	h.commit(2, activation(Format2))
	has(h, Format1, "after an activation from another term")

	h.commit(1, activation(Format2))
	h.reopen()
	has(h, Format2, "after a restart")
	h.want(incr("k"), 2)
	replica := format1Harness(t)
	if _, err := replica.Restore(bytes.NewReader(h.snapshot())); err != nil {
		t.Fatal(err)
	}
	has(replica, Format2, "from a snapshot")
}

// The first byte of each is all that the first release looks at before it refuses.
func TestEntriesAndSnapshotsBeginWithTheActiveFormat(t *testing.T) {
	h := format1Harness(t)
	for format := Format1; format <= Newest(); format++ {
		if format > Format1 {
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
	h.commit(1, activation(Format2))
	strict := h.ruleOp("k", "CREATE", "strict")
	unknownOption := Op{Kind: OpRuleSet, Key: []byte("k"), Arg: defaultRule.append(codec.AppendUint(nil, 1<<60))}
	cut := Op{Kind: OpRuleSet, Key: []byte("k"), Arg: strict.Arg[:len(strict.Arg)-1]}

	results := h.commit(1, entryIn(Format1, strict, cut, unknownOption, op(OpSet, "k", 5))).Results[0]
	for i, want := range []Code{Failed, Failed, OK, OK} {
		if results[i].Code != want {
			t.Errorf("operation %d in format 1: got %+v, want code %d", i, results[i], want)
		}
	}
	for _, unreadable := range []Op{cut, unknownOption} {
		h.stops(entryIn(Format2, incr("k"), unreadable), "format 2 has no such operation")
	}
}

func TestStrictKeysComeOnlyFromARaise(t *testing.T) {
	h := format1Harness(t)
	h.commit(1, activation(Format2))
	h.rule("s:*", "CREATE", "strict")
	h.rule("s:k", "STEP", "5") // a copy of the rule around it
	h.reopen()
	setNX := Op{Kind: OpSet, Flags: IfMissing, Key: []byte("s:k")}
	for _, creating := range []Op{setNX, op(OpSet, "s:k", 7), incr("s:k"), op(OpIncr, "s:k", -1), op(OpNext, "s:k", 0), op(OpRange, "s:k", 5)} {
		h.refused(creating, "SEQ.RAISE s:k")
	}
	h.missing("s:k")
	h.run(op(OpRaise, "s:k", 40), setNX, op(OpSet, "s:k", 41))
	h.want(incr("s:k"), 42)

	h.rule("s:*", "CREATE", "explicit")
	h.run(op(OpSet, "s:other", 1))
	h.want(incr("s:other"), 2)
}

func TestARetryIsRememberedAsLongAsItsResults(t *testing.T) {
	h := format1Harness(t)
	h.run(incr("k"))
	id, sent := RequestID{1, 1}, h.Generation()
	h.commit(1, h.entry(Request{ID: id, Served: AppendResults(nil, []Result{{}}), Ops: []Op{incr("k")}}))
	for minutes := 0; h.Remembers(sent); minutes++ {
		if !h.Replay(id, make([]Result, 1)) || minutes > 10 {
			t.Fatalf("after %d minutes the store claims to remember, but it should not or does not", minutes)
		}
		h.now = h.now.Add(generationMs * 1e6)
		h.run(incr("other"))
	}
}
