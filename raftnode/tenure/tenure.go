// Package tenure has the decisions that keep two leaders from serving at once: the steps
// of a tenure, and the leader lease. It does no I/O and reads no clock. Its driver passes
// in what it knows and carries the steps out, so a real node and the simulation run the same code.
package tenure

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// timePause is how often a new tenure asks again whether the majority's time is known.
const timePause = 5 * time.Millisecond

var errWrongTerm = errors.New("the entry did not apply in its own term")

// A Tenure is one node's right to serve, from the moment that every earlier leader has certainly
// stopped until the first doubt. A node that wins an election goes through these steps in order:
//
//  1. It commits a claim. Once the claim has applied, so has every entry of earlier tenures.
//  2. It waits until every earlier leader lease has run out, and until it knows the majority's time.
//  3. It activates the newest data format that all members allow. So a tenure serves in one format.
//  4. It serves, until it resigns or a commit fails.
//  5. It commits a release, which spares the next leader the wait for this tenure's lease.
//
// A failed proposal ends the tenure, because the entry may still be committed, and the leader would no longer know what
// the store holds. The node may then begin another tenure, even within the same Raft term.
//
// Only one goroutine may call Next. The other methods are safe for concurrent use.
type Tenure struct {
	// Term is the Raft term that the tenure lies in.
	Term  uint64
	Lease Lease

	seed   op.Seed
	stage  stage
	failed atomic.Bool
}

type stage uint8

const (
	begun stage = iota
	claimed
	served
	released
)

// New begins a tenure. seed becomes the cluster's, if this tenure activates the first data format that has one.
func New(term uint64, leaseLength time.Duration, seed op.Seed) *Tenure {
	return &Tenure{Term: term, Lease: Lease{Least: leaseLength}, seed: seed}
}

// Facts are what the node knows at the moment of a step.
type Facts struct {
	// Resigning means that the node wants to stand down, or no longer leads in the tenure's term.
	Resigning bool
	// EarlierLeases is how much longer an earlier leader may serve. See Book.
	EarlierLeases time.Duration
	TimeKnown     bool
	// Active is the store's data format, and Common the newest that every member allows.
	Active, Common dataformat.Version
	// Site is the one that the cluster was founded with.
	Site site.Site
}

// An Action is what a Step asks of the driver.
type Action uint8

// The actions.
const (
	// Propose asks the driver to commit the step's Entry, by way of Encode and Applied.
	Propose Action = iota
	// Wait asks for a pause of the step's Wait. The driver may cut it short.
	Wait
	// Serve asks the driver to take requests, until it has given its range leases back or a commit has failed.
	Serve
	End
)

// A Step is the next thing for the driver to do.
type Step struct {
	Do    Action
	Entry op.Entry
	Wait  time.Duration
}

// Next returns the next step. The driver calls it again once that step is over.
func (t *Tenure) Next(f Facts) Step {
	switch {
	case t.failed.Load() || t.stage == released:
		return Step{Do: End}
	case t.stage == begun:
		t.stage = claimed
		return Step{Entry: op.Entry{Header: op.Header{Kind: op.Claim}}}
	case t.stage == served:
		t.stage = released
		return Step{Entry: op.Entry{Header: op.Header{Kind: op.Release}}}
	case f.Resigning:
		return Step{Do: End} // without a release, which would also cancel the wait for an earlier leader's lease
	case f.EarlierLeases > 0:
		return Step{Do: Wait, Wait: f.EarlierLeases}
	case !f.TimeKnown:
		return Step{Do: Wait, Wait: timePause}
	case f.Common > f.Active:
		return Step{Entry: op.Entry{Header: op.Header{Kind: op.Activate}, Format: f.Common, Seed: t.seed, Site: f.Site}}
	default:
		t.stage = served
		return Step{Do: Serve}
	}
}

// Renewal returns the entry that runs a batch, which may be empty, and renews the leader lease.
func (t *Tenure) Renewal(batch op.Batch) op.Entry {
	return op.Entry{Header: op.Header{Kind: op.Renew, Lease: t.Lease.length()}, Batch: batch}
}

// Encode gives an entry the tenure's term and the active data format, and returns its bytes for the log.
func (t *Tenure) Encode(e *op.Entry, active dataformat.Version) []byte {
	e.Term, e.Format = t.Term, max(e.Format, active)
	return e.Encode()
}

// Applied takes the end of a proposal: the store's outcome, or the error that came instead.
// It returns the results of the entry's requests. After an error the tenure is over.
func (t *Tenure) Applied(e *op.Entry, outcome *fsm.Outcome, err error) ([][]op.Result, error) {
	if err == nil && (outcome == nil || outcome.WrongTerm || len(outcome.Results) != len(e.Requests)) {
		err = errWrongTerm
	}
	if err != nil {
		t.failed.Store(true)
		return nil, err
	}
	return outcome.Results, nil
}
