package fsm

import "github.com/incrd/incrd/internal/codec"

// An operation is one row of operations. The first three fields and apply are
// required. The zero value of each other field is the cautious choice.
type operation struct {
	// since is the first format that has it.
	since  Version
	scope  Scope
	effect effect

	access access
	// retry is for one that writes. All others are safe to repeat.
	retry Retry
	// ids says how many IDs it asks for.
	ids func(*Op) int64
	// dated means that it reads the entry's zone offsets, and timed that it takes the majority's time.
	dated, timed bool
	// epoch reads the epoch in its result, if it can outdate the nodes' ranges.
	epoch func(Result) int64
	// needs returns the first format that has its arguments, if a later one than since adds any.
	needs func(*Op) (Version, error)
	apply func(*txn, *Op) Result
}

// A Scope is what an operation reads or changes. The leader gives back the range
// leases within it before the operation enters the log, so that the store is exact.
type Scope uint8

// The scopes.
const (
	OneCounter       Scope = iota + 1 // the counter named by Key
	MatchingCounters                  // the counters that match the pattern in Key
	AllCounters
	OneGenerator // the positions of the generator named by Key
	AllGenerators
	KeySpace      // which counters exist and where new ones start, but no value
	CatalogOnly   // rules, tokens, generators' settings, worker leases or the time, in ways that no range lease depends on
	LeaderOnly    // the range leases themselves; no client may send it
	WholeStore    // every counter and generator
	AsItsCommands // a script: the leader finds out by running it
)

type effect uint8

const (
	writes effect = iota + 1
	reads
	guards // reads, and can cancel the operations after it
	lists  // reads a frozen view, for as long as that takes
)

// An access says which tokens may run an operation on a Key that they match.
type access uint8

const (
	noTokens access = iota
	tokens
	tokensIfIssuing // and writers, whatever it does
	writers         // those with AccessWrite
	writersAnywhere // whatever the Key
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

// onCounter runs a function on the counter that the operation names.
func onCounter(apply func(*txn, *Op, *counter) Result) func(*txn, *Op) Result {
	return func(t *txn, op *Op) Result { return apply(t, op, &t.latest) }
}

// Scope says what the operation reads or changes.
func (k Kind) Scope() Scope { return operations[k].scope }

// Reads reports whether the operation changes nothing.
func (k Kind) Reads() bool { return operations[k].effect > writes }

// Guards reports whether the operation can cancel those after it.
func (k Kind) Guards() bool { return operations[k].effect == guards }

// Lists reports whether the operation is a listing.
func (k Kind) Lists() bool { return operations[k].effect == lists }

// OnCounter reports whether the Key of a client's operation is a counter's.
func (k Kind) OnCounter() bool { return operations[k].scope == OneCounter }

// Wide reports whether the operation may bear on any number of counters. From
// format 2 on it can be deferred, and with it the rest of its request.
func (k Kind) Wide() bool { return k.Scope() == MatchingCounters || k.Scope() == AllCounters }

// Dated reports whether the operation needs its entry to carry the zones' offsets.
func (k Kind) Dated() bool { return operations[k].dated }

func (k Kind) known() bool { return operations[k].since != 0 }

// IDs is how many IDs the operation asks of its counter or generator.
func (op *Op) IDs() int64 {
	if ids := operations[op.Kind].ids; ids != nil {
		return ids(op)
	}
	return 0
}

// Issued is how many IDs of counters and of generators the operation has handed out.
func (op *Op) Issued(res *Result) (counters, snowflakes int64) {
	switch {
	case res.Code > OKLocal:
		return 0, 0
	case op.Kind == OpSnowflake:
		return 0, op.IDs()
	case op.Kind == OpIncrWithin:
		return max(res.Applied(), 0), 0
	case op.Kind == OpRange:
		return res.Loan().Count(), 0
	case op.Kind == OpScript:
		reply := res.ScriptReply()
		return reply.Counters, reply.Snowflakes
	default:
		return op.IDs(), 0
	}
}

// Retry says what happens if a client runs the operation a second time.
func (op *Op) Retry() Retry {
	switch retry := operations[op.Kind].retry; {
	case op.Kind.Reads(), op.Has(ReadOnly), retry == RetrySkips && op.Has(Once):
		return RetrySafe
	case retry == RetrySkips && op.IDs() == 0:
		return RetryUnsafe // it lowers the counter
	default:
		return retry
	}
}

// Needs returns the first format that has the operation, or an error if none does.
// An operation must not enter the log before that format is active.
func (op *Op) Needs() (Version, error) {
	spec := &operations[op.Kind]
	switch {
	case spec.since == 0 || len(op.Key) > MaxKeyBytes:
		return 0, codec.ErrMalformed
	case spec.needs == nil:
		return spec.since, nil
	}
	needs, err := spec.needs(op)
	return max(needs, spec.since), err
}
