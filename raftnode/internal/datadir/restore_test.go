package datadir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/rows"
)

// backupAt writes a backup of a store whose time had a lead at a moment.
func backupAt(t *testing.T, moment time.Time, lead time.Duration) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := fsm.NewStore(rows.InMemory())
	must(err)
	batch := fsm.Batch{NowMs: moment.Add(lead).UnixMilli(), LeadMs: lead.Milliseconds()}
	entry := fsm.Entry{Header: fsm.Header{Kind: fsm.Activate}, Format: fsm.Format2, Batch: batch}
	_, err = store.Apply(1, 0, entry.Encode())
	must(err)
	file, err := os.Create(filepath.Join(t.TempDir(), "backup"))
	must(err)
	snapshot := store.Snapshot()
	defer snapshot.Release()
	must(snapshot.Encode(file))
	must(file.Close())
	return file.Name()
}

func TestARestorePassesTheTimeThatALeadWentOnTo(t *testing.T) {
	noon := time.Date(2020, 3, 1, 12, 0, 0, 0, time.UTC)
	backup := backupAt(t, noon, time.Hour)
	for since, want := range map[time.Duration]time.Duration{70 * time.Minute: 95 * time.Minute, 3 * time.Hour: 3 * time.Hour} {
		state, err := Restore(RestoreOptions{
			Source: backup, Dir: t.TempDir(), Now: noon.Add(since),
			Reading: func(int64, int64) {}, Skipping: func(int64, int64) {}, Fail: func(err error) { panic(err) },
		}, time.Second)
		if got := time.UnixMilli(state.NowMs).Sub(noon); err != nil || got != want {
			t.Errorf("%v after the backup, the store resumes at %v, want %v (%v)", since, got, want, err)
		}
	}
}
