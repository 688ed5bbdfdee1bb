package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// backupAt writes a backup of a store whose time had a lead at a moment.
func backupAt(t *testing.T, moment time.Time, lead time.Duration) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store := fsm.InMemory(fsm.FormatLimits)
	batch := op.Batch{NowMs: moment.Add(lead).UnixMilli(), LeadMs: lead.Milliseconds()}
	entry := op.Entry{Header: op.Header{Kind: op.Activate}, Format: dataformat.V2, Batch: batch}
	_, err := store.Apply(1, 0, entry.Encode())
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

func TestARestoreReplacesOnlyWhatAnUnfinishedOneLeft(t *testing.T) {
	backup := backupAt(t, time.Now(), 0)
	for _, tc := range []struct {
		files    []string
		replaced bool
	}{
		{[]string{restoringFile}, true},
		{[]string{restoringFile, storeFile, storeFile + ".new", logFile, snapshotDir + "/0-2-1.tmp/state.bin", "lost+found/1"}, true},
		{[]string{restoringFile, storeFile, "notes"}, false},
		{[]string{restoringFile, storeFile, logFile, identityFile}, false},
		{[]string{storeFile, logFile}, false}, // a member that has lost its identity
	} {
		dir := t.TempDir()
		for _, name := range tc.files {
			path := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("old"), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		_, err := Restore(RestoreOptions{
			Source: backup, Dir: dir, Now: time.Now(),
			Reading: func(int64, int64) {}, Skipping: func(int64, int64) {}, Fail: func(err error) { panic(err) },
		}, time.Minute)
		if (err == nil) != tc.replaced {
			t.Errorf("into %v: got %v", tc.files, err)
		}
		for _, name := range tc.files {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			if kept := string(text) == "old"; kept != (!tc.replaced || name == "lost+found/1") {
				t.Errorf("into %v: %s was kept: %t", tc.files, name, kept)
			}
		}
	}
}

func TestARestoreKilledAtItsLastStepCanBeRerun(t *testing.T) {
	opts := RestoreOptions{
		Source: backupAt(t, time.Now(), 0), Dir: t.TempDir(), Now: time.Now(),
		Reading: func(int64, int64) {}, Skipping: func(int64, int64) {}, Fail: func(err error) { panic(err) },
	}
	for range 2 {
		_, err := Restore(opts, time.Minute)
		if err = errors.Join(err, os.Rename(filepath.Join(opts.Dir, identityFile), filepath.Join(opts.Dir, restoringFile))); err != nil {
			t.Fatal(err)
		}
	}
}
