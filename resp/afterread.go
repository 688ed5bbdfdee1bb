package resp

import (
	"github.com/incrd/incrd/fsm/op"
)

// In Redis, a transaction or a script that has found a key missing knows that INCR will give 1, and
// need not look at the reply. Here the key may start higher. So a command that follows a read of its
// key in the same atomic step gets the flag AfterRead, and the store refuses it sooner than surprise it.

func setsValue(o *op.Op) bool {
	return o.Kind == op.KindSet || o.Kind == op.KindSetIf || o.Kind == op.KindGuardSettable
}

// reliesOnRead reports whether an operation is one of Redis's that can create a key.
func reliesOnRead(o *op.Op) bool {
	return o.Kind == op.KindIncr || o.Kind == op.KindIncrWithin || setsValue(o)
}

// markAfterReads flags the operations of a transaction, whose guards stand for its watched keys.
func markAfterReads(block []op.Op) {
	var read map[string]bool
	for i := range block {
		switch o := &block[i]; {
		case o.Kind == op.KindGet || o.Kind == op.KindGuardUnchanged:
			if read == nil {
				read = map[string]bool{}
			}
			read[string(o.Key)] = true
		case read != nil && (o.Kind == op.KindScript || reliesOnRead(o) && read[string(o.Key)]):
			o.Flags |= op.AfterRead
		}
	}
}
