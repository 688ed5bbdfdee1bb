package datadir

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"
)

func TestTheCacheIsBoundedInEntriesAndInBytes(t *testing.T) {
	for bytes, want := range map[int]int{1: cachedEntries, cachedBytes / 4: 4, cachedBytes: leastCachedEntries} {
		log, data := &cachedLog{LogStore: raft.NewInmemStore()}, make([]byte, bytes)
		for index := range uint64(20) {
			if err := log.StoreLog(&raft.Log{Index: index + 1, Data: data}); err != nil {
				t.Fatal(err)
			}
		}
		log.LogStore = raft.NewInmemStore()
		for index := 1; index <= 20; index++ {
			if cached := log.GetLog(uint64(index), new(raft.Log)) == nil; cached != (index > 20-want) {
				t.Errorf("entry %d of %d bytes is cached: %v", index, bytes, cached)
			}
		}
	}
}

func TestTheCacheForgetsDeletedEntries(t *testing.T) {
	b := newBench(t, func(*Config) {})
	b.fill(1, 4, 2, 10)
	b.check(errors.Join(b.aligned.DeleteRange(1, 1), b.aligned.DeleteRange(3, 4)))
	for index := uint64(1); index <= 4; index++ {
		if found := b.aligned.GetLog(index, new(raft.Log)) == nil; found != (index == 2) {
			t.Errorf("entry %d is found: %v", index, found)
		}
	}
}
