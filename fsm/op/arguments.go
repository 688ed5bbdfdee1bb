package op

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

// This file says what an Op's n, m, k and Arg mean for each kind. Each constructor is followed by the methods that read
// the arguments back. Those methods do not check the Kind.

// With returns the operation with more flags.
func (o Op) With(flags Flags) Op {
	o.Flags |= flags
	return o
}

// Incr takes n IDs from a counter, or lowers it if n is negative.
func Incr(key []byte, n int64) Op { return Op{Kind: KindIncr, Key: key, n: n} }

// SetIncr is Incr in place, for the hot path. The operation keeps its flags, and must have no arguments yet.
func (o *Op) SetIncr(key []byte, n int64) { o.Kind, o.Key, o.n = KindIncr, key, n }

// Delta returns the n of an Incr or an IncrWithin.
func (o *Op) Delta() int64 { return o.n }

// Bounds limit the value that a KindIncrWithin may leave.
type Bounds struct {
	Lower, Upper int64
	// Saturate stops a counter at the bound that it would pass. Without Saturate, the counter stays unchanged.
	Saturate bool
}

// IncrWithin is Incr within bounds. It also replaces the key's deadline, as DeadlineAfterIncr describes.
func IncrWithin(key []byte, n int64, bounds Bounds) Op {
	o := Op{Kind: KindIncrWithin, Key: key, n: n, k: codec.Bit(bounds.Saturate)}
	if bounds.Lower != math.MinInt64 || bounds.Upper != math.MaxInt64 {
		o.Arg = binary.BigEndian.AppendUint64(make([]byte, 0, boundsBytes), uint64(bounds.Lower))
		o.Arg = binary.BigEndian.AppendUint64(o.Arg, uint64(bounds.Upper))
	}
	return o
}

const boundsBytes = 16

// Bounds returns the bounds of a KindIncrWithin.
func (o *Op) Bounds() Bounds {
	if len(o.Arg) != boundsBytes {
		return Bounds{math.MinInt64, math.MaxInt64, o.k != 0}
	}
	return Bounds{int64(binary.BigEndian.Uint64(o.Arg)), int64(binary.BigEndian.Uint64(o.Arg[boundsBytes/2:])), o.k != 0}
}

// NextOnce takes one ID, or repeats the ID that the same request ID got earlier.
func NextOnce(key, requestID []byte) Op {
	return Op{Kind: KindNext, Flags: Once, Key: key, Arg: requestID}
}

// RequestID returns the request ID of a NextOnce or a LookUpRequest.
func (o *Op) RequestID() []byte { return o.Arg }

// SetCaller tags a Next that has a request ID with the Identity of the sender's token, so that the store can limit
// each token's share of ONCE records.
func (o *Op) SetCaller(token TokenHash) {
	if o.Kind.Formats() && o.Has(Once) {
		o.k = token.Number()
	}
}

// Caller returns the Number of the hash that SetCaller got.
func (o *Op) Caller() int64 { return o.k }

// Range lends the wanted number of IDs or, near the counter's end, the remaining IDs if there are at least fewest.
func Range(key []byte, wanted, fewest int64) Op {
	return Op{Kind: KindRange, Key: key, n: wanted, m: fewest}
}

// RangeSize returns the arguments of a Range.
func (o *Op) RangeSize() (wanted, fewest int64) { return o.n, o.m }

// Report is a KindInfo that also tells the leader how many IDs of a local key the node has issued since its last
// report. The leader uses the count for the key's rate, and the store ignores it.
func Report(key []byte, issued int64) Op { return Op{Kind: KindInfo, Key: key, n: issued} }

// Reported is the number of IDs in a Report, or 0.
func (o *Op) Reported() int64 { return amount(o) }

// Raise raises a counter to at least a value. A deadline applies only if the raise creates the key.
func Raise(key []byte, value int64) Op { return Op{Kind: KindRaise, Key: key, n: value} }

// RaiseAt raises a dated counter to at least a value, in the period of a date.
func RaiseAt(key []byte, value int64, date Date) Op {
	return Op{Kind: KindRaiseAt, Key: key, n: value, m: int64(date)}
}

// Date returns the date of a RaiseAt or a KindNextWith.
func (o *Op) Date() Date { return Date(o.m) }

// Set sets a counter's value and deadline.
func Set(key []byte, value int64) Op { return Op{Kind: KindSet, Key: key, n: value} }

// Comparing turns a Set into a KindSetIf, which takes effect only if the key's value is (or is not) equal to text.
func (o Op) Comparing(text []byte, equal bool) Op {
	const longerThanAnyValue = len("-9223372036854775808") + 1
	o.Kind, o.Arg, o.k = KindSetIf, text[:min(len(text), longerThanAnyValue)], codec.Bit(equal)
	return o
}

// Comparison returns the arguments of Comparing.
func (o *Op) Comparison() (text []byte, equal bool) { return o.Arg, o.k != 0 }

// GuardSettable fails unless a KindSet with the same flags and no deadline would set the value.
func GuardSettable(key []byte, value int64) Op {
	return Op{Kind: KindGuardSettable, Key: key, n: value}
}

// Ledger lists up to count entries of a key's ledger, from a position on.
func Ledger(key []byte, from, count int64) Op {
	return Op{Kind: KindLedger, Key: key, n: from, m: count}
}

// LookUp finds the entry of an ID in a key's ledger.
func LookUp(key, id []byte) Op { return Op{Kind: KindLookUp, Key: key, Arg: id, n: int64(len(id))} }

// LookUpRequest finds the entry of the first ID that a request ID took.
func LookUpRequest(key, requestID []byte) Op {
	return Op{Kind: KindLookUpRequest, Key: key, Arg: requestID}
}

// Void marks the ledger entry of an ID as void.
func Void(key, id, reason []byte) Op {
	return Op{Kind: KindVoid, Key: key, Arg: slices.Concat(id, reason), n: int64(len(id))}
}

// RequireTaker limits a Void to the numbers that the token with an Identity took. The empty hash sets no limit.
func (o *Op) RequireTaker(identity TokenHash) { o.k = identity.Number() }

// RequiredTaker returns the Number of the hash that RequireTaker got.
func (o *Op) RequiredTaker() int64 { return o.k }

// IDAndReason returns the arguments of a Void or a LookUp.
func (o *Op) IDAndReason() (id, reason string) {
	end := min(max(o.n, 0), int64(len(o.Arg)))
	return string(o.Arg[:end]), string(o.Arg[end:])
}

// Floor sets the value above which new keys start.
func Floor(value int64) Op { return Op{Kind: KindFloor, n: value} }

// Value returns the value of a Raise, RaiseAt, Set, GuardSettable or Floor.
func (o *Op) Value() int64 { return o.n }

// WithDeadline gives an operation a deadline in Unix milliseconds or, with the flag Relative, in milliseconds from now.
func (o Op) WithDeadline(ms int64) Op {
	o.m = ms
	return o
}

// DeadlineMs returns the argument of WithDeadline or the deadline of a GiveBack. 0 is none.
func (o *Op) DeadlineMs() int64 { return o.m }

// RuleSet changes the rule of a pattern. patch is an encoded rule.Patch.
func RuleSet(pattern, patch []byte) Op {
	return Op{Kind: KindRuleSet, Flags: patternFlags(pattern), Key: pattern, Arg: patch}
}

// DropAll deletes the counters that match a pattern.
func DropAll(pattern []byte) Op { return Op{Kind: KindDropAll, Key: pattern} }

func patternFlags(pattern []byte) Flags {
	if patterns.Parse(string(pattern)).Infix() {
		return Infix
	}
	return 0
}

// Survey takes one step of the store's check of a deferred flush or rule change. The leader's planner sends the steps.
func Survey(deferred *Op) Op {
	return Op{Kind: KindSurvey, Flags: deferred.Flags &^ Joined, Key: deferred.Key, Arg: deferred.Arg, n: int64(deferred.Kind)}
}

// Surveyed returns the deferred operation of a Survey.
func (o *Op) Surveyed() Op {
	return Op{Kind: Kind(o.n), Flags: o.Flags &^ Joined, Key: o.Key, Arg: o.Arg}
}

// Sweep removes some expired rows, and continues the clean-up after a long flush or rule change. onTick means that the
// leader's timer caused the sweep; only such sweeps age an abandoned survey.
func Sweep(onTick bool) Op { return Op{Kind: KindSweep, n: codec.Bit(onTick)} }

// OnTick returns the argument of a Sweep.
func (o *Op) OnTick() bool { return o.n != 0 }

// Script asks the leader to act on the script with a SHA-1. Only the front end's script runner reads the request.
func Script(sha, request []byte) Op { return Op{Kind: KindScript, Key: sha, Arg: request} }

// TokenAdd lets a token use the keys that match a pattern.
func TokenAdd(token TokenHash, pattern []byte) Op {
	return Op{Kind: KindTokenAdd, Flags: patternFlags(pattern), Key: []byte(token), Arg: pattern}
}

// WithTokenSettings makes a TokenAdd also set the token's name (unless empty) and access (unless 0).
func (o Op) WithTokenSettings(name []byte, access TokenAccess) Op {
	o.Key, o.m, o.k = slices.Concat(o.Key, name), int64(len(name)), int64(access)
	return o
}

// WithTokenLimits makes a TokenAdd also set the limits that are named.
func (o Op) WithTokenLimits(limits TokenLimits) Op {
	if limits != (TokenLimits{}) {
		encoded := limits.append(nil)
		o.Flags, o.Key, o.n = o.Flags|Limited, slices.Concat(encoded, o.Key), int64(len(encoded))
	}
	return o
}

// AddedLimits returns the argument of WithTokenLimits.
func (o *Op) AddedLimits() TokenLimits {
	return readTokenLimits(codec.NewReader(o.Key[:o.limitsBytes()]))
}

func (o *Op) limitsBytes() int64 {
	return codec.Bit(o.Has(Limited)) * min(max(o.n, 0), int64(len(o.Key)))
}

// AddedToken returns the arguments of a TokenAdd and of WithTokenSettings.
func (o *Op) AddedToken() (token TokenHash, pattern []byte, name string, access TokenAccess) {
	key := o.Key[o.limitsBytes():]
	end := int64(len(key)) - min(max(o.m, 0), int64(len(key)))
	return TokenHash(key[:end]), o.Arg, string(key[end:]), TokenAccess(o.k)
}

// TokenRevoke removes the secret with an id, or the token with a name.
func TokenRevoke(idOrName []byte) Op {
	ref := RefToken(idOrName)
	return Op{Kind: KindTokenRevoke, Key: []byte(ref.Name), Arg: []byte(ref.ID)}
}

// Revoked returns the argument of a TokenRevoke.
func (o *Op) Revoked() TokenRef { return TokenRef{string(o.Arg), NameHash(o.Key)} }

// GeneratorSet creates or changes the generator with a name.
func GeneratorSet(name []byte, settings snowflake.Generator) Op {
	return Op{Kind: KindGeneratorSet, Key: name, Arg: EncodeSettings(settings)}
}

// WithPool gives a KindGeneratorSet the workers that the generator may lease.
func (o Op) WithPool(pool Pool) Op {
	o.n, o.m = pool.First, pool.Count
	return o
}

// MeaningItsEpoch lets a KindGeneratorSet have an epoch that looks like seconds.
func (o Op) MeaningItsEpoch() Op {
	o.k = 1
	return o
}

// NewGenerator returns the arguments of a GeneratorSet, of WithPool and of MeaningItsEpoch.
func (o *Op) NewGenerator() (settings snowflake.Generator, pool Pool, epochIsMeant bool) {
	return DecodeSettings(string(o.Arg)), Pool{o.n, o.m}, o.k != 0
}

// WorkerLease gives a holder a window on one of a generator's workers.
func WorkerLease(name, holder []byte, lengthMs int64) Op {
	return Op{Kind: KindWorkerLease, Key: name, Arg: holder, n: lengthMs}
}

// WorkerRelease frees a holder's worker, so that others can lease its later windows.
func WorkerRelease(name, holder []byte) Op {
	return Op{Kind: KindWorkerRelease, Key: name, Arg: holder}
}

// WorkerRequest returns the arguments of a WorkerLease or a WorkerRelease.
func (o *Op) WorkerRequest() (holder []byte, lengthMs int64) { return o.Arg, o.n }

// Snowflake takes count IDs from the generator with a name.
func Snowflake(name []byte, count int64) Op { return Op{Kind: KindSnowflake, Key: name, n: count} }

// SetSnowflake is Snowflake in place, for the hot path. The operation keeps its flags, and must have no arguments yet.
func (o *Op) SetSnowflake(name []byte, count int64) {
	o.Kind, o.Key, o.n = KindSnowflake, name, count
}

// Seed adds to a KindSnowflake what the leader decides for all replicas: the randomness for a new tick's first sequence
// number, and the generator's debt (see snowflake.Pace).
func (o *Op) Seed(random uint16, debt time.Duration) {
	o.m, o.k = int64(random), debt.Milliseconds()
}

// Seeded returns the arguments of Seed.
func (o *Op) Seeded() (random uint16, debtMs int64) { return uint16(o.m), o.k }

// SetMajorityTime adds the majority's time, if the kind is timed. The leader calls the method for every operation.
func (o *Op) SetMajorityTime(unixMs int64) {
	if operations[o.Kind].timed {
		o.n = unixMs
	}
}

// MajorityMs returns the argument of SetMajorityTime.
func (o *Op) MajorityMs() int64 { return max(o.n, 0) }

// GuardUnchanged fails unless a key still has the Version that a KindWatch gave.
func GuardUnchanged(key []byte, version int64) Op {
	return Op{Kind: KindGuardUnchanged, Key: key, n: version}
}

// WatchedVersion returns the version of a GuardUnchanged.
func (o *Op) WatchedVersion() int64 { return o.n }

// Covering makes a failed guard cancel the next n operations.
func (o Op) Covering(n int) Op {
	o.m = int64(n)
	return o
}

// Covered returns the argument of Covering.
func (o *Op) Covered() int64 { return o.m }

// Scan looks at count keys from a cursor on, and lists those that match a glob.
func Scan(glob []byte, cursor, count int64) Op {
	return Op{Kind: KindScan, Arg: glob, n: cursor, m: count}
}

// Keys lists all keys that match a glob.
func Keys(glob []byte) Op { return Op{Kind: KindKeys, Arg: glob} }

// ListFor limits a listing of keys or rules to the patterns of the token with a secret. Other kinds stay unchanged.
func (o *Op) ListFor(token TokenHash) {
	if operations[o.Kind].access == tokensFiltered {
		o.Key = []byte(token)
	}
}

// Lister returns the argument of ListFor.
func (o *Op) Lister() TokenHash { return TokenHash(o.Key) }

// Listing returns the arguments of a Scan, Keys or Ledger. from is a cursor or a ledger position.
func (o *Op) Listing() (glob []byte, from, count int64) { return o.Arg, o.n, o.m }

// Lease asks for a range lease of size IDs. justTaken is how many IDs of the key the same entry has already taken.
func Lease(key []byte, size, justTaken int64) Op {
	return Op{Kind: KindLease, Key: key, n: size, m: justTaken}
}

// JustTaken returns that argument of a Lease.
func (o *Op) JustTaken() int64 { return o.m }

// Extend lengthens a range lease by the size IDs that follow it.
func Extend(key []byte, size, grantIndex int64) Op {
	return Op{Kind: KindExtend, Key: key, n: size, k: grantIndex}
}

// LeaseSize returns the size of a Lease or an Extend.
func (o *Op) LeaseSize() int64 { return o.n }

// GrantIndex names the range lease of an Extend, GiveBack or Reserve, by the log index of the granting entry.
func (o *Op) GrantIndex() int64 { return o.k }

// GiveBack ends a counter's range lease, and stores the counter's exact value and deadline.
func GiveBack(key []byte, lastServed, deadlineMs, grantIndex int64) Op {
	return Op{Kind: KindGiveBack, Key: key, n: lastServed, m: deadlineMs, k: grantIndex}
}

// GiveBackPositions ends the range lease of a generator. settings comes from EncodeSettings.
func GiveBackPositions(settings []byte, lastServed, grantIndex int64) Op {
	return Op{Kind: KindGiveBack, Flags: OnGenerator, Key: settings, n: lastServed, k: grantIndex}
}

// Reserve moves the bound of a generator's range lease, or starts one if grantIndex is 0.
func Reserve(settings []byte, lastServed int64, debt time.Duration, grantIndex int64) Op {
	return Op{Kind: KindReserve, Key: settings, n: lastServed, m: debt.Milliseconds(), k: grantIndex}
}

// Served returns the lastServed of a give-back or a Reserve. debtMs has a meaning only for a Reserve.
func (o *Op) Served() (last, debtMs int64) { return o.n, o.m }
