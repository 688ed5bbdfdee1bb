package fsm

import (
	"bytes"
	"math"
	"slices"

	"github.com/incrd/incrd/internal/codec"
)

// A Kind names an operation. The numbers are part of the log format.
type Kind uint8

// The operations. Each comment gives the fields of the Op that it reads and,
// after the arrow, those of the Result that it sets.
const (
	OpIncr    Kind = 1  // Key, N amount → N value, M increment
	OpNext    Kind = 2  // Key, Arg request ID if Once → N number, Text the rendered ID
	OpRange   Kind = 3  // Key, N IDs wanted, M fewest accepted → N last, M increment, K first, Text Info
	OpRaise   Kind = 4  // Key, N value, M deadline of a new key → N value
	OpSet     Kind = 5  // Key, N value, M deadline → N old value, M 1 if there was one, K 1 if it was set
	OpExpire  Kind = 6  // Key, M deadline → N 1 if it changed
	OpPersist Kind = 7  // Key → N 1 if it changed
	OpDel     Kind = 8  // Key → N 1 if it existed
	OpDrop    Kind = 9  // Key → N 1 if it existed, K epoch
	OpFlush   Kind = 10 // deletes every counter
	OpFloor   Kind = 11 // N floor

	OpRuleSet      Kind = 12 // Key pattern, Arg RulePatch → K epoch
	OpRuleDel      Kind = 13 // Key pattern → N 1 if it existed, K epoch
	OpTokenAdd     Kind = 14 // Key TokenHash, Arg pattern
	OpTokenDel     Kind = 15 // Key TokenHash → N 1 if it existed
	OpGeneratorSet Kind = 16 // Key name, Arg generator
	OpSnowflake    Kind = 17 // Key name, N count, M random, K debt in ms → N last position, Text generator

	// A guard that fails gives its result to the M operations after it, which do not run.
	OpGuardUnchanged Kind = 18 // Key, N version from OpWatch
	OpGuardDeletable Kind = 19 // Key

	OpGet       Kind = 20 // Key → N value, M deadline, K the time
	OpWatch     Kind = 21 // Key → N version
	OpInfo      Kind = 22 // Key → Text Info
	OpSize      Kind = 23 // → N keys, M floor, K applied index
	OpGenerator Kind = 24 // Key name → Text generator
	OpToken     Kind = 25 // Key TokenHash → Text patterns, for DecodeStrings

	// Listings never enter the log, and must be alone in their request.
	OpScan          Kind = 26 // Arg glob, N cursor, M count → N cursor, Text keys, for DecodeStrings
	OpKeys          Kind = 27 // Arg glob → Text keys, for DecodeStrings
	OpRuleList      Kind = 28 // → Text, for DecodeRules
	OpTokenList     Kind = 29 // → Text, for DecodeTokens
	OpGeneratorList Kind = 30 // → Text, for DecodeGenerators

	// The leader's own operations. A holder is the index of the entry that granted a range lease.
	OpLease    Kind = 31 // Key, N size, M IDs just taken → N IDs granted, M stored deadline, K holder, Text Info before
	OpExtend   Kind = 32 // Key, N size, K holder → N IDs granted, M first of them
	OpGiveBack Kind = 33 // Key, N last value served, M exact deadline, K holder
	OpReserve  Kind = 34 // Key generator, N last position served, M debt in ms, K holder or 0 → N position, M bound, K holder
	OpSweep    Kind = 35 // removes some of what has expired

	lastKind = OpSweep
)

// Reads reports whether the operation changes nothing.
func (k Kind) Reads() bool { return k >= OpGuardUnchanged && k <= OpGeneratorList }

// Guards reports whether the operation can cancel those after it.
func (k Kind) Guards() bool { return k == OpGuardUnchanged || k == OpGuardDeletable }

// Lists reports whether the operation is a listing.
func (k Kind) Lists() bool { return k >= OpScan && k <= OpGeneratorList }

// OnCounter reports whether the Key of a client's operation is a counter's.
func (k Kind) OnCounter() bool { return k <= OpDrop || k >= OpGuardUnchanged && k <= OpInfo }

// Flags modify an operation. The bits are part of the log format.
type Flags uint16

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
)

// MaxKeyBytes bounds keys, patterns, names and request IDs.
const MaxKeyBytes = 1024

// An Op is one operation on the store. Its Kind says what the fields mean.
type Op struct {
	Kind     Kind
	Flags    Flags
	Key, Arg []byte
	N, M, K  int64
}

// Has reports whether the operation has any of the flags.
func (op *Op) Has(flags Flags) bool { return op.Flags&flags != 0 }

// Needs returns the first format that has the operation, or an error if none does.
// An operation must not enter the log before that format is active.
func (op *Op) Needs() (Version, error) {
	if op.Kind == OpRuleSet {
		return patchNeeds(op)
	}
	return Format1, nil
}

// deadline gives the operation's deadline in Unix milliseconds.
func (op *Op) deadline(nowMs int64) int64 {
	if op.Has(Relative) {
		return addSaturating(nowMs, op.M)
	}
	return op.M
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

// sameOp, in place of an operation, repeats the one before it, as a pipeline often does.
const sameOp = 0

func (op *Op) equals(other *Op) bool {
	return op.Kind == other.Kind && op.Flags == other.Flags && op.N == other.N && op.M == other.M && op.K == other.K &&
		bytes.Equal(op.Key, other.Key) && bytes.Equal(op.Arg, other.Arg)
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
		if op.Flags == 0 && op.M == 0 && op.K == 0 && len(op.Arg) == 0 {
			b = append(b, byte(op.Kind))
		} else {
			b = codec.AppendUint(append(b, byte(op.Kind)|longForm), uint64(op.Flags))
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
		more, head := r.More(), r.Byte()
		if more && head == sameOp && i > 0 {
			ops = append(ops, ops[len(ops)-1])
			continue
		}
		ops = append(ops, Op{Kind: Kind(head &^ longForm)})
		op := &ops[len(ops)-1]
		if head&longForm != 0 {
			op.Flags, op.M, op.K, op.Arg = Flags(r.Uint()), r.Int(), r.Int(), r.Bytes()
		}
		op.Key, op.N = r.Bytes(), r.Int()
		if op.Kind == 0 || op.Kind > lastKind || len(op.Key) > MaxKeyBytes {
			r.Fail()
			break
		}
	}
	return ops
}
