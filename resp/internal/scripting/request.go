package scripting

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// ErrNoScript is Redis's answer to an unknown SHA-1.
const ErrNoScript = op.Error("NOSCRIPT No matching script. Please use EVAL.")

// An Action is what a Request asks of the leader. The numbers are sent between members, so they must not change.
type Action uint8

// The actions stand for EVAL, EVALSHA, SCRIPT LOAD, SCRIPT EXISTS and SCRIPT FLUSH.
const (
	EvalSource Action = iota + 1
	EvalKnown
	Load
	Find
	Forget
)

// A Request is the argument of an op.KindScript operation. No other package decodes the argument.
type Request struct {
	Action Action
	RESP3  bool
	Source []byte
	// Words has the script's KEYS followed by its ARGV, and Keys is the number of KEYS.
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

// read decodes an operation's request, reusing the storage of Words. Source and Words point into the operation.
func (r *Request) read(o *op.Op) {
	in := codec.NewReader(o.Arg)
	r.Action, r.RESP3, r.Source = Action(in.Byte()), in.Bool(), in.Bytes()
	keys := in.Uint()
	for r.Words = r.Words[:0]; in.More(); {
		r.Words = append(r.Words, in.Bytes())
	}
	r.Keys = int(min(keys, uint64(len(r.Words))))
}

// LowerSHA returns a SHA-1 in lower case, or nil if the text has the wrong length.
func LowerSHA(text []byte) []byte {
	switch {
	case len(text) != len(digest{}):
		return nil
	case bytes.ContainsAny(text, "ABCDEF"):
		return bytes.ToLower(text)
	default:
		return text
	}
}
