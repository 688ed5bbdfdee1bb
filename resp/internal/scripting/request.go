package scripting

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// ErrNoScript is Redis's answer to an unknown SHA-1.
const ErrNoScript = op.Error("NOSCRIPT No matching script. Please use EVAL.")

// A Action is what the leader is asked to do. The numbers pass between members.
type Action uint8

// The actions.
const (
	EvalSource Action = iota + 1
	EvalKnown
	Load
	Find
	Forget
)

// A Request is the part of an op.KindScript that only this package reads.
type Request struct {
	Action Action
	RESP3  bool
	Source []byte
	// Words has the keys, and then the arguments.
	Words [][]byte
	Keys  int
}

// Op returns the operation that takes the request to the leader.
func (r *Request) Op(sha []byte) op.Op {
	size := 16 + len(r.Source)
	for _, word := range r.Words {
		size += len(word) + 1
	}
	b := make([]byte, 0, size)
	b = codec.AppendText(codec.AppendBool(append(b, byte(r.Action)), r.RESP3), r.Source)
	b = codec.AppendUint(b, uint64(r.Keys))
	for _, word := range r.Words {
		b = codec.AppendText(b, word)
	}
	return op.Script(sha, b)
}

// read reuses the request's words, which then point into the operation.
func (r *Request) read(o *op.Op) {
	in := codec.NewReader(o.Arg)
	r.Action, r.RESP3, r.Source = Action(in.Byte()), in.Bool(), in.Bytes()
	keys := in.Uint()
	for r.Words = r.Words[:0]; in.More(); {
		r.Words = append(r.Words, in.Bytes())
	}
	r.Keys = int(min(keys, uint64(len(r.Words))))
}

// LowerSHA returns nil for a text that names no script.
func LowerSHA(text []byte) []byte {
	switch {
	case len(text) != len(scriptName{}):
		return nil
	case bytes.ContainsAny(text, "ABCDEF"):
		return bytes.ToLower(text)
	default:
		return text
	}
}
