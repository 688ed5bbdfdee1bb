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

// MarkAfterReads sets AfterRead on the operations of a transaction. A watched key counts as read.
func MarkAfterReads(block []Op) {
	var read map[string]bool
	for i := range block {
		switch o := &block[i]; {
		case o.Kind == KindGet || o.Kind == KindGuardUnchanged:
			if read == nil {
				read = map[string]bool{}
			}
			read[string(o.Key)] = true
		case read != nil && (o.Kind == KindScript || o.ReliesOnRead() && read[string(o.Key)]):
			o.Flags |= AfterRead
		}
	}
}
