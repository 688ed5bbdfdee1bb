package members

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
)

func TestAFormatIsCommonOnlyWhenEveryMemberAnnouncesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc, a, _, c := threeVoters(t)
		fc.change(func() { fc.format = dataformat.V1 }) // which is never served, so no member can hold it
		check := func(common dataformat.Version, ruledOut bool, holdingBack ...string) {
			t.Helper()
			if got := a.roster.CommonFormat(); got != common {
				t.Errorf("the common format is %d, want %d", got, common)
			}
			if got := a.roster.RulesOut(dataformat.V3); got != ruledOut {
				t.Errorf("format 3 is ruled out: %t, want %t", got, ruledOut)
			}
			if got := a.roster.HoldingBack(dataformat.V3); !slices.Equal(got, holdingBack) {
				t.Errorf("format 3 is held back by %q, want %q", got, holdingBack)
			}
		}
		check(dataformat.V2, false, "b (unreachable)", "c (unreachable)") // before any poll

		a.reconcile()
		fc.pass(time.Second)
		check(dataformat.Newest(), false)

		c.setDown(true) // it may come back with any release
		fc.pass(time.Second)
		check(dataformat.V2, false, "c (unreachable)")

		c.setDown(false)
		d := fc.add("d", func(cfg *Config) { cfg.MaxFormat = dataformat.V2 })
		d.setLag(caughtUpEntries) // so it has no vote
		d.reconcile()
		fc.pass(time.Second)
		check(dataformat.V2, true, "d")

		succeeds(t, a.manager.Remove(t.Context(), "d"))
		check(dataformat.Newest(), false)
	})
}

func TestANodesOwnLimitHoldsAFormatBackButNeverLowersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fc := newFakeCluster(t)
		fc.format = dataformat.V2
		a := fc.add("a", func(cfg *Config) { cfg.Join, cfg.MaxFormat = nil, dataformat.V2 })
		succeeds(t, a.manager.Init(t.Context(), site.None))
		for active := dataformat.V2; active <= dataformat.Newest(); active++ {
			fc.change(func() { fc.format = active })
			common, announced := a.roster.CommonFormat(), a.roster.report().Format
			if common != active || announced != uint64(active) {
				t.Errorf("with format %d active, %d is common and %d announced", active, common, announced)
			}
		}
	})
}
