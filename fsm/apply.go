package fsm

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
)

// appliers has the function that runs each kind of operation. Logs replay through
// these functions, so what they do in a released format must never change.
var appliers []func(*txn, *op.Op) op.Result

// The table is filled in here, since runEffects reads it.
func init() {
	appliers = []func(*txn, *op.Op) op.Result{
		op.KindIncr:           onCounter((*txn).incr),
		op.KindNext:           onCounter((*txn).next),
		op.KindRange:          onCounter((*txn).lend),
		op.KindRaise:          onCounter((*txn).raise),
		op.KindSet:            onCounter((*txn).set),
		op.KindExpire:         onCounter((*txn).expire),
		op.KindPersist:        onCounter((*txn).persist),
		op.KindDel:            onCounter((*txn).del),
		op.KindDrop:           onCounter((*txn).drop),
		op.KindFlush:          (*txn).flush,
		op.KindFloor:          (*txn).setFloor,
		op.KindRuleSet:        (*txn).setRule,
		op.KindRuleDel:        (*txn).deleteRule,
		op.KindTokenAdd:       (*txn).addToken,
		op.KindTokenDel:       (*txn).deleteToken,
		op.KindGeneratorSet:   (*txn).setGenerator,
		op.KindSnowflake:      (*txn).snowflake,
		op.KindGuardUnchanged: onCounter((*txn).guardUnchanged),
		op.KindGuardDeletable: onCounter((*txn).guardDeletable),
		op.KindGet:            onCounter((*txn).get),
		op.KindWatch:          onCounter((*txn).watch),
		op.KindInfo:           onCounter((*txn).describe),
		op.KindSize:           (*txn).size,
		op.KindGenerator:      (*txn).generator,
		op.KindToken:          (*txn).token,
		op.KindScan:           (*txn).scan,
		op.KindKeys:           (*txn).keys,
		op.KindRuleList:       (*txn).listRules,
		op.KindTokenList:      (*txn).listTokens,
		op.KindGeneratorList:  (*txn).listGenerators,
		op.KindLease:          (*txn).lease,
		op.KindExtend:         (*txn).extend,
		op.KindGiveBack:       (*txn).giveBack,
		op.KindReserve:        (*txn).reserve,
		op.KindSweep:          (*txn).sweep,
		op.KindClock:          (*txn).clock,
		op.KindClockReset:     (*txn).resetClock,
		op.KindSurvey:         (*txn).advanceSurvey,
		op.KindScript:         (*txn).refuseScript,
		op.KindTokenRevoke:    (*txn).revokeToken,
		op.KindIncrWithin:     onCounter((*txn).incrWithin),
		op.KindSetIf:          onCounter((*txn).set),
		op.KindGuardSettable:  onCounter((*txn).guardSettable),
		op.KindWorkerLease:    (*txn).leaseWorker,
		op.KindWorkerRelease:  (*txn).releaseWorker,
		op.KindSpec:           onCounter((*txn).spec),
		op.KindLedger:         (*txn).listLedger,
		op.KindLookUp:         onCounter((*txn).lookUp),
		op.KindVoid:           onCounter((*txn).void),
		op.KindCurrent:        onCounter((*txn).current),
		op.KindRanking:        (*txn).rank,
		op.KindEffects:        (*txn).runEffects,
	}
}

// onCounter runs a function on the counter that the operation names.
func onCounter(apply func(*txn, *op.Op, *counter) op.Result) func(*txn, *op.Op) op.Result {
	return func(t *txn, o *op.Op) op.Result { return apply(t, o, &t.latest) }
}

// maxErrorBytes bounds the errors of one request, since every replica keeps its results.
const maxErrorBytes = 1 << 20

func (t *txn) runAll(ops []op.Op) []op.Result {
	results := make([]op.Result, len(ops))
	errorBytes, undeferred := 0, 0
	for i := 0; i < len(ops); i++ {
		o := &ops[i]
		if i >= undeferred && t.format >= surveys && (o.Kind.Wide() || i+1 < len(ops) && ops[i+1].Has(op.Joined)) {
			undeferred = op.BlockEnd(ops, i)
			if t.deferBlock(ops[i:undeferred], results[i:]) {
				break
			}
		}
		results[i] = t.run(o)
		if results[i].Code == op.Failed {
			errorBytes += len(results[i].Text)
			if errorBytes > maxErrorBytes {
				results[i] = refusal(op.OverLimit, "refused, after too many other errors to explain; send this command alone to see why")
			}
		}
		if o.Kind.Guards() && results[i].Code != op.OK {
			for n := o.Covered(); n > 0 && i+1 < len(ops); n-- {
				i++
				results[i] = results[i-1]
			}
		}
	}
	return results
}

func (t *txn) run(o *op.Op) op.Result {
	if o.Kind.OnCounter() && (!t.incremented || !bytes.Equal(o.Key, t.latest.key)) {
		t.latest = t.find(o.Key)
	}
	t.incremented = false
	if o.Kind.Lists() {
		return refusal(op.Invalid, "a listing cannot share a transaction; send it alone")
	}
	if o.Kind.OnCounter() && o.Database != 0 {
		if !t.latest.reachedBy(o) {
			return t.latest.refuseDatabase()
		}
		t.claim(o, &t.latest)
	}
	res := appliers[o.Kind](t, o)
	t.incremented = o.Kind == op.KindIncr && res.Code == op.OK
	return res
}
