package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// crashedInAFlush returns a stopped member that has applied two entries, and its log from before the second. Its
// store's file is marked as between two pieces of a flush.
func crashedInAFlush(t *testing.T) (b *bench, entries []*raft.Log, olderLog []byte) {
	b = newBench(t, func(*Config) {})
	node := b.NodeID()
	for index := uint64(1); index <= 2; index++ {
		var err error
		olderLog, err = os.ReadFile(b.folder.path(logFile))
		b.check(err)
		batch := op.Batch{Requests: []op.Request{{Ops: []op.Op{op.Incr(fmt.Append(nil, index), 1)}}}}
		entry := &raft.Log{Index: index, Term: 2, Data: (&op.Entry{Header: op.Header{Kind: op.Renew, Term: 2}, Batch: batch}).Encode()}
		b.check(b.aligned.StoreLog(entry))
		(&raftFSM{Dir: b.Dir}).Apply(entry)
		entries = append(entries, entry)
	}
	b.check(b.Close())
	file, err := bbolt.Open(b.folder.path(storeFile), 0o600, nil)
	b.check(err)
	b.check(errors.Join(file.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte("digest"), codec.Seal(codec.Sum(0, []byte(node)), nil))
	}), file.Close()))
	if _, err := fsm.Open(b.folder.path(storeFile), node, nil); !errors.Is(err, fsm.ErrObsolete) {
		t.Fatalf("the file opens with %v", err)
	}
	return b, entries, olderLog
}

func TestAHalfFlushedStoreIsRebuiltWithoutAWarning(t *testing.T) {
	b, entries, _ := crashedInAFlush(t)
	var log bytes.Buffer
	b.cfg.Log = slog.New(slog.NewTextHandler(&log, nil))
	b.check(b.open())
	if state := b.Store().State(); state.Applied != 0 || state.Keys != 0 || !strings.Contains(log.String(), `level=INFO msg="rebuilding`) {
		t.Fatalf("it opened with %+v, and logged: %s", state, &log)
	}
	for _, entry := range entries {
		(&raftFSM{Dir: b.Dir}).Apply(entry)
	}
	if keys := b.Store().State().Keys; keys != 2 {
		t.Fatalf("the log has brought %d keys back", keys)
	}
}

func TestAHalfFlushedStoreStillShowsThatTheLogHasLostEntries(t *testing.T) {
	b, _, olderLog := crashedInAFlush(t)
	b.check(os.WriteFile(b.folder.path(logFile), olderLog, 0o600))
	b.check(os.Remove(b.folder.path(highWaterMarkFile)))
	for range 2 { // the first attempt must not remove the evidence
		if err := b.open(); err == nil || !strings.Contains(err.Error(), "lost entries that were applied") {
			t.Fatalf("got %v", err)
		}
	}
}
