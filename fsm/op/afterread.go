package op

// In Redis, a transaction or a script that has found a key missing knows that INCR will give 1, and need not look at
// the reply. Here a missing key may start higher. So a command that follows a read of its key in the same atomic step
// gets the flag AfterRead, and the store refuses the command if the key would start at an unexpected value.

// SetsValue reports whether the operation is one of Redis's SET commands, or the guard of one.
func (o *Op) SetsValue() bool {
	return o.Kind == KindSet || o.Kind == KindSetIf || o.Kind == KindGuardSettable
}

// ReliesOnRead reports whether the operation is a Redis command that can create a key, and so may need AfterRead.
func (o *Op) ReliesOnRead() bool {
	return o.Kind == KindIncr || o.Kind == KindIncrWithin || o.SetsValue()
}

// ReadKeys has the keys that a transaction has read so far. A watched key counts as read. The zero value is empty.
type ReadKeys struct{ keys map[string]bool }

// Mark takes the transaction's next operation, and sets AfterRead on it if it follows a read of its key.
func (r *ReadKeys) Mark(o *Op) {
	switch {
	case o.Kind == KindGet || o.Kind == KindGuardUnchanged:
		if r.keys == nil {
			r.keys = map[string]bool{}
		}
		r.keys[string(o.Key)] = true
	case o.ReliesOnRead() && r.keys[string(o.Key)]:
		o.Flags |= AfterRead
	}
}

// MarkAfterReads sets AfterRead on the operations of a transaction. Only the leader learns which keys a script uses, so
// the leader marks a transaction with scripts again, together with the scripts' commands.
func MarkAfterReads(block []Op) {
	var read ReadKeys
	for i := range block {
		read.Mark(&block[i])
	}
}
