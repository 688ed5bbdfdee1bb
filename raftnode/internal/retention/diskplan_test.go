package retention

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

const mb = 1 << 20

func TestTheLargestStoreLeavesRoomForAllFilesAtTheirPeaks(t *testing.T) {
	for _, capacity := range []int64{20 * mb, 150 * mb, 1 << 40} {
		empty := Disk{Free: capacity}
		store := empty.MaxStoreBytes() * 3 / 2
		if peak := 2*store + 2*store + 2*empty.MaxLogBytes(); peak > capacity || store < capacity/6 {
			t.Errorf("a disk of %d bytes takes a store of %d, with a peak of %d", capacity, store, peak)
		}
		// The limit stays as the files grow into their room, and after deletions have left them mostly free.
		grown := Disk{StoreFile: 2 * store, LogFile: 2 * empty.MaxLogBytes(), Snapshots: store + store/2, NewestSnapshot: store}
		grown.Free = capacity - grown.StoreFile - grown.LogFile - grown.Snapshots
		if got := grown.MaxStoreBytes(); got != empty.MaxStoreBytes() || grown.MaxLogBytes() != empty.MaxLogBytes() {
			t.Errorf("%+v takes a store of %d, and the empty disk %d", grown, got, empty.MaxStoreBytes())
		}
	}
}

func TestALargeDiskGivesTheStoreASeventh(t *testing.T) {
	const capacity = 40 << 30
	if got := (Disk{Free: capacity}).MaxStoreBytes(); got < capacity*14/100 {
		t.Errorf("got %d bytes", got)
	}
}

func TestOneFilesFreePagesAreNoRoomForAnother(t *testing.T) {
	if got := (Disk{Free: 10 * mb, LogFile: 100 * mb}).MaxStoreBytes(); got > mb {
		t.Errorf("beside a large log: a store of %d bytes", got)
	}
	if full := (Disk{StoreFile: 100 * mb, LogFile: mb}); full.MaxStoreBytes() != 0 || full.MaxLogBytes() > mb {
		t.Errorf("on a full disk: a store of %d bytes, and a log of %d", full.MaxStoreBytes(), full.MaxLogBytes())
	}
}

func TestTheLogLeavesRoomForTheNextSnapshot(t *testing.T) {
	disk := Disk{Free: 100 * mb, StoreFile: 20 * mb, LogFile: 30 * mb, Snapshots: 10 * mb, NewestSnapshot: 10 * mb}
	if got := disk.LogRoom(5 * mb); got != 15*mb {
		t.Errorf("with free space: room for %d bytes", got)
	}
	if disk.Free = 10 * mb; disk.LogRoom(0) > 0 {
		t.Errorf("with just the snapshot's room: room for %d bytes", disk.LogRoom(0))
	}
}

func TestAShortDiskStaysShortUntilItHasClearlyMoreRoom(t *testing.T) {
	short := false
	for _, step := range []struct {
		used  int64
		short bool
	}{{90, false}, {96, false}, {98, true}, {96, true}, {90, true}, {85, false}, {96, false}, {120, true}} {
		if short = IsShort(step.used*mb, 100*mb, short); short != step.short {
			t.Fatalf("at %d%%: %v", step.used, short)
		}
	}
}

func TestATightLogTakesASnapshotAndKeepsHalfOfItsRoom(t *testing.T) {
	var log EntrySizes
	for index := range uint64(7) {
		log.Append(index+1, mb-op.EntryOverheadBytes)
	}
	if IsTight(&log, 10*mb) || !IsTight(&log, 9*mb) {
		t.Error("a log is tight from three quarters of its room")
	}
	for room, want := range map[int64]uint64{100 * mb: 1, 14 * mb: 1, 9 * mb: 4, mb: 8} {
		if got := FirstAffordable(&log, room); got != want {
			t.Errorf("with room for %d bytes, the log begins at %d, not %d", room, got, want)
		}
	}
}
