package simulation

import (
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/retry"
)

// A router drives the real retries as raftnode's Do does, over a model of the link to the leader.
type router struct {
	requests []*request
	sessions []op.RequestID // that are free
	link     *link
	// newestLinks has each follower's latest link that has reached this node.
	newestLinks map[*node]int
}

// A link is a follower's connection to one leader in one term.
type link struct {
	number  int
	leader  *node
	term    uint64
	waiting []*request
}

// A request is a client's pipeline on the node that read it.
type request struct {
	pipeline.Call
	attempts retry.Attempts
	// done gets the results, or ErrNoLeader if nothing ran, or ErrUnknown.
	done func([]op.Result, error)
}

// route sends again what the leader has deferred, as the issuer does.
func (n *node) route(ops []op.Op, done func([]op.Result, error)) {
	n.do(ops, func(results []op.Result, err error) {
		start := pipeline.FirstDeferred(results)
		if start < 0 {
			done(results, err)
			return
		}
		n.w.note("deferred", "%s: %v", n.name, shownOps(ops[start:]))
		n.route(ops[start:], func(rest []op.Result, err error) {
			switch {
			case err == nil:
				done(append(results[:start], rest...), nil)
			case start > 0:
				done(nil, pipeline.ErrUnknown)
			default:
				done(nil, err)
			}
		})
	})
}

func (n *node) do(ops []op.Op, done func([]op.Result, error)) {
	r := &request{Call: pipeline.Call{Ops: ops}, done: done}
	n.requests = append(n.requests, r)
	n.soon(func() {
		r.ID.Session = n.w.random.Uint64()
		if last := len(n.sessions) - 1; last >= 0 {
			r.ID, n.sessions = n.sessions[last], n.sessions[:last]
		}
		r.attempts = retry.Begin(&r.Call, n.store.Generation(), leaderWait)
		n.attempt(r)
	})
}

// copyFor makes the call of one attempt, as if it had crossed the wire.
func (r *request) copyFor(finish func(*pipeline.Call, error)) *pipeline.Call {
	call := &pipeline.Call{ID: r.ID, Retry: r.Retry, Generation: r.Generation, Ops: slices.Clone(r.Ops), Results: make([]op.Result, len(r.Ops))}
	call.Finish = func(err error) { finish(call, err) }
	return call
}

func (n *node) serving() *leadership {
	if n.tenure == nil || n.tenure.planner == nil {
		return nil
	}
	return n.tenure
}

func (n *node) attempt(r *request) {
	if r.Retry {
		n.w.note("retry", "%s: %v", n.name, shownOps(r.Ops))
	}
	switch t := n.serving(); {
	case t != nil:
		t.submit(r.copyFor(func(call *pipeline.Call, err error) { n.soon(func() { n.attempted(r, call, err) }) }))
	case n.leader == nil || n.leader == n:
		n.attempted(r, nil, pipeline.ErrNoLeader)
	default:
		n.forward(r)
	}
}

func (n *node) attempted(r *request, call *pipeline.Call, err error) {
	if err == nil {
		n.after(call.Delay, func() { n.answer(r, call.Results, nil) })
		return
	}
	// The wait ends early if the leader changes. To try again sooner than that only adds events.
	wait := r.attempts.Failed(err, startOfTime.Add(n.elapsed()), false)
	n.after(min(wait, n.w.upTo(electionTimeout)), func() {
		if err := r.attempts.Verdict(startOfTime.Add(n.elapsed()), false); err != nil {
			n.answer(r, nil, err)
		} else {
			n.attempt(r)
		}
	})
}

func (n *node) answer(r *request, results []op.Result, err error) {
	n.requests = slices.DeleteFunc(n.requests, func(other *request) bool { return other == r })
	if retry.KeepsSession(err) {
		n.sessions = append(n.sessions, r.ID)
	}
	r.done(results, err)
}

// dropRequests leaves the clients of a crashed node in doubt.
func (n *node) dropRequests() {
	for _, r := range n.requests {
		r.done(nil, pipeline.ErrUnknown)
	}
}

func (n *node) forward(r *request) {
	if n.link == nil {
		n.w.counts["link"]++
		n.link = &link{number: n.w.counts["link"], leader: n.leader, term: n.term}
	}
	l, p := n.link, n.process
	l.waiting = append(l.waiting, r)
	answered := false
	call := r.copyFor(func(call *pipeline.Call, err error) {
		if n.w.weather.lossy && n.w.oneIn(40) {
			n.w.note("lost reply", "to %s: %v", n.name, shownOps(call.Ops))
			return
		}
		l.leader.send(n, func() {
			if i := slices.Index(l.waiting, r); i >= 0 && n.process == p {
				l.waiting, answered = slices.Delete(l.waiting, i, i+1), true
				n.attempted(r, call, err)
			}
		})
	})
	n.send(l.leader, func() { l.leader.receive(n, l, call) })
	patience := commitTimeout
	if n.w.weather.lossy {
		patience = electionTimeout*11/10 + n.w.upTo(pick(n.w, electionTimeout, commitTimeout)) // the connection may break
	}
	n.after(patience, func() {
		if !answered {
			n.breakLink(l)
		}
	})
}

// receive drops what arrives over a link that a newer one has cut off.
func (n *node) receive(from *node, l *link, call *pipeline.Call) {
	if l.number < n.newestLinks[from] {
		return
	}
	if n.newestLinks == nil {
		n.newestLinks = map[*node]int{}
	}
	n.newestLinks[from] = l.number
	if t := n.serving(); t != nil && t.core.Term == l.term {
		t.submit(call)
	} else {
		call.Finish(pipeline.ErrNoLeader)
	}
}

// retireLink gives the replies from a former leader a moment to arrive.
func (n *node) retireLink() {
	if l := n.link; l != nil {
		n.link = nil
		n.after(electionTimeout, func() { n.breakLink(l) })
	}
}

func (n *node) breakLink(l *link) {
	if n.link == l {
		n.link = nil
	}
	for _, r := range l.waiting {
		n.attempted(r, nil, pipeline.ErrUnknown)
	}
	l.waiting = nil
}
