// Package op is the vocabulary of the replicated log: operations on the store, their results and errors, the entries
// that carry them, and the encoding of all these.
//
// In the log, every operation and every result has the same few fields: some bytes and three numbers. The numbers are
// private. Other packages make an operation with a constructor in arguments.go, and read a result through a view in
// views.go. A new kind that needs more than one number should encode a struct of its own in Arg.
package op

import (
	"bytes"
	"slices"

	"github.com/incrd/incrd/internal/codec"
)

// Flags modify an operation. The bits are part of the log format.
type Flags uint32

// The flags.
const (
	Joined      Flags = 1 << iota // atomic with the operation before it
	IfMissing                     // NX
	IfPresent                     // XX; an operation that issues refuses an unknown key
	IfLater                       // GT
	IfSooner                      // LT
	KeepTTL                       // KindSet leaves the deadline alone
	Relative                      // the deadline counts from now
	Once                          // KindNext or KindNextWith has a request ID
	RuleSized                     // KindRange takes its size from the rule's STEP, if it has one
	LocalOnly                     // KindRange is for a node's own cache
	Sliding                       // KindLease also leases a little time beyond the deadline
	OnGenerator                   // KindGiveBack's Key is a generator
	Infix                         // a * before the end of a KindRuleSet's or KindTokenAdd's pattern is a wildcard
	Cascade                       // KindRuleSet also changes the rules that its pattern covers
	ReadOnly                      // KindScript may change no counter
	AfterRead                     // an earlier step of the same transaction or script may have found the key missing
	Undisguised                   // the caller can show only plain numbers, so a key with a {code} is refused
	Limited                       // KindTokenAdd names MAXCOUNT or MAXKEYS
	Forced                        // KindDropAll deletes whatever KindDrop would, and not only what KindDel would
	SiteWorker                    // KindGeneratorSet names no WORKER, so a cluster with a site takes its own
)

// MaxKeyBytes bounds keys, patterns, names and request IDs.
const MaxKeyBytes = 1024

// MaxIDBytes bounds an ID as it is written, since a FORMAT may include {key}.
const MaxIDBytes = MaxKeyBytes + 512

// Databases is how many numbers SELECT takes, as in a default Redis.
const Databases = 16

// An Op is one operation on the store. Use the constructor that kinds.go names, unless the kind takes only a Key.
type Op struct {
	Kind Kind
	// Database is the number that the client has chosen with SELECT.
	Database uint8
	Flags    Flags
	Key, Arg []byte
	n, m, k  int64
}

// Has reports whether the operation has any of the flags.
func (o *Op) Has(flags Flags) bool { return o.Flags&flags != 0 }

// DeadlineAt gives the operation's deadline in Unix milliseconds.
func (o *Op) DeadlineAt(nowMs int64) int64 {
	if o.Has(Relative) {
		return codec.AddSaturating(nowMs, o.DeadlineMs())
	}
	return o.DeadlineMs()
}

// NewDeadline returns the deadline that a KindExpire asks for, and whether the flags NX, XX, GT and LT allow it for a
// key whose deadline is current (0 for none).
func (o *Op) NewDeadline(nowMs, current int64) (int64, bool) {
	next, none := o.DeadlineAt(nowMs), current == 0
	refused := o.Has(IfMissing) && !none || o.Has(IfPresent) && none ||
		o.Has(IfLater) && (none || next <= current) || o.Has(IfSooner) && !none && next >= current
	return next, !refused
}

// DeadlineAfterIncr returns a key's deadline after a KindIncrWithin, and whether the operation sets it. 0 is none.
func (o *Op) DeadlineAfterIncr(nowMs, current int64) (int64, bool) {
	if o.Has(KeepTTL) || o.Has(IfMissing) && current != 0 {
		return current, false
	}
	return o.DeadlineAt(nowMs), true
}

// Slides reports whether each repetition of the operation would move the key's deadline.
func (o *Op) Slides() bool {
	return o.Kind == KindIncrWithin && o.Has(Relative) && !o.Has(IfMissing)
}

// longForm is a bit in the first byte of an operation or a result, which says that the rarely used fields follow.
const longForm = 0x80

// databaseShift puts the database above the flags, where the release of data format 2 ignores it.
const databaseShift = 24

// sameOp is a byte that stands for a repeat of the previous operation. Pipelines often repeat one.
const sameOp = 0

// Equals reports whether two operations have the same encoding.
func (o *Op) Equals(other *Op) bool {
	return o.Kind == other.Kind && o.Database == other.Database && o.Flags == other.Flags &&
		o.n == other.n && o.m == other.m && o.k == other.k && bytes.Equal(o.Key, other.Key) && bytes.Equal(o.Arg, other.Arg)
}

// AppendOps encodes operations.
func AppendOps(b []byte, ops []Op) []byte {
	b = codec.AppendUint(b, uint64(len(ops)))
	for i := range ops {
		o := &ops[i]
		if i > 0 && o.Equals(&ops[i-1]) {
			b = append(b, sameOp)
			continue
		}
		if o.Flags == 0 && o.Database == 0 && o.m == 0 && o.k == 0 && len(o.Arg) == 0 {
			b = append(b, byte(o.Kind))
		} else {
			b = codec.AppendUint(append(b, byte(o.Kind)|longForm), uint64(o.Flags)|uint64(o.Database)<<databaseShift)
			b = codec.AppendText(codec.AppendInt(codec.AppendInt(b, o.m), o.k), o.Arg)
		}
		b = codec.AppendInt(codec.AppendText(b, o.Key), o.n)
	}
	return b
}

// ReadOps decodes operations and appends them to ops. Their keys and arguments point into the reader's data.
func ReadOps(r *codec.Reader, ops []Op) []Op {
	const mostReserved = 1024 // a damaged count must not cost much
	count := r.Len()
	ops = slices.Grow(ops, min(count, mostReserved))
	for i := range count {
		if len(ops) == cap(ops) {
			ops = slices.Grow(ops, min(count-i, 3*i)) // append's small steps would copy a long list many times
		}
		more, head := r.More(), r.Byte()
		if more && head == sameOp && i > 0 {
			ops = append(ops, ops[len(ops)-1])
			continue
		}
		ops = append(ops, Op{Kind: Kind(head &^ longForm)})
		o := &ops[len(ops)-1]
		if head&longForm != 0 {
			flags := r.Uint()
			o.Flags, o.Database = Flags(flags%(1<<databaseShift)), uint8(flags>>databaseShift)%Databases
			o.m, o.k, o.Arg = r.Int(), r.Int(), r.Bytes()
		}
		o.Key, o.n = r.Bytes(), r.Int()
		if !o.Kind.Known() || len(o.Key) > MaxKeyBytes {
			r.Fail()
			break
		}
	}
	return ops
}

// Clone returns a copy that shares no memory with the operation.
func (o *Op) Clone() Op {
	clone := *o
	clone.Key, clone.Arg = bytes.Clone(o.Key), bytes.Clone(o.Arg)
	return clone
}
