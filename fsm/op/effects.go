package op

import (
	"github.com/incrd/incrd/internal/codec"
)

// Effects are what a script has done. No replica runs a script: the leader does,
// against a Trial, and the log gets the operations and the reply.
type Effects struct {
	ops     []Op
	results []Result
	issued  ScriptReply
}

// Count notes the IDs of operations that need no log.
func (e *Effects) Count(ops []Op, results []Result) {
	for i := range ops {
		counters, snowflakes := ops[i].Issued(&results[i])
		e.issued.Counters += counters
		e.issued.Snowflakes += snowflakes
	}
}

// Add notes operations that the log must get, and what a Trial has answered.
func (e *Effects) Add(ops []Op, results []Result) {
	e.Count(ops, results)
	for i := range ops {
		e.ops = append(e.ops, ops[i].Clone())
	}
	e.results = append(e.results, results...)
}

// Len is the number of operations for the log.
func (e *Effects) Len() int { return len(e.ops) }

// Result is that of the KindScript, given its reply.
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

// Op takes the place of the KindScript in the log, and has its result.
func (e *Effects) Op(reply string) Op {
	arg := AppendResults(AppendOps(nil, e.ops), []Result{e.Result(reply)})
	return Op{Kind: KindEffects, Arg: arg, n: int64(sumResults(e.ops, e.results))}
}

// sumResults leaves out the texts that show the store's versions, which differ in a Trial.
// It also leaves out why an operation has failed, which may differ between releases.
func sumResults(ops []Op, results []Result) (sum uint32) {
	var b []byte
	for i, res := range results {
		if ops[i].Kind != KindNext || res.Code >= Failed {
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

// ScriptEffects reads a KindEffects: the script's operations, and the result that the leader has foreseen for it.
func (o *Op) ScriptEffects() (ops []Op, foreseen Result, err error) {
	r, results := codec.NewReader(o.Arg), make([]Result, 1)
	ops = ReadOps(r, nil)
	ReadResults(r, results)
	return ops, results[0], r.Err()
}

// Foresaw reports whether the operations of a KindEffects have had the results that they had in the leader's trial.
func (o *Op) Foresaw(ops []Op, results []Result) bool {
	return int64(sumResults(ops, results)) == o.n
}
