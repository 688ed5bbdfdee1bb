package forward

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func content(frame []byte) []byte { return frame[len(peer.BeginFrame(nil)):] }

func sampleCall() *pipeline.Call {
	return &pipeline.Call{
		ID: op.RequestID{Session: 7, Seq: 9}, Token: "token",
		Ops:     []op.Op{op.Incr([]byte("k"), 1), op.NextOnce([]byte("k"), []byte("id"))},
		Results: []op.Result{op.ChangedResult(true), {Code: op.Failed, Text: "ERR no"}},
	}
}

func sampleBodies() [][]byte {
	const sessionBytes = 1
	call := sampleCall()
	return [][]byte{content(encodeRequest(nil, call)), content(encodeReply(nil, call, nil))[sessionBytes:]}
}

// decodeFromPeer must not panic, and a request that it accepts must survive being sent on.
func decodeFromPeer(t *testing.T, body []byte) {
	_ = decodeReply(codec.NewReader(body), &pipeline.Call{Results: make([]op.Result, 2)})
	var first, second inboundCall
	if first.read(bytes.NewReader(peer.EndFrame(append(peer.BeginFrame(nil), body...)))) != nil {
		return
	}
	sent := encodeRequest(nil, &first.Call)
	err := second.read(bytes.NewReader(sent))
	if err != nil || second.ID != first.ID || !bytes.Equal(encodeRequest(nil, &second.Call), sent) {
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

func TestARetryCarriesItsGeneration(t *testing.T) {
	sent := sampleCall()
	sent.Retry, sent.Generation = true, 42
	frame := content(encodeRequest(nil, sent))
	// The release of format 2 leaves the generation out until it has applied the activation of that format.
	for size, want := range map[int]int64{len(frame): 42, len(frame) - 1: math.MinInt64} {
		var got pipeline.Call
		if err := decodeRequest(frame[:size], &got); err != nil || got.Generation != want {
			t.Errorf("%d bytes: generation %d (error: %v)", size, got.Generation, err)
		}
	}
}
