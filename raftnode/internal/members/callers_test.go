package members

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func joining(addrs ...string) func(*Config) { return func(cfg *Config) { cfg.Join = addrs } }

// wipedSeed replaces a with a blank node whose --join is only itself. b is in the
// pause between two polls, and leads if led is set.
func wipedSeed(t *testing.T, led bool) (fc *fakeCluster, seed, b *fakeNode) {
	fc, a, b, c := threeVoters(t)
	fc.change(func() { a.down, c.down, fc.leader = true, !led, b.ID })
	b.reconcile()
	fc.pass(time.Millisecond)
	if !led {
		fc.change(func() { fc.leader = "" })
	}
	return fc, fc.add("a", joining("a:1"), func(cfg *Config) { cfg.Self.ID = "id-a2" }), b
}

func TestABlankNodeJoinsThroughItsCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, seed, _ := wipedSeed(t, true)
		seed.reconcile()
		succeeds(t, seed.manager.Init(t.Context(), site.None))
		fc.expect("b bars a", "b removes a", "b adds a2", "a2 binds", "b promotes a2")
	})
}

func TestInitListensForMembersFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, seed, _ := wipedSeed(t, false)
		failsWith(t, seed.manager.Init(t.Context(), site.None), "would repeat its IDs")
		fc.expect()
	})
}

func TestANodeThatMembersCallCannotBeClaimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, seed, _ := wipedSeed(t, false)
		d := fc.add("d")
		claim := peer.Request{Verb: peer.VerbClaim, Founders: []peer.Member{seed.Member, d.Member}}
		isRefused(t, d.Ask(t.Context(), seed.Peer, claim), "at b:1")
		fc.expect()
	})
}

func TestInitBindsNobodyIfOneFounderHasHeardFromAMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, seed, _ := wipedSeed(t, false)
		seed.reconcile()
		first := fc.add("A", joining(seed.Peer))
		failsWith(t, first.manager.Init(t.Context(), site.None), "a has heard from a member of a cluster at b:1")
		fc.expect()
	})
}

func TestASilentCallerBlocksInitUntilItsAddressAnswersAsBlank(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, seed, b := wipedSeed(t, false)
		fc.pass(time.Second)
		b.setDown(true)
		fc.pass(time.Minute)
		failsWith(t, seed.manager.Init(t.Context(), site.None), "restart a")
		fc.expect()

		fc.add("b", func(cfg *Config) { cfg.Self.ID = "id-b2" })
		succeeds(t, seed.manager.Init(t.Context(), site.None))
		fc.expect("a2 binds", "a2 bootstraps")
	})
}

func TestACallerThatIsOnlyClaimedBlocksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeBlank(t)
		d := fc.add("d")
		succeeds(t, d.manager.claim([]peer.Member{d.Member, {ID: "id-gone"}}, site.None))
		d.roster.Poll(t.Context())
		succeeds(t, a.manager.Init(t.Context(), site.None))
		fc.expect("d binds", "a binds", "b binds", "c binds", "a bootstraps")
	})
}

func TestCallersAreBounded(t *testing.T) {
	r := &Roster{callers: map[string]string{}}
	for i := range 2 * maxCallers {
		r.addCaller(fmt.Sprint(i), "cluster")
	}
	if got := len(r.allCallers()); got != maxCallers {
		t.Fatalf("it keeps %d", got)
	}
}
