package simulation

import (
	"bytes"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

// An entry is in the log at one index under one term, and never changes. So two
// logs agree up to wherever they hold the same pointer.
type entry struct {
	term     uint64
	header   op.Header
	data     []byte
	requests []op.Request
	// applied tells the proposer, unless that has given up.
	applied  func(*fsm.Outcome)
	proposer *process
	// results is what the first replica made of it.
	results []byte
}

// A replica keeps Raft's promises and no others: one leader in a term, whose log
// has every committed entry. Elections need no timeout, and a deposed leader may
// not hear of it for any length of time.
type replica struct {
	leader             *node // as far as it knows, or nil
	committed, applied int
	// The store applies nothing before the elapsed time busyUntil.
	busyUntil time.Duration
	// matched is how much of the log each other node has, while this one leads.
	matched map[*node]int
}

func (n *node) leads() bool { return n.process != nil && n.leader == n }

func (n *node) lastTerm() uint64 {
	if len(n.log) == 0 {
		return 0
	}
	return n.log[len(n.log)-1].term
}

// reaches lists the running nodes that this one reaches, itself included, that pass a test.
func (n *node) reaches(agrees func(*node) bool) (nodes []*node, majority bool) {
	for _, other := range n.w.nodes {
		if other.running() && other.side == n.side && agrees(other) {
			nodes = append(nodes, other)
		}
	}
	return nodes, n.running() && 2*len(nodes) > len(n.w.nodes)
}

// campaign makes the node the leader if a majority would vote for it.
func (n *node) campaign() {
	voters, won := n.reaches(func(voter *node) bool {
		return n.lastTerm() > voter.lastTerm() || n.lastTerm() == voter.lastTerm() && len(n.log) >= len(voter.log)
	})
	if !won {
		return
	}
	var term uint64
	for _, voter := range voters {
		term = max(term, voter.term+1)
	}
	n.w.note("election", "%s leads term %d", n.name, term)
	for _, other := range n.w.nodes {
		if other.process != nil {
			n.w.endReign(other.tenure)
		}
	}
	for _, voter := range voters {
		voter.follow(term, nil)
	}
	n.leader, n.matched = n, map[*node]int{}
	n.soon(n.beginTenure)
}

// follow takes on a term and its leader, which may be unknown.
func (n *node) follow(term uint64, leader *node) {
	if term == n.term && leader == n.leader {
		return
	}
	n.term, n.leader = term, leader
	if t := n.tenure; t != nil {
		n.soon(t.cancel)
	}
	n.retireLink()
}

// noteStored tells the book of the log's entries from a place on.
func (n *node) noteStored(from int) {
	for i, e := range n.log[from:] {
		n.leases.Stored(e.header, e.term, uint64(from+i+1))
	}
}

// append gives an entry the node's present term, whichever it was proposed in.
func (n *node) append(e *entry) {
	e.term, e.proposer = n.term, n.process
	n.log = append(n.log, e)
	n.noteStored(len(n.log) - 1)
	n.soon(n.replicate)
}

// replicate sends the whole log, which a follower may get late or out of order.
func (n *node) replicate() {
	for _, follower := range n.w.nodes {
		if follower == n || !n.leads() {
			continue
		}
		term, log, committed, snap, p := n.term, n.log, n.committed, n.snapshot, n.process
		n.send(follower, func() {
			matched := follower.accept(n, term, log, committed, snap)
			answerTerm := follower.term
			follower.send(n, func() {
				if n.process == p {
					n.acknowledged(follower, term, answerTerm, matched)
				}
			})
		})
	}
}

func (n *node) accept(leader *node, term uint64, log []*entry, committed int, snap snapshot) (matched int) {
	if term < n.term {
		return 0
	}
	n.follow(term, leader)
	common := min(len(log), len(n.log))
	for common > 0 && log[common-1] != n.log[common-1] {
		common--
	}
	if common < len(log) {
		if common < len(n.log) {
			n.w.note("truncation", "%s drops %d entries", n.name, len(n.log)-common)
			n.log = slices.Clip(n.log[:common])
		}
		n.log = append(n.log, log[common:]...)
		if common < snap.entries {
			n.w.note("installation", "%s takes a snapshot of %d entries", n.name, snap.entries)
			n.restore(snap)
			common = snap.entries
		}
		n.noteStored(common)
	}
	n.commitUpTo(committed)
	return len(log)
}

func (n *node) acknowledged(follower *node, term, followerTerm uint64, matched int) {
	if followerTerm > n.term {
		n.follow(followerTerm, nil)
	}
	if !n.leads() || term != n.term || matched <= n.matched[follower] {
		return
	}
	n.matched[follower] = matched
	copies := 1
	for _, has := range n.matched {
		if has >= matched {
			copies++
		}
	}
	if 2*copies > len(n.w.nodes) && n.log[matched-1].term == n.term {
		n.commitUpTo(matched)
	}
}

func (n *node) commitUpTo(committed int) {
	if committed > n.committed {
		n.committed = committed
		if n.w.weather.stalls && n.w.oneIn(100) {
			n.busyUntil = n.elapsed() + n.w.upTo(4*leaseLength)
		}
		n.soon(n.applyCommitted)
	}
}

func (n *node) applyCommitted() {
	if wait := n.busyUntil - n.elapsed(); wait > 0 {
		n.after(wait, n.applyCommitted)
		return
	}
	for n.applied < n.committed {
		e := n.log[n.applied]
		n.applied++
		outcome, err := n.store.Apply(uint64(n.applied), e.term, e.data)
		if err != nil {
			n.w.fail("%s stops: %w", n.name, err)
			return
		}
		results := []byte{}
		for _, ofRequest := range outcome.Results {
			results = op.AppendResults(results, ofRequest)
		}
		if e.results != nil && !bytes.Equal(e.results, results) {
			n.w.fail("REPLICAS DIFFER: %s gets other results from entry %d", n.name, n.applied)
		}
		if e.results == nil && !outcome.WrongTerm {
			n.w.noteRun(e.requests)
		}
		e.results = results
		if e.proposer == n.process {
			n.soon(func() { e.applied(outcome) })
		}
	}
}

func (w *world) noteRun(requests []op.Request) {
	for _, request := range requests {
		if w.ran[request.ID] {
			w.fail("WRITE RAN TWICE: %v", shownOps(request.Ops))
		}
		w.ran[request.ID] = request.ID != op.RequestID{}
	}
}

// leader returns the node that can commit, or nil.
func (w *world) leader() *node {
	for _, n := range w.nodes {
		if _, majority := n.reaches(func(other *node) bool { return other.term <= n.term }); majority && n.leads() {
			return n
		}
	}
	return nil
}

// superviseElections stands for Raft's timers: it sends heartbeats, and holds an
// election while nobody can commit.
func (w *world) superviseElections() {
	if w.leader() == nil {
		pick(w, w.nodes...).campaign()
	}
	for _, n := range w.nodes {
		if n.running() {
			n.replicate()
		}
	}
	w.after(w.interval(electionTimeout), w.superviseElections)
}

func (w *world) served() bool { return w.caughtUp() && w.leader().serving() != nil }

func (w *world) caughtUp() bool {
	leader := w.leader()
	return leader != nil && !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.applied != len(leader.log) })
}
