package members

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func TestOnlyInitFoundsACluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeBlank(t)
		for _, n := range []*fakeNode{a, b, c} {
			succeeds(t, n.manager.CheckStart(t.Context()))
			n.reconcile()
		}
		fc.pass(time.Minute)
		fc.expect()
	})
}

func TestInitClaimsAllBeforeItBootstraps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, _ := threeBlank(t)
		succeeds(t, b.manager.Init(t.Context(), site.None))
		fc.expect("a binds", "b binds", "c binds", "b bootstraps")

		succeeds(t, a.manager.Init(t.Context(), site.None))
		fc.expect()
	})
}

func TestInitClaimsNoneUnlessAllAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeBlank(t)
		c.setDown(true)
		failsWith(t, a.manager.Init(t.Context(), site.None), "cannot reach c:1")
		fc.expect()
	})
}

func TestAFailedClaimStopsInitAndARerunFinishesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, _ := threeBlank(t)
		fc.fail("a asks c:1 to claim")
		failsWith(t, a.manager.Init(t.Context(), site.None), "cannot claim c:1")
		fc.expect("a binds", "b binds")

		succeeds(t, b.manager.Init(t.Context(), site.None))
		fc.expect("c binds", "b bootstraps")
	})
}

func TestInitYieldsToAnotherThatClaimsANodeFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeBlank(t)
		d := fc.add("d")
		fc.onEvent(func(event string) error {
			if event == "a asks b:1 to claim" {
				succeeds(t, d.Ask(t.Context(), c.Peer, peer.Request{Verb: peer.VerbClaim, Founders: []peer.Member{c.Member, d.Member}}))
			}
			return nil
		})
		isRefused(t, a.manager.Init(t.Context(), site.None), "node c already belongs to cluster")
		fc.expect("a binds", "c binds", "b binds")
	})
}

func TestInitDoesNotStartAgainAfterAMajorityIsWiped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		fc.change(func() { b.down, c.down, fc.leader = true, true, "" })
		wiped := fc.add("b", func(cfg *Config) { cfg.Self.ID = "id-b2" })
		fc.add("c", func(cfg *Config) { cfg.Self.ID = "id-c2" })
		for _, n := range []*fakeNode{a, wiped} {
			failsWith(t, n.manager.Init(t.Context(), site.None), "a new one would repeat its IDs")
		}
		fc.expect()
	})
}

func TestFoundersAgreeOnTheirSiteOrFoundNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeBlank(t)
		fc.fail("a asks c:1 to claim")
		failsWith(t, a.manager.Init(t.Context(), site.Numbered(3)), "cannot claim c:1")
		fc.expect("a binds", "b binds")

		failsWith(t, c.manager.Init(t.Context(), site.None), "with the site 3")
		failsWith(t, c.manager.Init(t.Context(), site.Numbered(4)), "with the site 3")
		fc.expect()
		succeeds(t, b.manager.Init(t.Context(), site.Numbered(3)))
		fc.expect("c binds", "b bootstraps")
		if home := peer.FoundingSite(c.manager.cfg.Data.Cluster()); home != site.Numbered(3) {
			t.Fatalf("c has the site %s", home)
		}
	})
}
