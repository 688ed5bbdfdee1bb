package members

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestALeaderStandsDownBeforeItHandsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, _, b, _ := threeVoters(t)
		succeeds(t, b.manager.Transfer(t.Context(), "a"))
		fc.expect()

		succeeds(t, b.manager.Transfer(t.Context(), "c"))
		fc.expect("a stands down", "a transfers to c", "a resumes")
	})
}

func TestALeaderServesAgainAfterAFailedHandover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, _ := threeVoters(t)
		fc.fail("a transfers to b")
		failsWith(t, a.manager.transfer(t.Context(), "b"), "b did not take over")
		fc.expect("a stands down", "a resumes")
	})
}

func TestALeaderKeepsServingWithoutAFitSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		d := fc.add("d")
		d.reconcile()
		fc.pass(pollInterval)
		fc.expect("a adds d", "d binds") // and it has no vote
		b.setLag(caughtUpEntries + 1)
		c.roster.BeginStop()
		for _, name := range []string{"b", "c", "d"} {
			isRefused(t, a.manager.Transfer(t.Context(), name), name+" is down or still catching up")
		}
		isRefused(t, a.manager.Transfer(t.Context(), ""), "no other voter is up")
		fc.expect()
	})
}

func TestALeaderThatLeavesHandsOverAndStaysDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		c.setLag(caughtUpEntries + 1)
		a.manager.Leave(t.Context())
		fc.pass(2 * probeTimeout)
		fc.expect("a stands down", "a transfers to b", "a resumes", "a stands down")
	})
}

func TestTheLeaderStandsDownBeforeADepartureEndsTheQuorum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, _, b, c := threeVoters(t)
		c.manager.Leave(t.Context())
		fc.expect("c stands down")

		b.manager.Leave(t.Context())
		fc.expect("b stands down", "a stands down")
		fc.pass(probeTimeout)
		fc.expect("a resumes")
	})
}

func TestTheLastOfAQuorumStaysWhileTheLeaderGivesManyRangesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		c.setDown(true)
		fc.change(func() { a.windUp = time.Minute })
		defer fc.pass(2 * time.Minute)
		b.manager.Leave(t.Context())
		fc.expect("b stands down", "a stands down")
	})
}

func TestADepartureDoesNotWaitForALeaderThatHasFallenSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		c.setDown(true)
		fc.change(func() { a.windUp = time.Minute })
		defer fc.pass(2 * time.Minute)
		const silentAfter = 10 * time.Second
		time.AfterFunc(silentAfter, func() { a.setDown(true) })
		began := time.Now()
		b.manager.Leave(t.Context())
		if waited := time.Since(began); waited > silentAfter+3*probeTimeout {
			t.Fatalf("it waited for %v", waited)
		}
	})
}

func TestAVoterWithASlowDiskIsTheLastChoiceOfSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, b, c := threeVoters(t)
		fc.change(func() { b.disk.Sync = time.Second })
		fc.onEvent(func(event string) error {
			if strings.Contains(event, "probes c:1") {
				time.Sleep(time.Millisecond)
			}
			return nil
		})
		succeeds(t, a.manager.Transfer(t.Context(), ""))
		fc.expect("a stands down", "a transfers to c", "a resumes")

		a.setDown(true)
		succeeds(t, c.manager.Transfer(t.Context(), ""))
		fc.expect("c stands down", "c transfers to b", "c resumes")
	})
}
