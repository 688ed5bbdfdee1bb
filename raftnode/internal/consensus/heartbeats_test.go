package consensus

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// overhear counts the messages that a node gets during some work, and finds the longest silence.
func overhear(n *node, work func()) (messages int, silence time.Duration) {
	last := time.Now()
	n.withPort(func(p *port) { p.heard = nil })
	work()
	n.withPort(func(p *port) {
		messages = len(p.heard)
		for _, at := range append(p.heard, time.Now()) {
			silence, last = max(silence, at.Sub(last)), at
		}
	})
	return messages, silence
}

func TestAnIdleLeaderSendsLittleButNeverFallsSilent(t *testing.T) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		const timeouts = 100
		timeout := nodes[0].cfg.ElectionTimeout
		time.Sleep(idleAfter)
		messages, silence := overhear(nodes[1], func() { time.Sleep(timeouts * timeout) })
		if messages > 3*timeouts || silence > timeout/2 {
			t.Fatalf("%d messages in %d timeouts, and a silence of %v", messages, timeouts, silence)
		}
	})
}

func TestALeaderWithTrafficKeepsRaftsPaceOfHeartbeats(t *testing.T) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		time.Sleep(idleAfter)
		_, silence := overhear(nodes[1], func() {
			for range 10 {
				commitOnAny(t, nodes[0])
				time.Sleep(idleAfter / 2)
			}
		})
		if silence > nodes[0].cfg.ElectionTimeout/5 {
			t.Fatalf("a silence of %v", silence)
		}
	})
}

func TestOnlyAnIdleLeaderDelaysHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := heartbeatGate{electionTimeout: time.Second, delays: map[termPeer]delay{}}
		empty := &raft.AppendEntriesRequest{PrevLogEntry: 1}
		waitAfter := func(appends ...*raft.AppendEntriesRequest) time.Duration {
			began := time.Now()
			for _, req := range appends {
				g.noteAppend("n2", req)
			}
			g.await("n2", 0, nil)
			return time.Since(began)
		}
		if idle := waitAfter(empty); idle != g.electionTimeout/2 {
			t.Errorf("an idle leader's heartbeat waited %v", idle)
		}
		if busy := waitAfter(empty, &raft.AppendEntriesRequest{Entries: []*raft.Log{{}}}) + waitAfter(empty); busy != 0 {
			t.Errorf("a busy leader's heartbeats waited %v", busy)
		}
	})
}

func TestAnIdleLeaderThatIsNotHeardStepsDown(t *testing.T) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		time.Sleep(idleAfter)
		nodes[0].withPort(func(p *port) { p.mute = true })
		time.Sleep(nodes[0].cfg.ElectionTimeout * 5 / 4)
		if nodes[0].Role() == peer.RoleLeader {
			t.Fatal("it still leads")
		}
	})
}
