package fsm

import (
	"bytes"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

func (h *harness) copy() *harness {
	other := format1Harness(h.t)
	if _, err := other.Restore(bytes.NewReader(h.snapshot())); err != nil {
		h.t.Fatal(err)
	}
	other.index, other.now = h.index, h.now
	return other
}

func TestAnUncertainEntryLowersNothing(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "REWIND", "allow")
	h.run(keyOp(op.KindSet, "deleted", 500), keyOp(op.KindSet, "lowered", 600), keyOp(op.KindSet, "raised", 1), keyOp(op.KindSet, "expiring", 700))
	entry := h.entry(op.Request{Ops: []op.Op{keyOp(op.KindDel, "deleted", 0), keyOp(op.KindSet, "lowered", 0), keyOp(op.KindSet, "raised", 9), expireIn("expiring", time.Second)}})
	h.index++
	if err := h.ApplyUncertain(h.index, 1, entry, nil); err != nil {
		t.Fatal(err)
	}
	h.now = h.now.Add(time.Hour)
	for key, want := range map[string]int64{"deleted": 501, "lowered": 601, "raised": 10, "expiring": 701} {
		h.want(incr(key), want)
	}
}

func TestSkipPassesWhatTheOldClusterMayHaveIssued(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.run(incr("k"), expireIn("k", time.Hour), keyOp(op.KindNext, "inv", 0))
	h.now = h.now.Add(48 * time.Hour)
	h.recover(1000)
	h.want(incr("k"), 1002)
	h.want(incr("unknown"), 1001)
	g := snowflake.Presets()["discord"]
	if parts, _ := g.Decode(h.flake("discord")); parts.TimestampMs <= h.now.Add(snowflake.MaxWait+snowflake.MaxLead).UnixMilli() {
		t.Fatalf("a generator resumes at %s", snowflake.FormatTime(parts.TimestampMs))
	}
	for _, want := range []string{"20260303-1002", "20260304-1"} {
		if res := h.run(keyOp(op.KindNext, "inv", 0)); res.Text != want {
			t.Fatalf("got %q, want %q", res.Text, want)
		}
		h.now = h.now.Add(24 * time.Hour)
	}
}

func TestSkipCoversTheHourThatSummerTimeRepeats(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}{hh}{mi}-{n}", "ZONE", "America/New_York")
	h.run(keyOp(op.KindNext, "inv", 0))
	h.now = time.Date(2026, 11, 1, 6, 10, 0, 0, time.UTC)
	h.recover(1000)
	h.index, h.now = 1, time.Date(2026, 11, 1, 6, 30, 0, 0, time.UTC) // 01:30, for the second time
	h.want(keyOp(op.KindNext, "inv", 0), 1002)
}

func TestAnUncertainONCEIsNotAnsweredAgain(t *testing.T) {
	majority := newHarness(t)
	survivor, lost := majority.copy(), op.NextOnce([]byte("inv"), []byte("a"))
	if err := survivor.ApplyUncertain(survivor.index+1, 1, survivor.entry(op.Request{Ops: []op.Op{lost}}), nil); err != nil {
		t.Fatal(err)
	}
	majority.want(op.NextOnce([]byte("inv"), []byte("b")), 1)
	survivor.recover(1000)
	survivor.want(lost, 1002)
}

func TestAKeyThatTheCopyLacksStaysAboveTheFloorOnceThatIsLifted(t *testing.T) {
	h := dailyHarness(t)
	today := h.now
	h.now = today.Add(day) // the old cluster's clocks were ahead
	h.recover(1000)
	h.serials("inv", "20260302-1001")
	h.run(op.Floor(0))
	h.resetTo(today)
	h.serials("inv", "20260301-1001")
	h.now = today.Add(2 * day)
	h.serials("inv", "20260303-1")
}

func TestAKeyThatTheCopyLacksSkipsEveryPeriodThatTheOldClusterMayHaveBegun(t *testing.T) {
	for name, restoredAt := range map[string]time.Time{
		"in the repeated hour":     time.Date(2026, 11, 1, 6, 10, 0, 0, time.UTC),
		"just before a new period": time.Date(2026, 6, 1, 5, 58, 58, 0, time.UTC),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.setRule("inv", "FORMAT", "{yy}{mm}{dd}{hh}{mi}-{n}", "ZONE", "America/New_York")
			h.now = restoredAt
			h.recover(1000)
			// The old cluster has had every minute up to 01:59. The margin for its clock may reach into 02:00.
			for range 200 {
				issue := new(h.run(keyOp(op.KindNext, "inv", 0))).Issue()
				if minute := issue.Text[6:10]; minute != "0200" && (minute < "0200") != (issue.Last > 1000) {
					t.Fatalf("got %s", issue.Text)
				}
				h.now = h.now.Add(20 * time.Second)
			}
		})
	}
}

func TestARestoredKeyGoesBackOnlyAboveWhatTheOldClusterMayHaveIssued(t *testing.T) {
	h := dailyHarness(t)
	today := h.now
	h.now = today.Add(year)
	h.serials("inv", "20270301-1")
	h.now = today
	h.recover(1000) // since the copy, the old cluster may have been reset and have issued today
	h.run(keyOp(op.KindFloor, "", 0))
	h.resetTo(today)
	h.serials("inv", "20260301-1002")
}

// The lost cluster has made its tallies sequences since the copy, and the operator repeats that change after the restore.
func TestATallyThatBecomesASequenceAfterARestoreGetsTheSkipOrTheHold(t *testing.T) {
	for name, h := range map[string]*harness{
		"at once":     memoryHarness(t, FormatLimits),
		"in pieces":   memoryHarness(t, tinyLimits),
		"with a site": siteHarness(t, 0, FormatLimits),
	} {
		t.Run(name, func(t *testing.T) {
			h.t = t
			h.setRule("k:*", "TALLY", "yes")
			for key, value := range map[string]int64{"k:low": 5, "k:high": 5000, "k:started": 5, "k:gapless": 5, "k:held": 5, "k:dated": 5, "k:late": 5} {
				h.run(keyOp(op.KindSet, key, value))
			}
			h.setRule("k:late", "TALLY", "yes")
			h.recover(1000, "k:held")
			h.want(incr("k:new"), 1)
			h.applies(op.Edits{Rules: []op.Op{
				keyOp(op.KindRuleDel, "k:*", 0), h.ruleOp("k:started", "START", "7000"), h.ruleOp("k:gapless", "MODE", "gapless", "SITE", "0"),
				h.ruleOp("k:dated", "FORMAT", "{yyyy}{mm}{dd}-{n}", "SITE", "0"),
			}})
			h.reload()
			h.want(incr("k:low"), 1006)
			h.sweepAll()
			for key, want := range map[string]int64{"k:low": 1007, "k:high": 6001, "k:started": 8000, "k:new": 1002} {
				h.want(incr(key), want)
			}
			h.serials("k:dated", "20260301-1006")
			for _, key := range []string{"k:gapless", "k:held"} {
				h.refusedAs(incr(key), op.Held)
			}
			h.want(keyOp(op.KindRaise, "k:gapless", 40), 40)
			h.want(incr("k:gapless"), 41)

			h.run(op.Floor(0))
			h.want(keyOp(op.KindRuleDel, "k:late", 0), 1)
			h.want(incr("k:late"), 6)
		})
	}
}
