package forward

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// maxFrameBytes bounds a request or a reply, and what an outbox has queued.
	maxFrameBytes   = 256 << 20
	readBufferBytes = 64 << 10
	// keptBufferBytes is the largest buffer that is kept for reuse.
	keptBufferBytes = 256 << 10
)

// pingSeq marks a ping. A session numbers its calls from 1.
const pingSeq = 0

// The first byte of a reply, after its session.
const (
	replyDone byte = iota
	replyNoLeader
	replyUnknown
)

// encodeRequest makes a frame in buf.
func encodeRequest(buf []byte, call *pipeline.Call) []byte {
	b := codec.AppendUint(codec.AppendUint(peer.BeginFrame(buf), call.ID.Session), call.ID.Seq)
	b = codec.AppendText(codec.AppendBool(b, call.Retry), string(call.Token))
	b = op.AppendOps(b, call.Ops)
	if call.Retry {
		b = codec.AppendInt(b, call.Generation)
	}
	return peer.EndFrame(b)
}

// decodeRequest reads a frame's content into a call. The call's operations then point into content.
func decodeRequest(content []byte, call *pipeline.Call) error {
	r := codec.NewReader(content)
	call.ID = op.RequestID{Session: r.Uint(), Seq: r.Uint()}
	call.Retry, call.Token, call.Delay = r.Bool(), op.TokenHash(r.Bytes()), 0
	call.Ops = op.ReadOps(r, call.Ops[:0])
	call.Generation = math.MinInt64 // without a generation, the first attempt's results count as forgotten
	if call.Retry && r.More() {
		call.Generation = r.Int()
	}
	call.Results = slices.Grow(call.Results[:0], len(call.Ops))[:len(call.Ops)]
	return r.Err()
}

// encodeReply makes a frame in buf, for a call that has finished with err.
func encodeReply(buf []byte, call *pipeline.Call, err error) []byte {
	b := codec.AppendUint(peer.BeginFrame(buf), call.ID.Session)
	switch {
	case err == nil:
		b = op.AppendResults(codec.AppendInt(append(b, replyDone), int64(call.Delay)), call.Results)
	case errors.Is(err, pipeline.ErrNoLeader):
		b = append(b, replyNoLeader)
	default:
		b = append(b, replyUnknown)
	}
	return peer.EndFrame(b)
}

// decodeReply reads the rest of a reply, after the session, into a call, and returns the error to finish the call with.
func decodeReply(r *codec.Reader, call *pipeline.Call) error {
	switch r.Byte() {
	case replyNoLeader:
		return pipeline.ErrNoLeader
	case replyDone:
		call.Delay = time.Duration(r.Int())
		op.ReadResults(r, call.Results)
		if r.Err() == nil {
			return nil
		}
	}
	return pipeline.ErrUnknown
}
