package members

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func TestANewMemberHasNoVoteUntilItHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		d := fc.add("d")
		d.setLag(consensus.MaxAppendEntries + 1)
		a.reconcile()
		d.reconcile()
		fc.pass(time.Second)
		fc.expect("a adds d", "d binds")

		fc.change(func() { d.lag, d.down = consensus.MaxAppendEntries, true })
		fc.pass(time.Second)
		fc.expect()

		d.setDown(false)
		fc.pass(time.Second)
		fc.expect("a promotes d")
	})
}

func TestAStoppingMemberGetsNoVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		d := fc.add("d")
		d.reconcile()
		fc.pass(time.Second)
		d.roster.BeginStop()
		a.reconcile()
		fc.pass(time.Second)
		fc.expect("a adds d", "d binds")
	})
}

func TestMembersChangeOnlyWhileTheLeaderServes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, _ := threeVoters(t)
		d := fc.add("d")
		failsWith(t, d.askToJoin(b), errNotLeading.Error())
		resume := a.StandDown()
		failsWith(t, d.askToJoin(a), errNotLeading.Error())
		failsWith(t, b.manager.Remove(t.Context(), "c"), errNotLeading.Error())
		resume()
		succeeds(t, d.askToJoin(a))
		fc.expect("a stands down", "a resumes", "a adds d")
	})
}

func TestMembersChangeOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		// synctest cannot wait for a goroutine that is blocked on a mutex, so this tries the lock.
		fc.onEvent(func(event string) error {
			if strings.HasPrefix(event, "a ") && a.manager.changeMu.TryLock() {
				a.manager.changeMu.Unlock()
				t.Errorf("another change could begin while %s", event)
			}
			return nil
		})
		fc.add("d").reconcile()
		fc.pass(time.Second)
		a.reconcile()
		fc.pass(time.Second)
		succeeds(t, a.manager.Remove(t.Context(), "c"))
		fc.expect("a adds d", "d binds", "a promotes d", "a bars c", "a removes c")
	})
}

func TestAMemberIsBarredBeforeItIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		fc.fail("a bars c")
		failsWith(t, b.manager.Remove(t.Context(), "c"), errInjected.Error())
		fc.expect()

		fc.fail("")
		succeeds(t, b.manager.Remove(t.Context(), "c"))
		fc.expect("a bars c", "a removes c")

		isRefused(t, c.askToJoin(a), peer.ErrRemoved.Error())
		isRefused(t, c.manager.CheckStart(t.Context()), peer.ErrRemoved.Error())
		isRefused(t, <-c.reconcile(), peer.ErrRemoved.Error())
		fc.expect()
	})
}

func TestAWipedMemberIsBarredBeforeItsNameIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		wiped := fc.add("c", func(cfg *Config) { cfg.Self.ID = "id-c2" })
		isRefused(t, wiped.askToJoin(a), `the name "c" belongs to the member at c:1`)
		fc.expect()

		c.setDown(true)
		succeeds(t, wiped.askToJoin(a))
		fc.expect("a bars c", "a removes c", "a adds c2")
	})
}

func TestAMemberLosesItsNameToAnotherAddressOnlyAfterAnAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		a.reconcile()
		namesake := fc.add("c", func(cfg *Config) { cfg.Self.ID, cfg.Self.Peer = "id-c2", "elsewhere:1" })
		for range 2 { // short absences do not add up
			c.setDown(true)
			fc.pass(absence - time.Second)
			failsWith(t, namesake.askToJoin(a), "once it has been silent")
			c.setDown(false)
			fc.pass(time.Second)
		}
		fc.expect()

		c.setDown(true)
		fc.pass(absence + time.Second)
		succeeds(t, namesake.askToJoin(a))
		fc.expect("a bars c", "a removes c", "a adds c2")
	})
}

func TestAReplacementMustLeaveAQuorum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		wiped := fc.add("c", func(cfg *Config) { cfg.Self.ID = "id-c2" })
		b.setDown(true)
		c.setDown(true)
		err := wiped.askToJoin(a)
		if failsWith(t, err, "too few running voters"); peer.IsRefusal(err) {
			t.Error("the node would not ask again")
		}
		fc.expect()
	})
}

func TestNoLeaderRemovesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		c.setLag(caughtUpEntries + 1)
		succeeds(t, a.manager.Remove(t.Context(), "a"))
		fc.expect("a stands down", "a transfers to b", "a resumes", "b bars a", "b removes a")
	})
}

func TestARemovalMustLeaveAQuorum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		c.setDown(true)
		isRefused(t, a.manager.Remove(t.Context(), "b"), "too few running voters")
		fc.expect()

		succeeds(t, a.manager.Remove(t.Context(), "c"))
		fc.expect("a bars c", "a removes c")
	})
}
