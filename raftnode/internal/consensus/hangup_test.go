package consensus

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

func anyLeads(nodes []*node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return n.Role() == peer.RoleLeader })
}

// raft's own timers are random, and now and then do as well. So these tests repeat.
const repeats = 5

func TestALeaderThatHangsUpIsReplacedAfterOneTimeout(t *testing.T) {
	for range repeats {
		onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
			timeout := nodes[0].cfg.ElectionTimeout
			commitOnAny(t, nodes[0])
			synctest.Wait()
			nodes[0].stop()
			time.Sleep(timeout - time.Millisecond)
			if anyLeads(nodes[1:]) {
				t.Fatal("there was an election within the timeout")
			}
			time.Sleep(timeout / 4)
			if !anyLeads(nodes[1:]) {
				t.Fatal("nobody leads")
			}
		})
	}
}

func TestAVoterThatLacksTheLastEntryDelaysNoElectionByATimeout(t *testing.T) {
	for i := range 2 * repeats {
		onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
			behind := nodes[1+i%2]
			commitOnAny(t, nodes[0])
			synctest.Wait()
			behind.withPort(func(p *port) { p.deaf = true })
			commitOnAny(t, nodes[0])
			synctest.Wait()
			nodes[0].stop()
			behind.withPort(func(p *port) { p.deaf = false })
			time.Sleep(behind.cfg.ElectionTimeout * 7 / 4)
			if !anyLeads(nodes[1:]) {
				t.Fatal("nobody leads")
			}
		})
	}
}

func TestAHangUpByALiveLeaderCausesNoElection(t *testing.T) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		before := nodes[1].cfg.Views.Current()
		for range 20 {
			nodes[0].instance().transport.CloseStreams()
			time.Sleep(2 * nodes[0].cfg.ElectionTimeout)
		}
		if now := nodes[1].cfg.Views.Current(); now != before {
			t.Fatalf("the view went from %+v to %+v", before, now)
		}
	})
}
