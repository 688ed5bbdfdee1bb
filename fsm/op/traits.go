package op

import (
	"github.com/incrd/incrd/fsm/dataformat"
)

// An operation is one row of the table operations. scope and effect are required. For every other field, the zero value
// is the cautious choice.
type operation struct {
	scope  Scope
	effect effect

	// since is the data format that added the kind, if later than dataformat.OldestServed.
	since  dataformat.Version
	access access
	// retry applies to kinds that write. All other kinds are safe to repeat.
	retry Retry
	// ids returns how many IDs an operation asks for.
	ids func(*Op) int64
	// dated kinds read the entry's zone offsets, and timed kinds take the majority's time.
	dated, timed bool
	// epoch reads the epoch from the result of a kind that can make the nodes' ranges obsolete.
	epoch func(Result) int64
}

func amount(o *Op) int64 { return max(o.n, 0) }

func one(*Op) int64 { return 1 }

// A Scope is what an operation reads or changes. Before the operation enters the log, the leader gives back the range
// leases within the scope, so that the operation sees exact values.
type Scope uint8

// The scopes.
const (
	OneCounter       Scope = iota + 1 // the counter named by Key
	MatchingCounters                  // the counters that match the pattern in Key
	AllCounters
	OneGenerator // the positions of the generator named by Key
	AllGenerators
	RulesAndGenerators // MatchingCounters and AllGenerators
	KeySpace           // which counters exist and where new ones start, but no value
	CatalogOnly        // rules, tokens, generators' settings, worker leases or the time, in ways that no range lease depends on
	LeaderOnly         // the range leases themselves; clients cannot send these kinds
	WholeStore         // every counter and generator
	AsItsCommands      // a script: the leader finds out by running it
)

type effect uint8

const (
	writes effect = iota + 1
	reads
	guards // reads, and can cancel the following operations
	lists  // reads a frozen view outside the log, and may take long
)

// An access says which tokens may run an operation whose Key matches one of their patterns. A token with
// AccessRead runs only kinds that change nothing.
type access uint8

const (
	noTokens access = iota
	tokens
	tokensIfIssuing // any token if the operation takes IDs, and otherwise writers
	writers         // tokens with AccessWrite
	writersAnywhere // writers, whether or not they match the Key
	tokensFiltered  // any token; the listing shows only what lies within the token's patterns
)

// A Retry says what happens if a client runs an operation a second time.
type Retry uint8

// The outcomes of a second run.
const (
	// RetryUnsafe may do harm, so the client must find out whether the first ran.
	RetryUnsafe Retry = iota
	// RetrySkips wastes the first run's IDs, which only a gapless key minds.
	RetrySkips
	// RetrySafe does no harm.
	RetrySafe
)

// Scope says what the operation reads or changes.
func (k Kind) Scope() Scope { return operations[k].scope }

// Reads reports whether the operation changes nothing.
func (k Kind) Reads() bool { return operations[k].effect > writes }

// Guards reports whether the operation can cancel the following operations.
func (k Kind) Guards() bool { return operations[k].effect == guards }

// Lists reports whether the operation is a listing.
func (k Kind) Lists() bool { return operations[k].effect == lists }

// OnCounter reports whether the operation comes from a client and its Key names a counter.
func (k Kind) OnCounter() bool { return operations[k].scope == OneCounter }

// Wide reports whether the operation is a flush, a drop by pattern or a rule change, which may affect any number of
// counters. From data format 2 on, the store can defer such an operation, together with the rest of its request.
func (k Kind) Wide() bool {
	return k.Scope() == MatchingCounters || k.Scope() == AllCounters || k.Scope() == RulesAndGenerators
}

// Dated reports whether the operation needs its entry to carry the zones' offsets.
func (k Kind) Dated() bool { return operations[k].dated }

// Formats reports whether the operation gives IDs in their key's FORMAT, and not bare numbers.
func (k Kind) Formats() bool { return k == KindNext || k == KindNextWith }

// Known reports whether this release has the kind.
func (k Kind) Known() bool { return operations[k].scope != 0 }

// Since is the first data format that may serve the kind.
func (k Kind) Since() dataformat.Version { return max(operations[k].since, dataformat.OldestServed) }

// IDs is how many IDs the operation asks for.
func (o *Op) IDs() int64 {
	if ids := operations[o.Kind].ids; ids != nil {
		return ids(o)
	}
	return 0
}

// Issued is how many IDs of counters and of generators the operation handed out, given its result.
func (o *Op) Issued(res *Result) (counters, snowflakes int64) {
	switch {
	case res.Code > OKLocal:
		return 0, 0
	case o.Kind == KindSnowflake:
		return 0, o.IDs()
	case o.Kind == KindIncrWithin:
		return max(res.Applied(), 0), 0
	case o.Kind == KindRange:
		return res.Loan().Count(), 0
	case o.Kind == KindScript:
		reply := res.ScriptReply()
		return reply.Counters, reply.Snowflakes
	default:
		return o.IDs(), 0
	}
}

// Retry says what happens if a client runs the operation a second time.
func (o *Op) Retry() Retry {
	switch retry := operations[o.Kind].retry; {
	case o.Kind.Reads(), o.Has(ReadOnly), retry == RetrySkips && o.Has(Once):
		return RetrySafe
	case retry == RetrySkips && o.IDs() == 0:
		return RetryUnsafe // it lowers the counter
	default:
		return retry
	}
}

// Scriptable reports whether a script's commands may use the kind.
func (k Kind) Scriptable() bool { return k.Scope() == OneCounter || k.Scope() == OneGenerator }

// ListsMany reports whether the operation is a listing that may take long.
func (o *Op) ListsMany() bool {
	const shortScanCount = 1000
	_, _, count := o.Listing()
	return o.Kind == KindKeys || o.Kind == KindTryConfigure || o.Kind == KindConfiguration || o.Kind == KindScan && count > shortScanCount
}
