package resp

import "github.com/incrd/incrd/fsm"

// In Redis, a transaction or a script that has found a key missing knows that INCR will give 1, and
// need not look at the reply. Here the key may start higher. So a command that follows a read of its
// key in the same atomic step gets the flag AfterRead, and the store refuses it sooner than surprise it.

func setsValue(op *fsm.Op) bool {
	return op.Kind == fsm.OpSet || op.Kind == fsm.OpSetIf || op.Kind == fsm.OpGuardSettable
}

// reliesOnRead reports whether an operation is one of Redis's that can create a key.
func reliesOnRead(op *fsm.Op) bool {
	return op.Kind == fsm.OpIncr || op.Kind == fsm.OpIncrWithin || setsValue(op)
}

// markAfterReads flags the operations of a transaction, whose guards stand for its watched keys.
func markAfterReads(block []fsm.Op) {
	var read map[string]bool
	for i := range block {
		switch op := &block[i]; {
		case op.Kind == fsm.OpGet || op.Kind == fsm.OpGuardUnchanged:
			if read == nil {
				read = map[string]bool{}
			}
			read[string(op.Key)] = true
		case read != nil && (op.Kind == fsm.OpScript || reliesOnRead(op) && read[string(op.Key)]):
			op.Flags |= fsm.AfterRead
		}
	}
}
