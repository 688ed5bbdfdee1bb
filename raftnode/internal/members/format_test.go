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
		fc.change(func() { fc.format = fsm.Format1 }) // which is never served, so no member can hold it
		check := func(common fsm.Version, ruledOut bool, holdingBack ...string) {
			t.Helper()
			if got := a.roster.CommonFormat(); got != common {
				t.Errorf("the common format is %d, want %d", got, common)
			}
			if got := a.roster.RulesOut(fsm.Format3); got != ruledOut {
				t.Errorf("format 3 is ruled out: %t, want %t", got, ruledOut)
			}
			if got := a.roster.HoldingBack(fsm.Format3); !slices.Equal(got, holdingBack) {
				t.Errorf("format 3 is held back by %q, want %q", got, holdingBack)
			}
		}
		check(fsm.Format2, false, "b (unreachable)", "c (unreachable)") // before any survey

		a.reconcile()
		fc.pass(time.Second)
		check(fsm.Newest(), false)

		c.setDown(true) // it may come back with any release
		fc.pass(time.Second)
		check(fsm.Format2, false, "c (unreachable)")

		c.setDown(false)
		d := fc.add("d", func(cfg *Config) { cfg.MaxFormat = fsm.Format2 })
		d.setLag(caughtUpEntries) // so it has no vote
		d.reconcile()
		fc.pass(time.Second)
		check(fsm.Format2, true, "d")

		succeeds(t, a.manager.Remove(t.Context(), "d"))
		check(fsm.Newest(), false)
	})
}

func TestANodesOwnLimitHoldsAFormatBackButNeverLowersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc := newFakeCluster(t)
		fc.format = fsm.Format2
		a := fc.add("a", func(cfg *Config) { cfg.Join, cfg.MaxFormat = nil, fsm.Format2 })
		succeeds(t, a.manager.Init(t.Context()))
		for active := fsm.Format2; active <= fsm.Newest(); active++ {
			fc.change(func() { fc.format = active })
			common, announced := a.roster.CommonFormat(), a.roster.report().Format
			if common != active || announced != uint64(active) {
				t.Errorf("with format %d active, %d is common and %d announced", active, common, announced)
			}
		}
	})
}
