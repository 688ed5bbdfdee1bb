package members

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm"
)

func TestAFormatIsCommonOnlyWhenEveryMemberAnnouncesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		fc.change(func() { fc.format = fsm.Format1 })
		check := func(common fsm.Version, ruledOut bool, holdingBack ...string) {
			t.Helper()
			if got := a.roster.CommonFormat(); got != common {
				t.Errorf("the common format is %d, want %d", got, common)
			}
			if got := a.roster.RulesOut(fsm.Format2); got != ruledOut {
				t.Errorf("format 2 is ruled out: %t, want %t", got, ruledOut)
			}
			if got := a.roster.HoldingBack(fsm.Format2); !slices.Equal(got, holdingBack) {
				t.Errorf("format 2 is held back by %q, want %q", got, holdingBack)
			}
		}
		check(fsm.Format1, false, "b (unreachable)", "c (unreachable)") // before any survey

		a.reconcile()
		fc.pass(time.Second)
		check(fsm.Newest(), false)

		c.setDown(true) // it may come back with any release
		fc.pass(time.Second)
		check(fsm.Format1, false, "c (unreachable)")

		c.setDown(false)
		d := fc.add("d", func(cfg *Config) { cfg.MaxFormat = fsm.Format1 })
		d.setLag(caughtUpEntries) // so it has no vote
		d.reconcile()
		fc.pass(time.Second)
		check(fsm.Format1, true, "d")

		succeeds(t, a.manager.Remove(t.Context(), "d"))
		check(fsm.Newest(), false)
	})
}

func TestANodesOwnLimitHoldsAFormatBackButNeverLowersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc := newFakeCluster(t)
		fc.format = fsm.Format1
		a := fc.add("a", func(cfg *Config) { cfg.Join, cfg.MaxFormat = nil, fsm.Format1 })
		succeeds(t, a.manager.StandAlone(t.Context()))
		for _, active := range []fsm.Version{fsm.Format1, fsm.Format2} {
			fc.change(func() { fc.format = active })
			common, announced := a.roster.CommonFormat(), a.roster.report().Format
			if common != active || announced != uint64(active) {
				t.Errorf("with format %d active, %d is common and %d announced", active, common, announced)
			}
		}
	})
}
