package planner

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// A flush, a rule change with a wildcard or a reset of the clock may bear on millions of counters. Before such a long
// change can enter the log, two things must be done, each in many small steps so that other keys are served meanwhile:
//
//   - The survey. If the store finds too many counters to check in one entry, it defers the
//     change. The store then checks some counters for each op.Survey that the job adds to a round.
//   - The drain. The cache gives back the range leases of the matching counters, and grants them
//     no new ones. The change goes into the same entry as the last give-backs, and so sees exact values.
//
// The caller only waits, but no single call may wait for long: it has a deadline, and a follower
// gives up a silent link. So a call whose change is not ready in time is answered as deferred, and
// its sender sends the same operations again. The job knows the change by those operations,
// and gives it up once no call has asked for it for a while. A change never runs without a caller.
//
// The job ends with its tenure. The store's survey is replicated, so the next leader goes on with it.

const (
	// maxChangeWait is how long a call stays parked for its change.
	maxChangeWait = 500 * time.Millisecond
	// changeKeptTime is how long the job goes on with a change that no call has asked for.
	changeKeptTime = 3 * time.Second
	// maxLongChanges bounds the job. Further changes wait for a place.
	maxLongChanges = 256
)

var everyCounter = []patterns.Pattern{{Wild: true}}

// A longChange is the operations of one call that bear on counters without naming them.
type longChange struct {
	// id is the encoding of those operations.
	id string
	// within has the counters to drain.
	within []patterns.Pattern
	// deferred is the operation that the store has deferred, or nil.
	deferred *op.Op
	// surveying means that the survey of deferred is not done, and stepDue that its next step need not wait for a tick.
	surveying, stepDue bool
	// begun means that the store had the survey at its last step.
	begun     bool
	keptUntil time.Duration
}

// longChangeOf returns nil if no operation needs the job.
func longChangeOf(ops []op.Op) *longChange {
	var wide []op.Op
	var within []patterns.Pattern
	all := false
	for i := range ops {
		switch ops[i].Kind.Scope() {
		case op.MatchingCounters, op.RulesAndGenerators:
			// This is the pattern's widest sense, which covers its sense in any data format.
			if pattern := patterns.Parse(string(ops[i].Key)); pattern.Wild {
				within = append(within, pattern)
			}
		case op.AllCounters, op.WholeStore:
			all = true
		default:
			continue
		}
		wide = append(wide, op.Op{Kind: ops[i].Kind, Flags: ops[i].Flags, Key: ops[i].Key, Arg: ops[i].Arg})
	}
	if wide == nil {
		return nil
	} else if all {
		within = everyCounter
	}
	return &longChange{id: string(op.AppendOps(nil, wide)), within: within}
}

// A changeJob takes long changes through their surveys and drains.
type changeJob struct {
	cache *cache.Cache
	// changes is in the order in which they get a step of their survey.
	changes []*longChange
	// draining has the cache's one drain, and stepping has a step in the entry in flight. Either may be nil.
	draining, stepping *longChange
	// moved means that a waiting call may get further in the next round.
	moved bool
}

// keep returns the job's own copy of a change, and keeps it for longer. It returns nil if the job is full.
func (j *changeJob) keep(change *longChange, now time.Duration) *longChange {
	i := slices.IndexFunc(j.changes, func(c *longChange) bool { return c.id == change.id })
	if i < 0 {
		if i = len(j.changes); i == maxLongChanges {
			return nil
		}
		j.changes = append(j.changes, &longChange{id: change.id, within: change.within})
	}
	j.changes[i].keptUntil = now + changeKeptTime
	return j.changes[i]
}

// prepare goes on with a change that a call waits for. Once it reports true, the
// call's operations must enter the entry that is being planned.
func (j *changeJob) prepare(change *longChange, now time.Duration) bool {
	c := j.keep(change, now)
	if c == nil || c.surveying {
		return false
	}
	if c.within != nil {
		if j.draining == nil {
			j.draining = c
			j.cache.BeginDrain(c.within)
		}
		if j.draining != c {
			return false
		}
		if j.moved = true; !j.cache.Drain() {
			return false
		}
	}
	j.end(func(other *longChange) bool { return other == c })
	return true
}

// end forgets the changes that are over.
func (j *changeJob) end(over func(*longChange) bool) {
	if j.draining != nil && over(j.draining) {
		j.endDrain()
	}
	before := len(j.changes)
	j.changes = slices.DeleteFunc(j.changes, over)
	j.moved = j.moved || len(j.changes) < before
}

func (j *changeJob) endDrain() {
	j.draining = nil
	j.cache.EndDrain()
}

// beginRound gives up the changes whose callers have left. On a tick every deferred change gets
// a step: one that waits for another's work asks again, and a finished survey is kept from ageing.
func (j *changeJob) beginRound(now time.Duration, ticked bool) {
	j.moved = false
	j.end(func(c *longChange) bool { return now >= c.keptUntil })
	for _, c := range j.changes {
		c.stepDue = c.stepDue || ticked && c.deferred != nil
	}
}

// beginSurvey takes a call that the store has deferred because of one of its operations.
func (j *changeJob) beginSurvey(call *pipeline.Call, cause *op.Op, now time.Duration) {
	if c := j.keep(longChangeOf(call.Ops[pipeline.FirstDeferred(call.Results):]), now); c != nil {
		c.deferred, c.surveying, c.stepDue, c.begun = new(cause.Clone()), true, true, false
		if j.draining == c { // for a second call with the same change; others may need the drain before the survey can end
			j.endDrain()
		}
	}
}

func (j *changeJob) nextStep() int {
	return slices.IndexFunc(j.changes, func(c *longChange) bool { return c.stepDue })
}

// due reports whether the next round has something to do for the job.
func (j *changeJob) due() bool { return j.moved || j.nextStep() >= 0 }

// appendStep adds at most one step of a survey to the leader's own operations. The changes take turns.
func (j *changeJob) appendStep(ops []op.Op) []op.Op {
	i := j.nextStep()
	if i < 0 {
		return ops
	}
	j.stepping = j.changes[i]
	j.changes = append(slices.Delete(j.changes, i, i+1), j.stepping)
	if j.stepping.begun {
		return append(ops, op.NextSurvey(j.stepping.deferred))
	}
	return append(ops, op.Survey(j.stepping.deferred))
}

// stepped takes the store's answer to that step. A change that must wait stays last in the order. The change that has
// the store's survey lets only one other go first, or many waiting changes would starve the survey that they wait for.
func (j *changeJob) stepped(step op.SurveyStep) {
	c := j.stepping
	if step != op.SurveyWaits {
		j.changes = slices.DeleteFunc(j.changes, func(other *longChange) bool { return other == c })
		j.changes = slices.Insert(j.changes, j.nextStep()+1, c)
	}
	j.stepping, c.stepDue, c.begun = nil, step == op.SurveyGoesOn, step != op.SurveyWaits
	if step == op.SurveyDone && c.surveying {
		c.surveying, j.moved = false, true
	}
}

// changeIsReady reports whether a call needs no long change, or its change can enter this round.
func (d *draft) changeIsReady(call *parkedCall) bool {
	p := d.planner
	if call.change == nil && call.Token == "" { // a token is refused any such operation
		call.change, call.deferAt = longChangeOf(call.Ops[call.from:]), p.now.Elapsed+maxChangeWait
	}
	if call.change == nil {
		return true
	}
	ready := p.job.prepare(call.change, p.now.Elapsed)
	d.drains = p.job.moved
	return ready
}

// keepOrDefer keeps a call parked, or tells its sender to send the rest again.
func (d *draft) keepOrDefer(call parkedCall) {
	if p := d.planner; p.now.Elapsed < call.deferAt && !p.closed {
		call.metLapse = false
		d.waiting, p.dormantCalls = append(d.waiting, call), p.dormantCalls+1
		return
	}
	d.takenOps += len(call.Ops)
	op.Defer(call.Results[call.from:])
	call.Finish(nil)
}
