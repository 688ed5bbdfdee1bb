package raftnode

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func forwardedFrame(call Call) []byte {
	s := &session{Call: call}
	(&link{out: newOutbox(), waiting: map[uint64]waiter{}}).send(s, fsm.Newest())
	return s.frame
}

func sampleBodies() [][]byte {
	call := forwardedCall{Call: Call{
		ID: fsm.RequestID{Session: 7, Seq: 9}, Token: "token",
		Ops:     []fsm.Op{{Kind: fsm.OpIncr, Key: []byte("k"), N: 1}, {Kind: fsm.OpNext, Flags: fsm.Once, Key: []byte("k"), Arg: []byte("id")}},
		Results: []fsm.Result{{Code: fsm.OK, N: 1}, {Code: fsm.Failed, Text: "ERR no"}},
	}}
	return [][]byte{
		forwardedFrame(call.Call)[len(peer.BeginFrame(nil)):], call.encodeReply(nil)[len(peer.BeginFrame(nil))+1:],
	}
}

// decodeFromPeer must not panic, and a request that it accepts must survive being sent on.
func decodeFromPeer(t *testing.T, body []byte) {
	frame := peer.EndFrame(append(peer.BeginFrame(nil), body...))
	_ = readReply(codec.NewReader(body), &Call{Results: make([]fsm.Result, 2)})
	var first, second forwardedCall
	if first.read(bytes.NewReader(frame)) != nil {
		return
	}
	sent := forwardedFrame(first.Call)
	if err := second.read(bytes.NewReader(sent)); err != nil || second.ID != first.ID || !bytes.Equal(forwardedFrame(second.Call), sent) {
		t.Fatalf("%x does not survive encoding: %v", body, err)
	}
}

func TestPeerDecodersSurviveMutations(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		for _, body := range sampleBodies() {
			body[random.IntN(len(body))] = byte(random.Uint32())
			decodeFromPeer(t, body)
			decodeFromPeer(t, body[:random.IntN(len(body))])
		}
	}
}

func FuzzPeerDecoders(f *testing.F) {
	for _, body := range sampleBodies() {
		f.Add(body)
	}
	f.Fuzz(decodeFromPeer)
}
