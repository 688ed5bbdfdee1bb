package simulation

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// shownOps and shownBatch are written out only if there is a trace.
type (
	shownOps   []op.Op
	shownBatch op.Batch
)

var kindNames = map[op.Kind]string{
	op.KindIncr: "incr", op.KindNext: "next", op.KindRange: "range", op.KindRaise: "raise", op.KindSet: "set", op.KindExpire: "expire",
	op.KindPersist: "persist", op.KindDel: "del", op.KindRuleSet: "rule", op.KindSnowflake: "snowflake", op.KindGet: "get", op.KindWatch: "watch",
	op.KindLease: "lease", op.KindExtend: "extend", op.KindGiveBack: "give-back", op.KindReserve: "reserve", op.KindSweep: "sweep",
	op.KindClockReset: "reset", op.KindFlush: "flush", op.KindSurvey: "survey", op.KindScript: "script", op.KindEffects: "effects",
}

var entryNames = map[op.EntryKind]string{op.Claim: "claim", op.Activate: "activation", op.Release: "release"}

// String gives each operation's kind, key and first number.
func (ops shownOps) String() string {
	parts := make([]string, len(ops))
	for i, o := range ops {
		parts[i] = fmt.Sprintf("%s %s %d", cmp.Or(kindNames[o.Kind], fmt.Sprint("op", o.Kind)), op.Quote(o.Key), o.Value())
	}
	return strings.Join(parts, ", ")
}

func (b shownBatch) String() string {
	parts := []string{fmt.Sprint("at ", b.NowMs)}
	for _, request := range b.Requests {
		parts = append(parts, shownOps(request.Ops).String())
	}
	return strings.Join(parts, " | ")
}
