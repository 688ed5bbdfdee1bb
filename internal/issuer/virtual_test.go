package issuer

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/raftnode/tenure"
)

const commitTime, linkSilence = time.Millisecond, 1500 * time.Millisecond

// A virtualNode is a lone leader in virtual time: the real issuer and store, over
// a log that only takes its time.
type virtualNode struct {
	client
	store   *fsm.Store
	started time.Time
	// broken makes commits fail.
	broken atomic.Bool
	// slowEntry, if set, runs once in the next commit, before its entry applies.
	slowEntry atomic.Pointer[func()]
	// heardEpoch stands for one that another member has announced.
	heardEpoch atomic.Int64
	// overdue is set once a call has taken so long that a follower's link would have been given up.
	overdue atomic.Bool

	lease           *tenure.Lease
	leader          *leader
	resigning, done chan struct{}
}

func runVirtual(t *testing.T, test func(*virtualNode)) {
	testcluster.InVirtualTime(t, func(t *testing.T, _ *testcluster.Pipes) {
		store := fsm.InMemory(fsm.FormatLimits)
		activation := op.Entry{Header: op.Header{Kind: op.Activate}, Format: dataformat.Newest()}
		if _, err := store.Apply(1, 0, activation.Encode()); err != nil {
			t.Fatal(err)
		}
		n := &virtualNode{client: client{t: t}, store: store, started: time.Now()}
		n.Issuer = newIssuer(nodeOf{n}, new(Stats), slog.New(slog.NewTextHandler(&n.output, nil)))
		n.lead()
		defer n.resign()
		defer n.Close()
		test(n)
	})
}

func (n *virtualNode) lead() {
	n.lease = &tenure.Lease{Least: 400 * time.Millisecond}
	n.resigning, n.done = make(chan struct{}), make(chan struct{})
	n.leader = n.newLeader(logOf{n})
	go func() {
		defer close(n.done)
		n.leader.Run()
	}()
}

func (n *virtualNode) resign() {
	close(n.resigning)
	<-n.done
}

func (n *virtualNode) handOver() {
	n.resign()
	n.lead()
}

func (n *virtualNode) entries() uint64 { return n.store.State().Applied }

// storedK is the value of k in the store, with any range lease.
func (n *virtualNode) storedK() int64 {
	res, _ := n.store.Read(new(onKey(op.KindGet, "k")), 0)
	return res.Reading().Value
}

type logOf struct{ *virtualNode }

func (l logOf) Resigning() <-chan struct{} { return l.resigning }

func (l logOf) Lease(elapsed time.Duration) (held, renew bool) { return l.lease.Held(elapsed) }

func (l logOf) Commit(batch op.Batch) ([][]op.Result, error) {
	began := time.Since(l.started)
	time.Sleep(commitTime)
	if l.broken.Load() {
		return nil, errors.New("no quorum")
	}
	if slow := l.slowEntry.Swap(nil); slow != nil {
		(*slow)()
	}
	entry := op.Entry{Header: op.Header{Kind: op.Renew}, Batch: batch, Format: dataformat.Newest()}
	outcome, err := l.store.Apply(l.entries()+1, 0, entry.Encode())
	if err != nil {
		panic(err)
	}
	l.lease.Renewed(began)
	return outcome.Results, nil
}

type nodeOf struct{ *virtualNode }

func (n nodeOf) Store() *fsm.Store                    { return n.store }
func (nodeOf) View() *raftnode.View                   { return &raftnode.View{Leader: "self"} }
func (n nodeOf) Epoch() int64                         { return max(n.store.Epoch(), n.heardEpoch.Load()) }
func (nodeOf) AnnounceEpoch(int64) []string           { return nil }
func (nodeOf) Status() raftnode.Status                { return raftnode.Status{} }
func (nodeOf) CaughtUp(uint64) bool                   { return true }
func (nodeOf) IsStandby() bool                        { return false }
func (nodeOf) RequireFormat(dataformat.Version) error { return nil }

func (n nodeOf) Now() pipeline.Instant {
	return pipeline.Instant{Elapsed: time.Since(n.started), UnixMs: n.wall().UnixMilli()}
}

func (n nodeOf) Do(token op.TokenHash, ops []op.Op, results []op.Result) (delay time.Duration, err error) {
	done := make(chan error, 1)
	call := pipeline.Call{
		ID: op.RequestID{Session: rand.Uint64(), Seq: 1}, Token: token, Ops: ops, Results: results, Finish: func(err error) { done <- err },
	}
	if !n.leader.Submit(&call) {
		defer time.AfterFunc(linkSilence, func() { n.overdue.Store(true) }).Stop()
		err = <-done
	}
	return call.Delay, err
}
