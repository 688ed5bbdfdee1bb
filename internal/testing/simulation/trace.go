package simulation

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/incrd/incrd/fsm"
)

// shownOps and shownBatch are written out only if there is a trace.
type (
	shownOps   []fsm.Op
	shownBatch fsm.Batch
)

var kindNames = map[fsm.Kind]string{
	fsm.OpIncr: "incr", fsm.OpNext: "next", fsm.OpRange: "range", fsm.OpRaise: "raise", fsm.OpSet: "set", fsm.OpExpire: "expire",
	fsm.OpPersist: "persist", fsm.OpDel: "del", fsm.OpRuleSet: "rule", fsm.OpSnowflake: "snowflake", fsm.OpGet: "get", fsm.OpWatch: "watch",
	fsm.OpLease: "lease", fsm.OpExtend: "extend", fsm.OpGiveBack: "give-back", fsm.OpReserve: "reserve", fsm.OpSweep: "sweep",
	fsm.OpClockReset: "reset",
}

// String gives the wire form, which fsm/arguments.go explains.
func (ops shownOps) String() string {
	parts := make([]string, len(ops))
	for i, op := range ops {
		parts[i] = fmt.Sprintf("%s %s %d %d %d", cmp.Or(kindNames[op.Kind], fmt.Sprint("op", op.Kind)), fsm.Quote(op.Key), op.N, op.M, op.K)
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
