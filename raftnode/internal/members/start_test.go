package members

import (
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/raftnode/internal/fencing"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

type memoryFile[T any] struct{ value T }

func (f *memoryFile[T]) Load() T      { return f.value }
func (f *memoryFile[T]) Save(value T) { f.value = value }

func (n *fakeNode) Position() peer.Position { return peer.Position{Term: 1, Index: commitIndex} }

// beginIncarnation gives the node a real fencer, on a folder with some earlier incarnations.
func (n *fakeNode) beginIncarnation(history fencing.IncarnationHistory) {
	n.history = &memoryFile[fencing.IncarnationHistory]{history}
	var err error
	n.fencer, err = fencing.Begin(fencing.Config{
		Self: n.Member, Data: n, History: n.history, Notes: new(memoryFile[fencing.Notes]), Log: slog.New(slog.DiscardHandler),
	})
	succeeds(n.c.t, err)
}

// copyAt returns a process that is starting on a copy of the node's folder.
func (n *fakeNode) copyAt(addr string) *fakeNode {
	twin := n.c.add(n.Name, func(cfg *Config) { cfg.Self.Peer = addr })
	n.c.change(func() { twin.cluster = n.cluster })
	twin.beginIncarnation(n.history.value)
	twin.roster.cfg.Fencer = twin.fencer
	return twin
}

func (n *fakeNode) start() error { return n.manager.CheckStart(n.c.t.Context()) }

func TestACopyThatOneMemberRefusesDisplacesTheOriginalAtNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, a, b, c := threeVoters(t)
		c.roster.Poll(t.Context())
		b.fencer.Reached(c.ID, peer.Position{Term: 1, Index: commitIndex + 1})
		c.setDown(true)
		twin := c.copyAt("d:1")
		isRefused(t, twin.start(), "b has seen this node's log reach")
		if _, err := a.fencer.JudgeCaller(c.fencer.Self()); err != nil {
			t.Fatal(err)
		}
		for _, n := range []*fakeNode{a, b} {
			if addr := n.PeerAddr(c.ID); addr != c.Peer {
				t.Fatalf("%s looks for c at %s", n.Name, addr)
			}
		}
	})
}

func TestOneOfTwoTwinsSurvivesHoweverTheirRegistrationsInterleave(t *testing.T) {
	for _, moment := range []string{"a:1 while checking", "a:1 while claiming", "b:1 while claiming"} {
		synctest.Test(t, func(t *testing.T) {
			fc, _, _, c := threeVoters(t)
			c.setDown(true)
			first, second := c.copyAt("d:1"), c.copyAt("e:1")
			// The second would come to b first, if the order were that of its poll.
			second.roster.cfg.Join = []string{"0:1"}
			alias := fc.add("alias", func(cfg *Config) { cfg.Self.Peer = "0:1" })
			fc.change(func() { alias.manager, alias.fencer = fc.nodes[1].manager, fc.nodes[1].fencer })
			var errs [2]error
			fc.onEvent(func(event string) error {
				switch event {
				case "d:1 probes " + moment:
					time.Sleep(2 * time.Second)
				case "e:1 probes c:1 while checking":
					time.Sleep(time.Second)
				}
				return nil
			})
			var starts sync.WaitGroup
			starts.Go(func() { errs[1] = second.start() })
			synctest.Wait() // both members have told it that they would accept it
			starts.Go(func() { errs[0] = first.start() })
			starts.Wait()
			if (errs[0] == nil) == (errs[1] == nil) {
				t.Fatalf("with the first held up at %s: %v", moment, errs)
			}
		})
	}
}

func TestAStartingProcessCountsForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, a, _, c := threeVoters(t)
		c.setDown(true)
		twin := c.copyAt(c.Peer)
		if _, up := a.roster.Poll(t.Context()).Live(c.ID); up {
			t.Fatal("it counts as the member")
		}
		failsWith(t, a.Ask(t.Context(), twin.Peer, peer.Request{Verb: peer.VerbTransfer, Cluster: a.Cluster()}), "it is starting")
		succeeds(t, twin.start()) // its probe of the listed address reaches itself
		if _, up := a.roster.Poll(t.Context()).Live(c.ID); !up {
			t.Fatal("it does not count after its start")
		}
	})
}

func TestAReportShowsHowFarAMemberHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, a, _, c := threeVoters(t)
		a.roster.Poll(t.Context())
		behind := c.copyAt("d:1").fencer.Self()
		behind.Began.Index--
		_, err := a.fencer.JudgeCaller(behind)
		failsWith(t, err, "log reach entry 10000")
	})
}

func TestADisplacedProcessEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, _, _, c := threeVoters(t)
		ended := c.reconcile()
		isRefused(t, c.copyAt("d:1").start(), "another process has this node's identity, at c:1")
		c.setDown(true)
		succeeds(t, c.copyAt("e:1").start())
		c.setDown(false)
		isRefused(t, <-ended, "has seen a start of this node")
	})
}
