package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/planner"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/tenure"
)

// A leadership drives the real tenure, its renewer and its planner, as raftnode and the issuer
// do. Each step is an event of its own, so that anything can happen between two.
type leadership struct {
	*node
	core    *tenure.Tenure
	planner *planner.Planner // nil unless it serves
	reign   int              // its place in the workload's reigns, counted from 1

	// busy is set from a round's beginning to its end.
	busy bool
	// proposals has those in flight, each as the function that fails it.
	proposals []*func()
	// cancelled means that no more can be proposed; resigning, that the tenure should end in good order.
	cancelled, resigning bool
	successor            *node
}

var errAborted = errors.New("the proposal has timed out, or its term is over")

func (n *node) beginTenure() {
	if n.leads() && n.tenure == nil {
		n.tenure = &leadership{node: n, core: tenure.New(n.term, leaseLength, op.Seed{})}
		n.tenure.step()
	}
}

func (t *leadership) step() {
	step := t.core.Next(tenure.Facts{
		Resigning: t.resigning, EarlierLeases: t.leases.Remaining(), TimeKnown: !t.w.oneIn(20),
		Active: t.store.State().Format, Common: t.w.maxFormat,
	})
	switch step.Do {
	case tenure.Propose:
		t.propose(step.Entry, func(_ [][]op.Result, err error) {
			if err == nil {
				t.w.note(entryNames[step.Entry.Kind], "%s", t.name)
			}
			t.soon(t.step)
		})
	case tenure.Wait:
		t.after(min(step.Wait, t.w.upTo(2*leaseLength)), t.step)
	case tenure.Serve:
		t.serve()
	case tenure.End:
		t.tenure = nil
		t.soon(t.beginTenure)
		if t.successor != nil {
			t.successor.campaign()
		}
	}
}

func (t *leadership) serve() {
	t.w.note("tenure", "%s serves in term %d", t.name, t.core.Term)
	t.checkEarlierLeases()
	t.planner = planner.New(planner.Config{
		Store: t.store, Lease: t.core.Lease.Held, Limits: t.w.weather.limits, Random: t.w.random.Uint32,
		ZoneOffset: func(string, int64) (int64, bool) { return 0, true }, Scripts: scripts{}, Lock: noLock{},
	}, t.elapsed())
	t.w.beginReign(t)
	t.tick()
}

// checkEarlierLeases catches an overlap that is too short for a client to fall into.
func (t *leadership) checkEarlierLeases() {
	for _, n := range t.w.nodes {
		if n.process == nil || n.serving() == nil || n.tenure.core.Term >= t.core.Term {
			continue
		}
		if held, _ := n.tenure.core.Lease.Held(n.elapsed()); held {
			t.w.fail("LEADER LEASES OVERLAP: %s begins to serve, and that of %s still holds", t.name, n.name)
		}
	}
}

// stopServing is the end of the issuer's loop.
func (t *leadership) stopServing() {
	t.w.endReign(t)
	t.planner.Abandon()
	t.planner = nil
	t.soon(t.step)
}

// propose stands for Raft's Apply, which fails unless the entry applies here in time.
func (t *leadership) propose(proposal op.Entry, done func([][]op.Result, error)) {
	e := &entry{data: t.core.Encode(&proposal, t.store.State().Format), requests: proposal.Requests}
	e.header = proposal.Header
	var abort func()
	finish := func(outcome *fsm.Outcome, err error) {
		i := slices.Index(t.proposals, &abort)
		if i < 0 {
			return
		}
		t.proposals = slices.Delete(t.proposals, i, i+1)
		results, err := t.core.Applied(&proposal, outcome, err)
		if err != nil {
			t.soon(t.cancel)
		}
		done(results, err)
	}
	abort = func() { finish(nil, errAborted) }
	e.applied = func(outcome *fsm.Outcome) {
		if outcome.WrongTerm {
			t.w.note("wrong term", "%s's entry of term %d reached term %d", t.name, t.core.Term, e.term)
		}
		finish(outcome, nil)
	}
	t.proposals = append(t.proposals, &abort)
	cancelled := t.cancelled
	t.after(t.w.delay(t.w.weather.latency), func() { // the disk
		if cancelled || !t.leads() {
			abort()
			return
		}
		t.append(e)
		t.after(commitTimeout, abort)
	})
}

// cancel follows the end of the term, or a failed proposal.
func (t *leadership) cancel() {
	t.cancelled = true
	for _, abort := range slices.Clone(t.proposals) {
		(*abort)()
	}
	t.resign(nil)
}

// resign has the tenure give its ranges back, and hand over to a successor if there is one.
func (t *leadership) resign(successor *node) {
	t.resigning, t.successor = true, successor
	if t.planner != nil {
		t.planner.Resign()
		t.wake()
	}
}

func (t *leadership) submit(call *pipeline.Call) {
	if t.planner.Submit(call, t.now()) {
		t.w.counts["cache hit"]++
		call.Finish(nil)
	}
	if t.planner.Due() {
		t.wake()
	}
}

func (t *leadership) tick() {
	if t.planner != nil {
		t.planner.Tick()
		t.wake()
		t.after(t.w.interval(planner.TickInterval), t.tick)
	}
}

func (t *leadership) wake() {
	if !t.busy {
		t.busy = true
		t.soon(t.plan)
	}
}

func (t *leadership) plan() {
	round := t.planner.Plan(t.now())
	batch, ok := round.Batch()
	if !ok {
		t.finishRound(round)
		return
	}
	t.soon(func() {
		t.w.note("proposal", "%s: %v", t.name, shownBatch(batch))
		t.commit(batch, func(results [][]op.Result, err error) {
			if err != nil {
				t.stopServing()
				return
			}
			t.planner.Complete(results, t.now())
			t.soon(func() {
				round.Answer()
				t.finishRound(round)
			})
		})
	})
}

// commit stands for Tenure.Commit. It ends once the entry and all renewals behind it have.
func (t *leadership) commit(batch op.Batch, done func([][]op.Result, error)) {
	t.core.Lease.Fit(t.elapsed(), t.w.wantedLease())
	renewer := tenure.NewRenewer(&t.core.Lease, t.elapsed(), t.leases.LatestRenewal())
	var (
		results  [][]op.Result
		err      error
		ended    bool
		inFlight = 1
		watch    func()
	)
	leave := func([][]op.Result, error) {
		if inFlight--; inFlight > 0 {
			return
		} else if err == nil {
			renewer.Done()
		}
		t.soon(func() {
			if t.w.oneIn(2) { // the leader's timer may come first
				t.serveLapsed()
			}
			done(results, err)
		})
	}
	watch = func() {
		if ended {
			return
		}
		stored := t.leases.LatestRenewal()
		if renewer.Step(t.elapsed(), stored, uint64(t.committed) >= stored && t.term == t.core.Term && !t.cancelled) {
			t.w.note("bare renewal", "%s", t.name)
			inFlight++
			t.propose(t.core.Renewal(op.Batch{}), leave)
		}
		t.serveLapsed()
		t.after(t.w.interval(leaseLength/8), watch)
	}
	t.after(leaseLength/8, watch)
	t.propose(t.core.Renewal(batch), func(got [][]op.Result, failure error) {
		results, err, ended = got, failure, true
		leave(nil, nil)
	})
}

func (t *leadership) serveLapsed() {
	parked := t.planner.Parked()
	t.planner.ServeLapsed(t.now())
	t.w.counts["call served after a lapse"] += parked - t.planner.Parked()
}

func (t *leadership) finishRound(round *planner.Round) {
	if round.Last {
		t.stopServing()
		return
	}
	t.busy = false
	if t.planner.Due() {
		t.wake()
	}
}

// wantedLease is now and then far longer than usual, as when the disks have been slow for a moment.
func (w *world) wantedLease() time.Duration {
	if w.oneIn(10) {
		return w.upTo(4 * leaseLength)
	}
	return 0
}
