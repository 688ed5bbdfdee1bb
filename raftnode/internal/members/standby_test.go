package members

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func asStandby(cfg *Config) { cfg.Self.Standby = true }

// addStandby has a new standby join through a, which leads.
func (c *fakeCluster) addStandby(name string, adjust ...func(*Config)) *fakeNode {
	s := c.add(name, append(adjust, asStandby)...)
	s.reconcile()
	c.pass(time.Second)
	c.expect("a adds "+name, name+" binds")
	return s
}

func TestNoLeaderGivesAStandbyAVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, _ := threeVoters(t)
		a.reconcile()
		b.reconcile()
		s := fc.addStandby("s")
		isRefused(t, s.manager.Transfer(t.Context(), "s"), "s is a standby")
		succeeds(t, s.manager.Transfer(t.Context(), "b"))
		fc.pass(time.Minute)
		fc.expect("a stands down", "a transfers to b", "a resumes")
		if !s.roster.CaughtUp(commitIndex) {
			t.Error("the standby does not count as caught up")
		}
	})
}

func TestAStandbyNeitherTakesOverNorMakesAQuorum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		fc.addStandby("s")
		c.setDown(true)
		isRefused(t, a.manager.Remove(t.Context(), "b"), "too few running voters")
		b.setDown(true)
		isRefused(t, a.manager.Transfer(t.Context(), ""), "no other voter is up")
		fc.expect()
	})
}

func TestANodeIsAStandbyForLifeOrNever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, _ := threeVoters(t)
		s := fc.addStandby("s")
		for node, refusal := range map[*fakeNode]string{s: "start it with --standby, or run incrd restore", b: "start it without --standby"} {
			changed := node.Member
			changed.Standby = !changed.Standby
			// The leader decides for a node whose own log does not list it yet.
			isRefused(t, a.manager.enrol(t.Context(), changed), refusal)
			cfg := node.roster.cfg
			cfg.Self, cfg.Clock = changed, NewClock(time.Now, cfg.Log)
			isRefused(t, NewManager(NewRoster(cfg), node, node).CheckStart(t.Context()), refusal)
		}

		b.setDown(true)
		namesake := fc.add("b", asStandby, func(cfg *Config) { cfg.Self.ID, cfg.Self.Peer = "id-b2", "b:2" })
		isRefused(t, namesake.askToJoin(a), "belongs to a voter")
		fc.expect()
	})
}

func TestAStandbyThatMovesStaysOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		moved := fc.addStandby("s")
		moved.setDown(true)
		succeeds(t, a.manager.enrol(t.Context(), peer.Member{ID: moved.ID, Name: "s", Peer: "s:2", Standby: true}))
		if listed, _ := a.Members().Find("s"); listed.Voter || !listed.Standby || listed.Peer != "s:2" {
			t.Errorf("it is listed as %+v", listed)
		}
	})
}

func TestAStandbyIsNoFounder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc := newFakeCluster(t)
		all := func(cfg *Config) { cfg.Join = []string{"a:1", "s:1"} }
		a, s := fc.add("a", all), fc.add("s", all, asStandby)
		isRefused(t, s.manager.Init(t.Context(), site.None), "a standby founds no cluster")
		isRefused(t, a.Ask(t.Context(), s.Peer, peer.Request{Verb: peer.VerbClaim, Founders: []peer.Member{s.Member}}), "a standby founds no cluster")
		succeeds(t, a.manager.Init(t.Context(), site.None))
		fc.expect("a binds", "a bootstraps")
		s.reconcile()
		fc.pass(time.Second)
		fc.expect("a adds s", "s binds")
	})
}

func TestAStandbyKeepsWipedVotersFromFoundingAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		fc.addStandby("s")
		var wiped *fakeNode
		for _, lost := range []*fakeNode{a, b, c} {
			lost.setDown(true)
			wiped = fc.add(lost.Name, func(cfg *Config) { cfg.Self.ID += "2" })
		}
		failsWith(t, wiped.manager.Init(t.Context(), site.None), "run incrd restore")
		fc.expect()
	})
}

func TestStandbysHaveNoSayInTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc := newFakeCluster(t)
		one := func(cfg *Config) { cfg.Join = []string{"a:1"} }
		late := func(cfg *Config) {
			cfg.Clock = NewClock(func() time.Time { return time.Now().Add(-time.Hour) }, cfg.Log)
		}
		a := fc.add("a", one)
		succeeds(t, a.manager.Init(t.Context(), site.None))
		fc.takeEvents()
		a.reconcile()
		nodes := []*fakeNode{a, fc.addStandby("s", one, late), fc.addStandby("t", one, late)}
		fc.pass(time.Minute)
		for _, n := range nodes {
			if off := time.Since(time.UnixMilli(n.roster.cfg.Clock.Now().UnixMs)); off.Abs() > ClockTolerance {
				t.Errorf("on %s, the time is off by %v", n.Name, off)
			}
		}
	})
}

func TestAnotherClusterAtTheStandbysAddressesStopsNoVoter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		for _, name := range []string{"s", "t"} {
			fc.addStandby(name).setDown(true)
			fc.add(name, func(cfg *Config) { cfg.Self.ID += "2" }).Bind("restored", nil)
			fc.takeEvents()
		}
		ended := a.reconcile()
		fc.pass(time.Minute)
		if len(ended) > 0 {
			t.Fatal(<-ended)
		}
	})
}

func TestNoRaiseWaitsForAStandby(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		fc.addStandby("s").setDown(true)
		c.setDown(true)
		if names := strings.Join(a.roster.AnnounceEpoch(t.Context(), 1), ","); names != "c" {
			t.Errorf("it missed the answers of %s", names)
		}
	})
}

func TestAStandbysLagGrowsWhileItIsBehindOrDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		a.reconcile()
		s := fc.addStandby("s")
		lagIsAbout := func(want time.Duration, observers ...*fakeNode) {
			t.Helper()
			fc.pass(time.Minute)
			for _, n := range observers {
				if lag, _ := n.roster.StandbyLag(s.ID); (lag - want).Abs() > pollInterval {
					t.Fatalf("%s sees a lag of %v, want %v", n.Name, lag, want)
				}
			}
		}
		lagIsAbout(0, a, s)
		s.setLag(1)
		lagIsAbout(time.Minute, a, s)
		s.setLag(0)
		lagIsAbout(0, a, s)
		s.setDown(true)
		lagIsAbout(time.Minute, a)
	})
}

func TestATrailFollowsAStandbyThatNeverQuiteCatchesUp(t *testing.T) {
	var followed lagTracker
	// The cluster commits an entry each second, and the standby has each one ten seconds later.
	for second := 10; second < 100; second++ {
		now := time.Duration(second) * time.Second
		followed = followed.advance(uint64(second-10), uint64(second), now)
		if lag := now - followed.completeAt; lag < 10*time.Second || lag > 20*time.Second {
			t.Fatalf("after %v, the lag is %v", now, lag)
		}
	}
}

func TestAStandbyIsNotCalledUpToDateBeforeItHasBeenSeenSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, _ := threeVoters(t)
		s := fc.add("s", asStandby)
		succeeds(t, s.askToJoin(a))
		s.Bind(a.Cluster(), nil)
		isProven := func(want bool) {
			t.Helper()
			fc.pass(time.Minute)
			if lag, proven := b.roster.StandbyLag(s.ID); proven != want {
				t.Fatalf("the lag of %v is proven: %v", lag, proven)
			}
		}
		// To b, which has just started, it may have been down for weeks.
		s.setDown(true)
		b.reconcile()
		isProven(false)
		s.setLag(1)
		s.setDown(false)
		isProven(false)
		// Only the leader can say how far the cluster has come.
		a.setDown(true)
		s.setLag(0)
		isProven(false)
		a.setDown(false)
		isProven(true)
		s.setDown(true)
		isProven(true)
	})
}

func TestAStandbyDoesNotReplaceAVoterThatIsStillJoining(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		joining := fc.add("d")
		succeeds(t, joining.askToJoin(a))
		joining.setDown(true)
		namesake := fc.add("d", asStandby, func(cfg *Config) { cfg.Self.ID, cfg.Self.Peer = "id-d2", "d:2" })
		isRefused(t, namesake.askToJoin(a), "belongs to a voter")
	})
}
