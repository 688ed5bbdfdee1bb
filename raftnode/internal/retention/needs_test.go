package retention

import (
	"math"
	"testing"
	"time"
)

func TestWhichMembersTheLogIsKeptFor(t *testing.T) {
	log := sizesOf(1000, mib)
	log.Delete(0, 10)
	small, large := Snapshot{Bytes: mib}, Snapshot{Bytes: 108 * mib}
	for name, c := range map[string]struct {
		snapshot        Snapshot
		index           uint64
		silent          time.Duration
		failed, removed bool
		want            bool
	}{
		"within the bound":             {snapshot: small, index: 1000 - 72, want: true},
		"beyond the bound":             {snapshot: small, index: 1000 - 73},
		"within a large store's bound": {snapshot: large, index: 1000 - 928, want: true},
		"beyond a large store's bound": {snapshot: large, index: 1000 - 929},
		"before the log":               {snapshot: Snapshot{Bytes: 500 * mib}, index: 9},
		"installing":                   {snapshot: large, index: 990, silent: 129 * time.Second, want: true},
		"stuck":                        {snapshot: large, index: 990, silent: 130 * time.Second},
		"down":                         {snapshot: small, index: 990, failed: true},
		"down for less than it saves":  {snapshot: large, index: 990, silent: 99 * time.Second, failed: true, want: true},
		"down for longer":              {snapshot: large, index: 990, silent: 100 * time.Second, failed: true},
		"removed":                      {snapshot: large, index: 990, removed: true},
	} {
		var needs Needs
		needs.Progressed("m", c.index, epoch)
		if c.failed {
			needs.Failed("m")
		}
		want := uint64(math.MaxUint64)
		if c.want {
			want = c.index
		}
		if got := needs.Oldest(log, c.snapshot, func(string) bool { return !c.removed }, epoch.Add(c.silent)); got != want {
			t.Errorf("%s: the log is kept from %d", name, got)
		}
	}
}
