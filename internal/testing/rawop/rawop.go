// Package rawop reads and writes the fields that operations and results have in the log, by way of
// their encoding. It is for tests that make operations which no constructor would, or hash results.
package rawop

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// longForm is the bit of an encoding's first byte which says that all fields follow.
const longForm = 0x80

// Numbers are the three of an operation or a result.
type Numbers struct{ N, M, K int64 }

// With returns an operation with other numbers.
func With(o op.Op, to Numbers) op.Op {
	b := codec.AppendUint(append(codec.AppendUint(nil, 1), byte(op.KindIncr)|longForm), 0)
	b = codec.AppendText(codec.AppendInt(codec.AppendInt(b, to.M), to.K), "")
	b = codec.AppendInt(codec.AppendText(b, ""), to.N)
	next := op.ReadOps(codec.NewReader(b), nil)[0]
	next.Kind, next.Database, next.Flags, next.Key, next.Arg = o.Kind, o.Database, o.Flags, o.Key, o.Arg
	return next
}

// Of returns the numbers of a result.
func Of(res op.Result) (numbers Numbers) {
	res.Text = "forces the long form"
	r := codec.NewReader(op.AppendResults(nil, []op.Result{res}))
	_, _, numbers.K, _, numbers.N, numbers.M = r.Len(), r.Byte(), r.Int(), r.Text(), r.Int(), r.Int()
	return numbers
}
