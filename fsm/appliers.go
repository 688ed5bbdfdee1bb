package fsm

import (
	"github.com/incrd/incrd/fsm/op"
)

// appliers has the function that runs each kind of operation. Logs replay through these functions, so their behaviour
// in a released data format must never change.
var appliers []func(*txn, *op.Op) op.Result

// runEffects reads the table, so a plain initializer would be an initialization cycle.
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
		op.KindSnowflake:      onGenerator((*txn).snowflake),
		op.KindGuardUnchanged: onCounter((*txn).guardUnchanged),
		op.KindGuardDeletable: onCounter((*txn).guardDeletable),
		op.KindGet:            onCounter((*txn).get),
		op.KindWatch:          onCounter((*txn).watch),
		op.KindInfo:           onCounter((*txn).describe),
		op.KindSize:           (*txn).size,
		op.KindGenerator:      onGenerator((*txn).generator),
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
		op.KindWorkerLease:    onGenerator((*txn).leaseWorker),
		op.KindWorkerRelease:  onGenerator((*txn).releaseWorker),
		op.KindSpec:           onCounter((*txn).spec),
		op.KindLedger:         (*txn).listLedger,
		op.KindLookUp:         onCounter((*txn).lookUp),
		op.KindVoid:           onCounter((*txn).void),
		op.KindCurrent:        onCounter((*txn).current),
		op.KindRanking:        (*txn).rank,
		op.KindEffects:        (*txn).runEffects,
		op.KindDropAll:        (*txn).dropAll,
		op.KindTokenChange:    (*txn).changeToken,
		op.KindConfigure:      (*txn).configure,
		op.KindTryConfigure:   (*txn).tryConfigure,
		op.KindConfiguration:  (*txn).describeConfiguration,
		op.KindSite:           (*txn).site,
		op.KindNextWith:       onCounter((*txn).nextWith),
		op.KindRaiseAt:        onCounter((*txn).raiseAt),
		op.KindLookUpRequest:  onCounter((*txn).lookUpRequest),
	}
}

// onCounter passes apply the counter that txn.run has loaded for the operation.
func onCounter(apply func(*txn, *op.Op, *counter) op.Result) func(*txn, *op.Op) op.Result {
	return func(t *txn, o *op.Op) op.Result { return apply(t, o, &t.latest) }
}

func onGenerator(apply func(*txn, *op.Op, op.Generator) op.Result) func(*txn, *op.Op) op.Result {
	return func(t *txn, o *op.Op) op.Result {
		g, ok := t.catalog.Generator(o.Key)
		if !ok {
			return refusal(op.NotCreated, "no generator is named %s; see SNOWFLAKE.LIST, or make it with SNOWFLAKE.CREATE", op.Quote(o.Key))
		}
		return apply(t, o, g)
	}
}
