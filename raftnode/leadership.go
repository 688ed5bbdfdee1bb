package raftnode

import (
	"context"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/consensus"
)

// A Leader serves requests for one Tenure.
type Leader interface {
	// Run returns when the term is done, or resigning and wound up. By then it
	// has finished every call, and Submit refuses new ones.
	Run()
	// Submit either answers a call at once and returns true, or returns false
	// and calls its Finish, possibly before it returns.
	Submit(*Call) bool
}

// A service is a Tenure with the Leader that serves it.
type service struct {
	*Tenure
	Leader
}

// leadership lets others keep the node from leading.
type leadership struct {
	mu      sync.Mutex // guards all below
	holds   int        // while above 0, no term begins
	current *Tenure
	ended   chan struct{} // closed when current has been wound up
}

// Lead makes the node serve, through a new Leader, whenever Raft elects it.
func (n *Node) Lead(newLeader func(*Tenure) Leader) {
	n.workers.Go(func() {
		for {
			view, ok := n.views.Await(n.ctx, func(v *consensus.View) bool { return v.Leader == n.self.ID })
			if !ok {
				return
			}
			n.raft.RecoverFromStuckTransfer(n.leadOnce(view, newLeader))
			if !sleep(n.ctx, 2*time.Millisecond) {
				return
			}
		}
	})
}

func (n *Node) leadOnce(view *consensus.View, newLeader func(*Tenure) Leader) error {
	l := &n.leadership
	l.mu.Lock()
	if l.holds > 0 {
		l.mu.Unlock()
		return nil
	}
	term, ended := &Tenure{node: n, number: view.Term}, make(chan struct{})
	term.lease.Length = n.cfg.leaseLength()
	term.ctx, term.cancel = n.views.WhileLeads(n.ctx, view.Leader, view.Term)
	term.resigning, term.resign = context.WithCancel(term.ctx)
	l.current, l.ended = term, ended
	l.mu.Unlock()
	defer close(ended)
	defer term.cancel()

	// Once this has applied, so has every entry of earlier leaders and terms.
	if _, err := term.propose(&fsm.Entry{Header: fsm.Header{Kind: fsm.Claim}}); err != nil {
		return err
	}
	if !n.alone() && !sleep(term.resigning, n.leases.remaining()) {
		return nil
	}
	for !n.clock.settled() {
		n.directory.hurry()
		if !sleep(term.resigning, 5*time.Millisecond) {
			return nil
		}
	}
	if err := n.activate(term); err != nil {
		return err
	}
	serving := &service{term, newLeader(term)}
	n.views.SetService(serving)
	serving.Run()
	n.views.SetService(nil)
	// This spares the next leader its wait. It does nothing if the term has failed.
	_, err := term.propose(&fsm.Entry{Header: fsm.Header{Kind: fsm.Release}})
	return err
}

// standDown winds up the current term, if any, and keeps the node from
// beginning another until resume is called.
func (n *Node) standDown() (resume func()) {
	l := &n.leadership
	l.mu.Lock()
	l.holds++
	term, ended := l.current, l.ended
	l.mu.Unlock()
	if term != nil {
		term.resign()
		<-ended
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.holds--
	}
}

func (s *service) Term() uint64 { return s.number }

func (s *service) Submit(call *pipeline.Call) bool { return s.Leader.Submit((*Call)(call)) }
