package fsm

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/snowflake"
)

// This file alone says what an Op's N, M, K and Arg mean. Each constructor is
// followed by the methods that read its arguments back.

// With returns the operation with more flags.
func (op Op) With(flags Flags) Op {
	op.Flags |= flags
	return op
}

// IncrOp takes n IDs from a counter, or lowers it if n is negative.
func IncrOp(key []byte, n int64) Op { return Op{Kind: OpIncr, Key: key, N: n} }

// SetIncr is IncrOp in place, for an operation that has only its flags.
func (op *Op) SetIncr(key []byte, n int64) { op.Kind, op.Key, op.N = OpIncr, key, n }

func (op *Op) delta() int64 { return op.N }

func amount(op *Op) int64 { return max(op.N, 0) }

// IncrWithinOp is IncrOp within bounds. It also sets the deadline, or removes it if
// it has none, unless it has KeepTTL, or IfMissing and the key has a deadline.
func IncrWithinOp(key []byte, n int64, bounds Bounds) Op {
	op := Op{Kind: OpIncrWithin, Key: key, N: n, K: flag(bounds.Saturate)}
	if bounds.Lower != math.MinInt64 || bounds.Upper != math.MaxInt64 {
		op.Arg = binary.BigEndian.AppendUint64(make([]byte, 0, boundsBytes), uint64(bounds.Lower))
		op.Arg = binary.BigEndian.AppendUint64(op.Arg, uint64(bounds.Upper))
	}
	return op
}

const boundsBytes = 16

// Bounds are those of an OpIncrWithin.
func (op *Op) Bounds() Bounds {
	if len(op.Arg) != boundsBytes {
		return Bounds{math.MinInt64, math.MaxInt64, op.K != 0}
	}
	return Bounds{int64(binary.BigEndian.Uint64(op.Arg)), int64(binary.BigEndian.Uint64(op.Arg[boundsBytes/2:])), op.K != 0}
}

// NextOnceOp takes one ID, or answers the one that a request ID has already got.
func NextOnceOp(key, requestID []byte) Op {
	return Op{Kind: OpNext, Flags: Once, Key: key, Arg: requestID}
}

func (op *Op) requestID() []byte { return op.Arg }

// SetCaller adds to an operation with a request ID the token that has sent it. The leader calls it.
func (op *Op) SetCaller(token TokenHash) {
	if op.Kind == OpNext && op.Has(Once) {
		var start [8]byte
		copy(start[:], token)
		op.K = int64(binary.BigEndian.Uint64(start[:]))
	}
}

func (op *Op) caller() int64 { return op.K }

func one(*Op) int64 { return 1 }

// RangeOp lends as many IDs as wanted or, near the counter's end, at least the fewest.
func RangeOp(key []byte, wanted, fewest int64) Op {
	return Op{Kind: OpRange, Key: key, N: wanted, M: fewest}
}

func (op *Op) rangeSize() (wanted, fewest int64) { return op.N, op.M }

// ReportOp is an OpInfo that also tells the leader how many IDs of a local key a node
// has issued since its last. That is for the key's rate, and the store ignores it.
func ReportOp(key []byte, issued int64) Op { return Op{Kind: OpInfo, Key: key, N: issued} }

// Reported is the number of IDs in a ReportOp, or 0.
func (op *Op) Reported() int64 { return amount(op) }

// RaiseOp raises a counter to at least a value. Only a new key takes its deadline.
func RaiseOp(key []byte, value int64) Op { return Op{Kind: OpRaise, Key: key, N: value} }

// SetOp sets a counter's value and deadline.
func SetOp(key []byte, value int64) Op { return Op{Kind: OpSet, Key: key, N: value} }

// Comparing makes an OpSet depend on whether GET would answer a text: it must if equal, and otherwise must not.
func (op Op) Comparing(text []byte, equal bool) Op {
	const longerThanAnyValue = len("-9223372036854775808") + 1
	op.Kind, op.Arg, op.K = OpSetIf, text[:min(len(text), longerThanAnyValue)], flag(equal)
	return op
}

func (op *Op) comparison() (text []byte, equal bool) { return op.Arg, op.K != 0 }

// GuardSettableOp fails unless an OpSet with the same flags and no deadline would set the value.
func GuardSettableOp(key []byte, value int64) Op {
	return Op{Kind: OpGuardSettable, Key: key, N: value}
}

// LedgerOp lists up to count entries of a key's ledger, from a position on.
func LedgerOp(key []byte, from, count int64) Op {
	return Op{Kind: OpLedger, Key: key, N: from, M: count}
}

// LookUpOp finds the entry of an ID in a key's ledger.
func LookUpOp(key, id []byte) Op { return Op{Kind: OpLookUp, Key: key, Arg: id, N: int64(len(id))} }

// VoidOp marks the entry of an ID as void.
func VoidOp(key, id, reason []byte) Op {
	return Op{Kind: OpVoid, Key: key, Arg: slices.Concat(id, reason), N: int64(len(id))}
}

func (op *Op) idAndReason() (id, reason string) {
	end := min(max(op.N, 0), int64(len(op.Arg)))
	return string(op.Arg[:end]), string(op.Arg[end:])
}

// FloorOp sets the value above which new keys start.
func FloorOp(value int64) Op { return Op{Kind: OpFloor, N: value} }

func (op *Op) value() int64 { return op.N }

// WithDeadline gives an OpSet, OpRaise or OpExpire its deadline in Unix
// milliseconds or, with the flag Relative, in milliseconds from now.
func (op Op) WithDeadline(ms int64) Op {
	op.M = ms
	return op
}

func (op *Op) deadlineMs() int64 { return op.M }

// RuleSetOp changes the rule of a pattern.
func RuleSetOp(pattern []byte, patch *RulePatch) Op {
	return Op{Kind: OpRuleSet, Flags: patternFlags(pattern), Key: pattern, Arg: patch.Encode()}
}

func patternFlags(pattern []byte) Flags {
	if patterns.Parse(string(pattern)).Infix() {
		return Infix
	}
	return 0
}

func patternNeeds(op *Op) (Version, error) {
	if op.Has(Infix | Cascade) {
		return Format2, nil
	}
	return Format1, nil
}

func (op *Op) patch(format Version) (RulePatch, error) { return decodeRulePatch(op.Arg, format) }

// SurveyOp takes one step towards running an operation that was deferred.
func SurveyOp(deferred *Op) Op {
	return Op{Kind: OpSurvey, Flags: deferred.Flags &^ Joined, Key: deferred.Key, Arg: deferred.Arg, N: int64(deferred.Kind)}
}

func (op *Op) surveyed() Op {
	return Op{Kind: Kind(op.N), Flags: op.Flags &^ Joined, Key: op.Key, Arg: op.Arg}
}

func surveyNeeds(op *Op) (Version, error) {
	switch deferred := op.surveyed(); deferred.Kind {
	case OpRuleSet:
		return patchNeeds(&deferred)
	case OpRuleDel, OpFlush:
		return Format2, nil
	default:
		return 0, codec.ErrMalformed
	}
}

// SweepOp removes some of what has expired, and goes on with what is left of a
// flush or a rule change. A survey ages by the sweeps that a tick has caused.
func SweepOp(onTick bool) Op { return Op{Kind: OpSweep, N: flag(onTick)} }

func (op *Op) onTick() bool { return op.N != 0 }

// ScriptOp has the leader do something with the script that has a SHA-1. Only the
// front end, which also runs it there, can read the request.
func ScriptOp(sha, request []byte) Op { return Op{Kind: OpScript, Key: sha, Arg: request} }

// TokenAddOp lets a token use the keys that match a pattern.
func TokenAddOp(token TokenHash, pattern []byte) Op {
	return Op{Kind: OpTokenAdd, Flags: patternFlags(pattern), Key: []byte(token), Arg: pattern}
}

// WithTokenSettings makes an OpTokenAdd also set the token's name, unless that is empty, and its access, unless that is 0.
func (op Op) WithTokenSettings(name []byte, access TokenAccess) Op {
	op.Key, op.M, op.K = slices.Concat(op.Key, name), int64(len(name)), int64(access)
	return op
}

func (op *Op) tokenPattern() []byte { return op.Arg }

func (op *Op) addedToken() (token TokenHash, name string, access TokenAccess) {
	end := int64(len(op.Key)) - min(max(op.M, 0), int64(len(op.Key)))
	return TokenHash(op.Key[:end]), string(op.Key[end:]), TokenAccess(op.K)
}

func tokenNeeds(op *Op) (Version, error) {
	if op.M != 0 || op.K != 0 {
		return Format2, nil
	}
	return patternNeeds(op)
}

// TokenRevokeOp removes the token with an id or a name.
func TokenRevokeOp(idOrName []byte) Op {
	if tokenID.Match(idOrName) {
		return Op{Kind: OpTokenRevoke, Arg: bytes.ToLower(idOrName)}
	}
	return Op{Kind: OpTokenRevoke, Key: []byte(hashName(string(idOrName)))}
}

func (op *Op) revoked() (id string, name nameHash) { return string(op.Arg), nameHash(op.Key) }

// GeneratorSetOp gives a name its settings.
func GeneratorSetOp(name []byte, settings snowflake.Generator) Op {
	return Op{Kind: OpGeneratorSet, Key: name, Arg: EncodeSettings(settings)}
}

func (op *Op) newSettings() snowflake.Generator { return DecodeSettings(string(op.Arg)) }

// WithPool gives an OpGeneratorSet the workers that the generator may lease.
func (op Op) WithPool(pool Pool) Op {
	op.N, op.M = pool.First, pool.Count
	return op
}

func (op *Op) pool() Pool { return Pool{op.N, op.M} }

func poolNeeds(op *Op) (Version, error) {
	if op.pool() != (Pool{}) {
		return Format2, nil
	}
	return Format1, nil
}

// MeaningItsEpoch lets an OpGeneratorSet have an epoch that looks like seconds.
func (op Op) MeaningItsEpoch() Op {
	op.K = 1
	return op
}

func (op *Op) epochIsMeant() bool { return op.K != 0 }

// WorkerLeaseOp gives a holder a window on one of a generator's workers.
func WorkerLeaseOp(name, holder []byte, lengthMs int64) Op {
	return Op{Kind: OpWorkerLease, Key: name, Arg: holder, N: lengthMs}
}

// WorkerReleaseOp lets others have the later windows of a holder's worker.
func WorkerReleaseOp(name, holder []byte) Op {
	return Op{Kind: OpWorkerRelease, Key: name, Arg: holder}
}

func (op *Op) holder() []byte { return op.Arg }

func (op *Op) windowMs() int64 { return op.N }

// SnowflakeOp takes count IDs from the generator with a name.
func SnowflakeOp(name []byte, count int64) Op { return Op{Kind: OpSnowflake, Key: name, N: count} }

// SetSnowflake is SnowflakeOp in place, for an operation that has only its flags.
func (op *Op) SetSnowflake(name []byte, count int64) {
	op.Kind, op.Key, op.N = OpSnowflake, name, count
}

// Seed adds to an OpSnowflake what the leader decides for all replicas: the
// randomness of a new tick's first sequence number, and the generator's debt.
func (op *Op) Seed(random uint16, debt time.Duration) {
	op.M, op.K = int64(random), debt.Milliseconds()
}

func (op *Op) seed() (random uint16, debtMs int64) { return uint16(op.M), op.K }

// SetMajorityTime adds the majority's time to an operation that takes it. The leader calls it.
func (op *Op) SetMajorityTime(unixMs int64) {
	if operations[op.Kind].timed {
		op.N = unixMs
	}
}

func (op *Op) majorityMs() int64 { return max(op.N, 0) }

// GuardUnchangedOp fails unless a key still has the Version that an OpWatch gave.
func GuardUnchangedOp(key []byte, version int64) Op {
	return Op{Kind: OpGuardUnchanged, Key: key, N: version}
}

func (op *Op) watchedVersion() int64 { return op.N }

// Covering makes a guard cancel the n operations after it if it fails.
func (op Op) Covering(n int) Op {
	op.M = int64(n)
	return op
}

func (op *Op) covered() int64 { return op.M }

// ScanOp looks at count keys from a cursor on, and lists those that match a glob.
func ScanOp(glob []byte, cursor, count int64) Op {
	return Op{Kind: OpScan, Arg: glob, N: cursor, M: count}
}

// KeysOp lists all keys that match a glob.
func KeysOp(glob []byte) Op { return Op{Kind: OpKeys, Arg: glob} }

func (op *Op) glob() []byte { return op.Arg }

func (op *Op) page() (cursor, count int64) { return op.N, op.M }

// LeaseOp asks for a range lease of a size, after the same entry has taken some IDs.
func LeaseOp(key []byte, size, justTaken int64) Op {
	return Op{Kind: OpLease, Key: key, N: size, M: justTaken}
}

// JustTaken is how many IDs an OpLease's entry took before it.
func (op *Op) JustTaken() int64 { return op.M }

// ExtendOp adds the IDs that follow a range lease to it.
func ExtendOp(key []byte, size, grantIndex int64) Op {
	return Op{Kind: OpExtend, Key: key, N: size, K: grantIndex}
}

func (op *Op) leaseSize() int64 { return op.N }

// GrantIndex names the range lease that an OpExtend, OpGiveBack or OpReserve is
// about, by the index of the entry that granted it.
func (op *Op) GrantIndex() int64 { return op.K }

// GiveBackOp ends a counter's range lease, and stores its exact value and deadline.
func GiveBackOp(key []byte, lastServed, deadlineMs, grantIndex int64) Op {
	return Op{Kind: OpGiveBack, Key: key, N: lastServed, M: deadlineMs, K: grantIndex}
}

// GiveBackPositionsOp ends the range lease of a generator, given by EncodeSettings.
func GiveBackPositionsOp(settings []byte, lastServed, grantIndex int64) Op {
	return Op{Kind: OpGiveBack, Flags: OnGenerator, Key: settings, N: lastServed, K: grantIndex}
}

// ReserveOp moves the bound of a generator's range lease, or starts one if grantIndex is 0.
func ReserveOp(settings []byte, lastServed int64, debt time.Duration, grantIndex int64) Op {
	return Op{Kind: OpReserve, Key: settings, N: lastServed, M: debt.Milliseconds(), K: grantIndex}
}

func (op *Op) lastServed() int64 { return op.N }

func (op *Op) debtMs() int64 { return op.M }
