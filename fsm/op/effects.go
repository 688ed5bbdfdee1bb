package op

import (
	"github.com/incrd/incrd/internal/codec"
)

// Effects collect what a script has done. Only the leader runs a script, against an fsm.Trial. The log gets the
// script's operations and reply, so replicas run no Lua.
type Effects struct {
	ops     []Op
	results []Result
	issued  ScriptReply
}

// Count adds up the issued IDs of operations that need not enter the log.
func (e *Effects) Count(ops []Op, results []Result) {
	for i := range ops {
		counters, snowflakes := ops[i].Issued(&results[i])
		e.issued.Counters += counters
		e.issued.Snowflakes += snowflakes
	}
}

// Add records operations that must enter the log, with their results in the trial.
func (e *Effects) Add(ops []Op, results []Result) {
	e.Count(ops, results)
	for i := range ops {
		e.ops = append(e.ops, ops[i].Clone())
	}
	e.results = append(e.results, results...)
}

// Len is the number of operations for the log.
func (e *Effects) Len() int { return len(e.ops) }

// Result makes the result of the KindScript from the script's reply.
func (e *Effects) Result(reply string) Result {
	var ops []Op
	var results []Result
	for i, res := range e.results {
		if o := e.ops[i]; res.Code == OKLocal || o.Has(Once) || res.Code == OK && res.Epoch(o.Kind) > 0 {
			ops, results = append(ops, o), append(results, res)
		}
	}
	v := e.issued
	v.Reply = reply
	if ops != nil {
		v.forNodes = string(AppendResults(AppendOps(nil, ops), results))
	}
	return v.result()
}

// Op makes the KindEffects that replaces the KindScript in the log, and gives the same result.
func (e *Effects) Op(reply string) Op {
	arg := AppendResults(AppendOps(nil, e.ops), []Result{e.Result(reply)})
	return Op{Kind: KindEffects, Arg: arg, n: int64(sumResults(e.ops, e.results))}
}

// sumResults is a checksum of what a script could see. It leaves out texts that contain the store's versions, which
// differ in a trial, and the reasons for failures, which may differ between releases.
func sumResults(ops []Op, results []Result) (sum uint32) {
	var b []byte
	for i, res := range results {
		if !ops[i].Kind.Formats() || res.Code >= Failed {
			res.Text = ""
		}
		if res.Code >= Failed {
			res = res.causedBy(noCause)
		}
		b = AppendResults(b[:0], []Result{res})
		sum = codec.Sum(sum, b)
	}
	return sum
}

// ScriptEffects reads a KindEffects: the script's operations, and the script's result in the leader's trial.
func (o *Op) ScriptEffects() (ops []Op, foreseen Result, err error) {
	r, results := codec.NewReader(o.Arg), make([]Result, 1)
	ops = ReadOps(r, nil)
	ReadResults(r, results)
	return ops, results[0], r.Err()
}

// Foresaw reports whether the operations of a KindEffects gave the same results as in the leader's trial.
func (o *Op) Foresaw(ops []Op, results []Result) bool {
	return int64(sumResults(ops, results)) == o.n
}
