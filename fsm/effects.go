package fsm

import (
	"bytes"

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
	for _, op := range ops {
		op.Key, op.Arg = bytes.Clone(op.Key), bytes.Clone(op.Arg)
		e.ops = append(e.ops, op)
	}
	e.results = append(e.results, results...)
}

// Len is the number of operations for the log.
func (e *Effects) Len() int { return len(e.ops) }

// Result is that of the OpScript, given its reply.
func (e *Effects) Result(reply string) Result {
	var ops []Op
	var results []Result
	for i, res := range e.results {
		if op := e.ops[i]; res.Code == OKLocal || op.Has(Once) || res.Code == OK && res.Epoch(op.Kind) > 0 {
			ops, results = append(ops, op), append(results, res)
		}
	}
	v := e.issued
	v.Reply = reply
	if ops != nil {
		v.forNodes = string(AppendResults(AppendOps(nil, ops), results))
	}
	return v.result()
}

// Op takes the place of the OpScript in the log, and has its result.
func (e *Effects) Op(reply string) Op {
	arg := AppendResults(AppendOps(nil, e.ops), []Result{e.Result(reply)})
	return Op{Kind: OpEffects, Arg: arg, N: int64(sumResults(e.ops, e.results))}
}

// sumResults leaves out the texts that show the store's versions, which differ in a Trial.
// It also leaves out why an operation has failed, which may differ between releases.
func sumResults(ops []Op, results []Result) (sum uint32) {
	var b []byte
	for i, res := range results {
		if ops[i].Kind != OpNext || res.Code >= Failed {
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

func (t *txn) runEffects(op *Op) Result {
	r := codec.NewReader(op.Arg)
	ops, foreseen := ReadOps(r, nil), make([]Result, 1)
	ReadResults(r, foreseen)
	// The reply was made from the Trial's IDs. If the store has issued others, nobody may see it.
	if int64(sumResults(ops, t.runAll(ops))) != op.N {
		return failed("UNKNOWN the script's commands have run, but not as the leader foresaw; read the keys before retrying")
	}
	return foreseen[0]
}

// Scriptable reports whether a script's command may have the operation.
func (k Kind) Scriptable() bool { return k.Scope() == OneCounter || k.Scope() == OneGenerator }

func effectsNeeds(op *Op) (Version, error) {
	r, format := codec.NewReader(op.Arg), Format2
	for _, inner := range ReadOps(r, nil) {
		needs, err := inner.Needs()
		if err != nil || !inner.Kind.Scriptable() {
			return 0, codec.ErrMalformed
		}
		format = max(format, needs)
	}
	ReadResults(r, make([]Result, 1))
	return format, r.Err()
}

// The table cannot name these itself, since they read it.
func init() {
	operations[OpEffects].apply, operations[OpEffects].needs = (*txn).runEffects, effectsNeeds
}

func (*txn) refuseScript(*Op) Result { return refusal(Invalid, "only the leader runs a script") }
