package issuer

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// An oldLeader runs each call in an entry of its own, and never takes a survey's step unasked.
type oldLeader struct {
	nodeOf
	mu   sync.Mutex
	sent map[op.Kind]int
}

func (l *oldLeader) Do(_ op.TokenHash, ops []op.Op, results []op.Result) (time.Duration, error) {
	time.Sleep(commitTime)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent[ops[0].Kind]++
	entry := op.Entry{Header: op.Header{Kind: op.Renew}, Batch: op.Batch{Requests: []op.Request{{Ops: ops}}}, Format: dataformat.V2}
	outcome, err := l.store.Apply(l.entries()+1, 0, entry.Encode())
	if err == nil {
		copy(results, outcome.Results[0])
	}
	return 0, err
}

// runWithOldLeader has keys whose survey takes 50 steps.
func runWithOldLeader(t *testing.T, test func(*virtualNode, *oldLeader)) {
	synctest.Test(t, func(t *testing.T) {
		store := fsm.InMemory(fsm.Limits{PieceRows: manyKeys / 50, EntryRows: manyKeys / 25, SweepRows: 10})
		activation := op.Entry{Header: op.Header{Kind: op.Activate}, Format: dataformat.V2}
		if _, err := store.Apply(1, 0, activation.Encode()); err != nil {
			t.Fatal(err)
		}
		n := &virtualNode{client: client{t: t}, store: store, started: time.Now()}
		leader := &oldLeader{nodeOf: nodeOf{n}, sent: map[op.Kind]int{}}
		n.Issuer = newIssuer(leader, new(Stats), slog.New(slog.DiscardHandler))
		defer n.Close()
		n.createMany()
		clear(leader.sent)
		test(n, leader)
	})
}

// Each send of the change makes such a leader give back the range leases of all its keys.
func TestAnOldLeaderGetsAChangeAgainOnlyAfterItsSurvey(t *testing.T) {
	runWithOldLeader(t, func(n *virtualNode, leader *oldLeader) {
		n.must(op.Op{Kind: op.KindFlush})
		if flushes, steps := leader.sent[op.KindFlush], leader.sent[op.KindSurvey]; flushes != 2 || steps < 50 {
			t.Fatalf("%d flushes and %d steps were sent", flushes, steps)
		}
	})
}

func TestAChangeThatWaitsAtAnOldLeaderPausesAndGivesUp(t *testing.T) {
	runWithOldLeader(t, func(n *virtualNode, leader *oldLeader) {
		n.must(op.Survey(&op.Op{Kind: op.KindFlush})) // no sweep ages this survey
		_, err := n.One("", ruleOp(t, "k1", "MAX", "9"))
		if steps := leader.sent[op.KindSurvey]; !errors.Is(err, errSlowChange) || steps > int(maxChangeTime/(10*commitTime)) {
			t.Fatalf("got %v after %d steps", err, steps)
		}
	})
}
