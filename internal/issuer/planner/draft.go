package planner

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/snowflake"
)

// errNotInFormat answers an operation that the active data format lacks. A front end
// normally refuses the operation first, and names the members to upgrade.
var errNotInFormat = op.Refuse(op.NeedsUpgrade, "the active data format has no such operation; incrd status shows the members to upgrade")

// ErrTooFast answers a block whose Snowflakes would have to wait too long.
var ErrTooFast = op.Refuse(op.OverLimit, fmt.Sprintf("the generator cannot make these IDs within %v; "+
	"ask for fewer, or use a layout with more sequence bits", snowflake.MaxWait))

// A draft is a round while calls are being added to it. The draft tracks what the entry
// will change, because the store's answer about any of that would be out of date for a later call.
type draft struct {
	planner *Planner
	round   *Round
	// reshaped means that the entry changes more than single counters and generators.
	// drains means that the entry may have give-backs of counters that are not in touches.
	reshaped, drains bool
	reads            int // of the store, under the lock
	// takenOps and takenBytes measure the calls so far. ended means that no further call may be added.
	takenOps, takenBytes int
	ended                bool
	// waiting has the calls that must stay parked.
	waiting []parkedCall
	// ops has the logged operations of the call that is being added.
	ops []op.Op

	// steps counts the work of scripts, and scriptBytes their effects. tried is the trial of those that need the log.
	steps       int
	scriptBytes int64
	tried       tried
}

func (d *draft) add(call parkedCall) {
	store := d.planner.cfg.Store
	switch {
	case call.awaitsRoom && !d.hasRoomForScripts():
		d.waiting = append(d.waiting, call)
	case call.Retry && slices.ContainsFunc(d.waiting, func(first parkedCall) bool { return first.ID == call.ID }):
		d.waiting = append(d.waiting, call)
		d.planner.dormantCalls++ // the first attempt causes whatever round is due
	case call.Retry && slices.ContainsFunc(d.round.logged, func(first *pipeline.Call) bool { return first.ID == call.ID }):
		d.waiting = append(d.waiting, call) // a later round finds the first attempt's results
	case call.Retry && store.Replay(call.ID, call.Results):
		d.takenOps += len(call.Ops)
		call.Finish(nil)
	case call.Retry && !store.Remembers(call.Generation): // the first attempt may have run, and its results been forgotten
		call.Finish(pipeline.ErrUnknown)
	case len(call.Ops) == 1 && call.Ops[0].Kind == op.KindRanking && call.Token == "":
		d.takenOps++
		call.Results[0] = d.planner.rank()
		call.Finish(nil)
	case len(call.Ops) == 1 && call.Ops[0].Kind.Lists() && d.planner.checkToken(call.Token, call.Ops) == nil:
		d.takenOps++
		call.Ops[0].ListFor(call.Token)
		d.round.Listings = append(d.round.Listings, call.Call)
	case d.planner.logIsFull && isLarge(call.Ops[call.from:]):
		d.awaitLogRoom(call)
	case !d.changeIsReady(&call):
		d.keepOrDefer(call)
	default:
		d.addBlocks(call)
	}
}

// full reports whether the round takes no more calls.
func (d *draft) full() bool {
	return d.ended || d.takenOps >= maxRoundOps || d.takenBytes >= maxRoundBytes || d.fillsDisk()
}

func (d *draft) addBlocks(call parkedCall) {
	mayBeDeferred := false // then every later block must be in the entry, so that the store defers it too
	var loggedBytes int64
	prefetched := 0
	for start, end := call.from, 0; start < len(call.Ops); start = end {
		end = op.BlockEnd(call.Ops, start)
		block, results := call.Ops[start:end], call.Results[start:end]
		if start >= prefetched {
			prefetched = start + d.planner.cache.Prefetch(call.Ops[start:])
		}
		scripted, wide := d.take(call.Call, block)
		if scripted && !d.hasRoomForScripts() {
			if start == call.from {
				d.waiting = append(d.waiting, parkedCall{Call: call.Call, from: start, awaitsRoom: true})
				return
			}
			// The call has had its turn. Deferring the rest also bounds the replies that one request gathers.
			op.Defer(call.Results[start:])
			break
		}
		if !mayBeDeferred && d.planner.serveBlock(call.Call, start, end, d.readerFor(block), &d.steps) {
			continue
		}
		bytes, limit := entryBytes(block), d.round.room.MaxCallBytes
		if op.Reached(bytes, limit) {
			op.Reject(results, refuseLargeBlock(limit))
			continue
		}
		if loggedBytes += bytes; op.Reached(loggedBytes, limit) {
			op.Defer(call.Results[start:])
			break
		}
		switch refusal := d.admit(call.Call, block); {
		case refusal != nil:
			op.Reject(results, refusal)
		case scripted && followsReshaping(block):
			op.Reject(results, errLateScript)
		case scripted:
			d.addWithScripts(call.Call, block, results)
		default:
			for i := range block {
				d.touch(&block[i])
			}
			d.ops = append(slices.Grow(d.ops, len(call.Ops)-start), block...)
			clear(results)
			if len(block) == 1 && block[0].Kind == op.KindIncr && !op.Reached(loggedBytes+bytes*int64(len(call.Ops)-end), limit) {
				repeats := d.addRepeats(call.Ops[start:], call.Results[start:])
				end, loggedBytes = end+repeats, loggedBytes+bytes*int64(repeats)
			}
		}
		mayBeDeferred = mayBeDeferred || wide
	}
	if d.ops == nil {
		call.Finish(nil)
		return
	}
	request := op.Request{ID: call.ID, Served: op.AppendResults(nil, call.Results), Ops: d.ops}
	request.By, request.Quota = d.senderOf(call.Call)
	d.round.requests = append(d.round.requests, request)
	d.round.logged = append(d.round.logged, call.Call)
	d.ops = nil
}

// addRepeats adds the copies that follow a logged increment, as in the pipeline of a gapless key, and returns how many
// there are. Whatever was decided for the increment holds for them too.
func (d *draft) addRepeats(ops []op.Op, results []op.Result) int {
	first, n := &ops[0], 0
	if first.IDs() <= 0 || first.IDs() > math.MaxInt64/int64(len(ops)) {
		return 0
	}
	for n+1 < len(ops) && ops[n+1].Equals(first) && op.BlockEnd(ops, n+1) == n+2 {
		n++
	}
	if n == 0 {
		return 0
	}
	all := *first
	all.SetIncr(first.Key, first.IDs()*int64(n))
	d.touch(&all)
	d.takenOps, d.takenBytes = d.takenOps+n, d.takenBytes+n*len(first.Key)
	d.ops = append(d.ops, ops[1:1+n]...)
	clear(results[1 : 1+n])
	return n
}

// senderOf names a call's token for a ledger, and gives the token's limits.
func (d *draft) senderOf(call *pipeline.Call) (by string, quota op.Quota) {
	if call.Token == "" {
		return "", quota
	}
	reach := d.planner.cfg.Store.Reach(call.Token)
	by = cmp.Or(reach.Name, call.Token.ID())
	if d.planner.format < dataformat.V3 {
		return by, quota
	}
	return op.Sign(by, reach.Identity), op.Quota{Token: reach.Identity.Number(), TokenLimits: reach.Limits}
}

// take counts a block towards the round, and reports whether it has a script or a wide operation.
func (d *draft) take(call *pipeline.Call, block []op.Op) (scripted, wide bool) {
	d.takenOps += len(block)
	for i := range block {
		o := &block[i]
		d.stamp(call, o)
		d.takenBytes += len(o.Key) + len(o.Arg)
		// Two operations end the round. A new generator's IDs cannot be paced until the
		// store has the generator, and after a reset of the clock the round's time is wrong.
		d.ended = d.ended || o.Kind.Scope() == op.AllGenerators || o.Kind.Scope() == op.RulesAndGenerators || o.Kind.Scope() == op.WholeStore
		scripted, wide = scripted || o.Kind == op.KindScript, wide || o.Kind.Wide()
	}
	return scripted, wide
}

// stamp adds to an operation what only the leader knows.
func (d *draft) stamp(call *pipeline.Call, o *op.Op) {
	o.SetMajorityTime(d.round.MajorityMs)
	switch {
	case o.Has(op.Once):
		o.SetCaller(d.planner.cfg.Store.Reach(call.Token).Identity)
	case o.Kind == op.KindVoid:
		o.RequireTaker("") // an earlier attempt may have been stamped under another ACCESS
		if reach := d.planner.cfg.Store.Reach(call.Token); reach.Access != op.AccessWrite {
			o.RequireTaker(reach.Identity)
		}
	}
}

// readerFor gives no reads to a block that may need more than a round allows, since the reads
// would keep the lock in vain. Such a block goes through the log, unless the cache has all its keys.
func (d *draft) readerFor(block []op.Op) storeReader {
	if len(block) > maxRoundReads || len(block) > maxMixedReads && d.ops != nil {
		return noReads
	}
	return d.read
}

// read answers an operation from the store, if nothing in this entry changes the answer.
func (d *draft) read(o *op.Op, res *op.Result) (ok bool) {
	if !o.Kind.Reads() || o.Kind.Guards() || o.Kind.Lists() || d.reshaped || d.drains || d.reads >= maxRoundReads {
		return false
	}
	switch o.Kind.Scope() {
	case op.OneCounter:
		ok = !d.planner.touches.has(o.Key)
	case op.KeySpace:
		ok = len(d.planner.touches.list) == 0
	case op.CatalogOnly:
		ok = true
	default: // the store does not have the exact values of keys with range leases
	}
	if ok {
		*res, ok = d.planner.cfg.Store.Read(o, d.round.NowMs)
		d.reads, d.takenBytes = d.reads+1+len(res.Text)/readBytes, d.takenBytes+len(res.Text)
	}
	// If this process was paused, the store may have applied a later leader's entries. A value
	// may then be the end of that leader's range lease, which no client has been given.
	ok = ok && d.planner.cfg.Store.Term() == d.planner.term
	if ok && o.Kind == op.KindInfo {
		d.planner.cache.Describe(o, res)
	}
	return ok
}

// admit returns the reason why a block may not enter the log, or nil. An entry with an
// operation that the active format lacks would stop every node.
func (d *draft) admit(call *pipeline.Call, block []op.Op) error {
	for i := range block {
		needs, err := fsm.Needs(&block[i])
		if err != nil || needs > d.planner.format || block[i].Kind.Scope() == op.LeaderOnly {
			return errNotInFormat
		}
	}
	for i := range block {
		if block[i].Kind == op.KindSnowflake && !d.planner.cache.Pace(&block[i], &call.Delay) {
			return ErrTooFast
		}
	}
	return nil
}
