package fsm_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/recording"
)

// forEachRecording runs a subtest for the logs of each released format.
func forEachRecording(t *testing.T, test func(t *testing.T, format dataformat.Version, logs []recording.Log)) {
	for format := dataformat.V1; format <= dataformat.Newest(); format++ {
		logs, err := recording.Read(recording.Path("testdata", format))
		if format == dataformat.Newest() && errors.Is(err, fs.ErrNotExist) {
			continue // it is not released yet
		}
		if err != nil || len(logs) == 0 {
			t.Fatalf("format %d has no logs: %v", format, err)
		}
		t.Run(fmt.Sprint("format", format), func(t *testing.T) {
			t.Parallel()
			test(t, format, logs)
		})
	}
}

// Each release has recorded logs of its format. If this test fails, an entry no longer
// does what it did: mend the code, and never the recording.
func TestRecordedLogsReplayAsTheyWereReleased(t *testing.T) {
	forEachRecording(t, func(t *testing.T, _ dataformat.Version, logs []recording.Log) {
		for _, log := range logs {
			t.Run(log.Name, func(t *testing.T) {
				t.Parallel()
				replay(t, log, "in one run", nil)
				replay(t, log, "with reopenings", (*replica).reopen)
				replay(t, log, "through snapshots", (*replica).replace)
			})
		}
	})
}

// replay compares each entry's results, and the rows wherever they were recorded. There it also interrupts the store.
func replay(t *testing.T, log recording.Log, how string, interrupt func(r *replica, snapshot []byte)) {
	r := &replica{t: t}
	r.replace(log.Snapshot)
	defer r.close()
	var agreed uint64
	for _, entry := range log.Entries {
		outcome, err := r.store.Apply(entry.Index, entry.Term, entry.Data)
		if err != nil {
			t.Fatalf("%s: %v", how, err)
		}
		if recording.HashOutcome(outcome) != entry.Outcome {
			t.Fatalf("%s, entry %d has other results than it had; the rows last agreed after entry %d\n%s",
				how, entry.Index, agreed, fsm.DescribeEntry(entry.Data, outcome))
		}
		if entry.Rows == nil {
			continue
		}
		snapshot, err := recording.Snapshot(r.store)
		r.must(err)
		rows, err := recording.HashRows(snapshot)
		r.must(err)
		if !slices.Equal(rows, entry.Rows) {
			t.Fatalf("%s, an entry from %d to %d has left other rows than it did; these tables differ:\n got %+v\nwant %+v",
				how, agreed+1, entry.Index, without(rows, entry.Rows), without(entry.Rows, rows))
		}
		agreed = entry.Index
		if interrupt != nil {
			interrupt(r, snapshot)
		}
	}
	if agreed == 0 || agreed != r.store.State().Applied {
		t.Fatalf("the rows were last compared after entry %d, which is not the log's end", agreed)
	}
}

func without(tables, others []recording.Table) []recording.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(table recording.Table) bool { return slices.Contains(others, table) })
}

// A replica is a store that can lose all that it has in memory.
type replica struct {
	t     *testing.T
	path  string
	store *fsm.Store
}

func (r *replica) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *replica) close() {
	if store := r.store; store != nil {
		r.store = nil
		r.must(store.Close())
	}
}

func (r *replica) reopen([]byte) {
	r.close()
	var err error
	r.store, err = fsm.Open(r.path, "replica", func(err error) { panic(err) })
	r.must(err)
}

// replace begins a new store, from a snapshot if there is one.
func (r *replica) replace(snapshot []byte) {
	r.path = filepath.Join(r.t.TempDir(), "counters.db")
	r.reopen(nil)
	if snapshot != nil {
		_, err := r.store.Restore(bytes.NewReader(snapshot))
		r.must(err)
	}
}
