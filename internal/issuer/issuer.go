// Package issuer picks the path for each request: a node's own ranges, the
// leader's range leases, or the log. It is the one API that the front ends call.
package issuer

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/issuer/planner"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode"
)

// MaxCount is the most Snowflakes, UUIDs or listed IDs in one reply.
const MaxCount = 100_000

// The errors of a request that did not get through.
const (
	ErrLoading = op.Error("LOADING no leader is available: start a majority of the nodes; it is safe to retry")
	ErrUnknown = op.Error("UNKNOWN the leader was lost or too slow, and this write may or may not have happened; read the key before retrying")
	ErrDenied  = planner.ErrDenied
)

// errNoCluster is ErrLoading on a node that knows of no cluster.
const errNoCluster = op.Error("LOADING no leader is available: start a majority of the nodes, or run incrd init for a new cluster; it is safe to retry")

// node is the part of raftnode.Node that an issuer uses. Tests put a node in virtual time in its place.
type node interface {
	Do(token op.TokenHash, ops []op.Op, results []op.Result) (delay time.Duration, err error)
	Store() *fsm.Store
	Now() pipeline.Instant
	View() *raftnode.View
	CaughtUp(index uint64) bool
	IsStandby() bool
	RequireFormat(dataformat.Version) error
	Epoch() int64
	AnnounceEpoch(epoch int64) (unconfirmed []string)
	Status() raftnode.Status
}

// An Issuer serves one node's clients.
type Issuer struct {
	Describer
	log     *slog.Logger
	stats   *Stats
	scripts pipeline.Scripts
	limits  cache.Limits
	room    func() pipeline.Room
	local   localKeys
	tokens  tokenMeters

	listingTurns chan struct{} // a semaphore for long listings

	stop   context.CancelFunc
	upkeep sync.WaitGroup
}

// New starts serving on a node, whose cache as the leader is sized by Go's memory limit. Close the issuer before the node.
func New(node *raftnode.Node, scripts pipeline.Scripts, stats *Stats, log *slog.Logger) *Issuer {
	is := newIssuer(node, stats, log)
	is.scripts, is.limits, is.room = scripts, cache.LimitsWithin(debug.SetMemoryLimit(-1)), node.Room
	stats.CacheLimit.Store(int64(is.limits.Keys))
	node.Lead(func(tenure *raftnode.Tenure) raftnode.Leader { return is.newLeader(tenure) })
	return is
}

func newIssuer(node node, stats *Stats, log *slog.Logger) *Issuer {
	ctx, stop := context.WithCancel(context.Background())
	is := &Issuer{
		Describer: Describer{node, newZones(log)}, log: log, stats: stats, limits: cache.DefaultLimits, local: localKeys{keys: map[string]*localKey{}},
		listingTurns: make(chan struct{}, longListings), stop: stop,
	}
	is.upkeep.Go(func() { is.keepStocked(ctx) })
	return is
}

// Close ends the work in the background.
func (is *Issuer) Close() {
	is.stop()
	is.upkeep.Wait()
}

// RequireFormat returns nil once a data format is active, and otherwise says which members to upgrade.
func (is *Issuer) RequireFormat(format dataformat.Version) error {
	err := is.node.RequireFormat(format)
	if errors.Is(err, pipeline.ErrNoLeader) {
		is.stats.Loading.Add(1)
		return ErrLoading
	}
	return err
}

// Stats counts what the node has done.
func (is *Issuer) Stats() *Stats { return is.stats }

// Do runs a pipeline of operations in order, and fills in a result for each.
// The token limits what the operations may do; the empty token has full access.
func (is *Issuer) Do(token op.TokenHash, ops []op.Op, results []op.Result) {
	is.DoContext(context.Background(), token, ops, results)
}

// DoContext is Do, but gives up a long listing, flush or rule change when ctx ends. Other operations ignore ctx.
func (is *Issuer) DoContext(ctx context.Context, token op.TokenHash, ops []op.Op, results []op.Result) {
	switch {
	case len(ops) == 1 && ops[0].ListsMany():
		var err error
		results[0], err = is.listHere(ctx, token, ops[0])
		if err != nil {
			op.Reject(results, err)
		}
	case is.local.any.Load():
		is.doWithLocal(context.Background(), ctx, token, ops, results)
	default:
		is.route(ctx, token, ops, results)
	}
	is.count(token, ops, results)
}

// One runs the single operation of an HTTP request, and notes its time, its token's use and any refusal.
func (is *Issuer) One(token op.TokenHash, o op.Op) (op.Result, error) {
	results, began := make([]op.Result, 1), time.Now()
	is.Do(token, []op.Op{o}, results)
	is.stats.HTTPTimes.Observe(0, time.Since(began))
	err := results[0].Err()
	is.NoteUse(token)
	is.NoteError(token, err)
	if refusal, ok := errors.AsType[op.Refusal](err); ok {
		is.stats.Refusals.Note(refusal, is.log, func() string { return "HTTP" })
	}
	return results[0], err
}

// send makes one call to the leader. It reports whether the leader deferred some operations, and whether the call got through.
func (is *Issuer) send(token op.TokenHash, ops []op.Op, results []op.Result) (deferred, ok bool) {
	if len(ops) == 0 {
		return false, true
	}
	delay, err := is.node.Do(token, ops, results)
	if err != nil {
		is.fail(ops, results, errors.Is(err, pipeline.ErrUnknown))
		return false, false
	}
	var r review
	r.add(is, ops, results)
	if r.epoch > 0 {
		is.announce(r.epoch)
	}
	if passed := r.passed; passed != nil {
		// The node fetches a range before it replies, so a client that has been served once can be served without a quorum.
		restock(context.Background(), slices.Compact(passed))
	}
	if delay > 0 {
		time.Sleep(delay)
	}
	return r.deferred, true
}

// A review is what a node must do about the leader's results before it replies.
type review struct {
	deferred bool
	// epoch must be announced to the other members, unless it is 0.
	epoch int64
	// passed has the local keys of which the leader has issued an ID.
	passed []*localKey
}

func (r *review) add(is *Issuer, ops []op.Op, results []op.Result) {
	for i := range results {
		switch o, res := &ops[i], &results[i]; {
		case res.Code == op.Rejected:
			r.deferred = r.deferred || isCause(*res)
		case o.Kind == op.KindScript && res.Code == op.OK:
			ops, results := res.ScriptReply().ForNodes()
			r.add(is, ops, results)
		case !is.isLocalID(o, res):
			r.epoch = max(r.epoch, res.Epoch(o.Kind))
		default:
			if k := is.passLocal(o.Key, res.Issue().Last); k != nil {
				r.passed = append(r.passed, k)
			}
		}
	}
}

// fail answers operations that got no answer from a leader. uncertain means that they may have run. If any
// of them must not run twice, all get UNKNOWN: LOADING makes some clients send the whole pipeline again.
func (is *Issuer) fail(ops []op.Op, results []op.Result, uncertain bool) {
	err, count := ErrLoading, &is.stats.Loading
	switch {
	case uncertain && slices.ContainsFunc(ops, func(o op.Op) bool { return !is.repeatable(&o) }):
		err, count = ErrUnknown, &is.stats.Unknown
	case is.node.Status().AwaitsInit:
		err = errNoCluster
	}
	for start := 0; start < len(ops); start = op.BlockEnd(ops, start) {
		count.Add(1)
	}
	op.Reject(results, err)
}

// repeatable reports whether a second run of an operation is harmless, or only skips numbers of a key that may have gaps.
//
// The rule comes from this node's copy of the store. A node that has not yet applied a change to MODE gapless can
// therefore answer LOADING where UNKNOWN is due, and the client's retry leaves a gap. Setting the rule before the key's
// first use avoids this.
func (is *Issuer) repeatable(o *op.Op) bool {
	if retry := o.Retry(); retry != op.RetrySkips {
		return retry == op.RetrySafe
	}
	// A node that is still joining may lack any rule, however old.
	return is.node.CaughtUp(0) && !is.node.Store().Rule(o.Key).Exact()
}

// Permits reports whether a token exists and may run an operation, which may be nil. It
// lets a front end refuse early; the leader checks every operation again.
func (is *Issuer) Permits(token op.TokenHash, o *op.Op) bool {
	return is.HasToken(token, func(reach op.Reach) bool { return o == nil || reach.Permits(o) })
}

// mayTakeLocally reports whether a token may take an operation's IDs from the node's own ranges. If not, the leader
// decides.
func (is *Issuer) mayTakeLocally(token op.TokenHash, o *op.Op) bool {
	reach := is.node.Store().Reach(token)
	return reach.Permits(o) && reach.Limits.AllowsCount(o)
}

// HasToken reports whether a token exists and passes a test.
func (is *Issuer) HasToken(token op.TokenHash, test func(op.Reach) bool) bool {
	permits := func(reach op.Reach) bool { return !reach.Empty() && test(reach) }
	if permits(is.node.Store().Reach(token)) {
		return true
	}
	if is.node.View().Leader == "" {
		return false
	}
	// This node's copy may not have the latest SEQ.TOKEN ADD yet.
	results := make([]op.Result, 1)
	is.route(context.Background(), "", []op.Op{{Kind: op.KindToken, Key: []byte(token)}}, results)
	return results[0].Code == op.OK && permits(op.DecodeReach(results[0].Text))
}

// TokenName is empty for a token that has no name, or does not exist.
func (is *Issuer) TokenName(token op.TokenHash) (name string) {
	is.HasToken(token, func(r op.Reach) bool { name = r.Name; return true })
	return name
}
