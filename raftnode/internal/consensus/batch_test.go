package consensus

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

// fullRequest returns a log of 100 entries of a size, and raft's request for those after the tenth.
func fullRequest(t *testing.T, bytes int) (raft.LogStore, *raft.AppendEntriesRequest) {
	log, req, data := raft.NewInmemStore(), &raft.AppendEntriesRequest{Term: 2, PrevLogEntry: 10}, make([]byte, bytes)
	for index := uint64(1); index <= 100; index++ {
		entry := &raft.Log{Index: index, Term: 2, Data: data}
		check(t, log.StoreLog(entry))
		if index > 10 && len(req.Entries) < raftBatchEntries {
			req.Entries = append(req.Entries, entry)
		}
	}
	return log, req
}

func TestAnAppendIsExtendedAsFarAsItsBytesAllow(t *testing.T) {
	for bytes, want := range map[int]int{1: 80, maxAppendBytes / 8: 8, maxAppendBytes: raftBatchEntries} {
		log, req := fullRequest(t, bytes)
		extend(req, log, 90, func() uint64 { return 2 })
		if len(req.Entries) != want || req.Entries[want-1].Index != uint64(10+want) {
			t.Errorf("it has %d entries of %d bytes", len(req.Entries), bytes)
		}
	}
}

func TestADeposedLeaderDoesNotExtendAnAppend(t *testing.T) {
	log, req := fullRequest(t, 1)
	if extend(req, log, 90, func() uint64 { return 3 }); len(req.Entries) != raftBatchEntries {
		t.Fatal("it may send its successor's entries")
	}
}

func TestAnAppendWaitsForAStoreThatIsFarBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, behindFor := range []time.Duration{0, time.Second, time.Hour} {
			began := time.Now()
			backlogBytes := func() int64 {
				if time.Since(began) < behindFor {
					return maxBacklogBytes + 1
				}
				return maxBacklogBytes
			}
			log := pacedLog{raft.NewInmemStore(), backlogBytes, 2 * time.Second, t.Context()}
			check(t, log.StoreLogs([]*raft.Log{{Index: 1}}))
			if waited := time.Since(began); waited != min(behindFor, log.patience) {
				t.Errorf("with a store that is behind for %v, it waited %v", behindFor, waited)
			}
		}
	})
}
