package fsm

import (
	"bytes"
	"math"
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
	KeepTTL                       // OpSet leaves the deadline alone
	Relative                      // the deadline counts from now
	Once                          // OpNext has a request ID
	RuleSized                     // OpRange takes its size from the rule's STEP, if it has one
	LocalOnly                     // OpRange is for a node's own cache
	Sliding                       // OpLease also leases a little time beyond the deadline
	OnGenerator                   // OpGiveBack's Key is a generator
	Infix                         // a * before the end of an OpRuleSet's or OpTokenAdd's pattern is a wildcard
	Cascade                       // OpRuleSet also changes the rules that its pattern covers
	ReadOnly                      // OpScript may change no counter
	AfterRead                     // an earlier step of the same transaction or script may have found the key missing
	Undisguised                   // the caller can show only plain numbers, so a key with a {code} is refused
)

// MaxKeyBytes bounds keys, patterns, names and request IDs.
const MaxKeyBytes = 1024

// An Op is one operation on the store, in its wire form. One with more than a
// Key comes from the constructor that its Kind names.
type Op struct {
	Kind Kind
	// Database is the one that the client has selected.
	Database uint8
	Flags    Flags
	Key, Arg []byte
	N, M, K  int64
}

// Has reports whether the operation has any of the flags.
func (op *Op) Has(flags Flags) bool { return op.Flags&flags != 0 }

// deadline gives the operation's deadline in Unix milliseconds.
func (op *Op) deadline(nowMs int64) int64 {
	if op.Has(Relative) {
		return addSaturating(nowMs, op.deadlineMs())
	}
	return op.deadlineMs()
}

// NewDeadline gives the deadline that an OpExpire asks for, and whether its
// conditions hold for a key whose deadline is current, or 0 for none.
func (op *Op) NewDeadline(nowMs, current int64) (int64, bool) {
	next, none := op.deadline(nowMs), current == 0
	refused := op.Has(IfMissing) && !none || op.Has(IfPresent) && none ||
		op.Has(IfLater) && (none || next <= current) || op.Has(IfSooner) && !none && next >= current
	return next, !refused
}

func addSaturating(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}

// Most operations and results use few fields. This bit of the first byte says
// that the others follow.
const longForm = 0x80

// databaseShift puts the database above the flags, where the release of format 2 ignores it.
const databaseShift = 24

// sameOp, in place of an operation, repeats the one before it, as a pipeline often does.
const sameOp = 0

func (op *Op) equals(other *Op) bool {
	return op.Kind == other.Kind && op.Database == other.Database && op.Flags == other.Flags &&
		op.N == other.N && op.M == other.M && op.K == other.K && bytes.Equal(op.Key, other.Key) && bytes.Equal(op.Arg, other.Arg)
}

// AppendOps encodes operations.
func AppendOps(b []byte, ops []Op) []byte {
	b = codec.AppendUint(b, uint64(len(ops)))
	for i := range ops {
		op := &ops[i]
		if i > 0 && op.equals(&ops[i-1]) {
			b = append(b, sameOp)
			continue
		}
		if op.Flags == 0 && op.Database == 0 && op.M == 0 && op.K == 0 && len(op.Arg) == 0 {
			b = append(b, byte(op.Kind))
		} else {
			b = codec.AppendUint(append(b, byte(op.Kind)|longForm), uint64(op.Flags)|uint64(op.Database)<<databaseShift)
			b = codec.AppendText(codec.AppendInt(codec.AppendInt(b, op.M), op.K), op.Arg)
		}
		b = codec.AppendInt(codec.AppendText(b, op.Key), op.N)
	}
	return b
}

// ReadOps decodes operations onto ops. They point into the reader's data.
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
		op := &ops[len(ops)-1]
		if head&longForm != 0 {
			flags := r.Uint()
			op.Flags, op.Database = Flags(flags%(1<<databaseShift)), uint8(flags>>databaseShift)%Databases
			op.M, op.K, op.Arg = r.Int(), r.Int(), r.Bytes()
		}
		op.Key, op.N = r.Bytes(), r.Int()
		if !op.Kind.known() || len(op.Key) > MaxKeyBytes {
			r.Fail()
			break
		}
	}
	return ops
}
