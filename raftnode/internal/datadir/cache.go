package datadir

import (
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

const (
	cachedEntries = 16
	cachedBytes   = 16 << 20
	// leastCachedEntries stay however large they are, since each append reads the last two entries.
	leastCachedEntries = 2
)

// A cachedLog keeps the latest entries in memory. raft's own LogCache has no bound in bytes.
type cachedLog struct {
	raft.LogStore

	mu     sync.RWMutex // guards latest
	latest []*raft.Log
}

func (l *cachedLog) GetLog(index uint64, entry *raft.Log) error {
	l.mu.RLock()
	for _, cached := range slices.Backward(l.latest) {
		if cached.Index == index {
			*entry = *cached
			l.mu.RUnlock()
			return nil
		}
	}
	l.mu.RUnlock()
	return l.LogStore.GetLog(index, entry)
}

func (l *cachedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *cachedLog) StoreLogs(entries []*raft.Log) error {
	if err := l.LogStore.StoreLogs(entries); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		l.latest = append(l.latest, entry)
		for len(l.latest) > cachedEntries || len(l.latest) > leastCachedEntries && dataBytes(l.latest) > cachedBytes {
			l.latest = slices.Delete(l.latest, 0, 1)
		}
	}
	return nil
}

func (l *cachedLog) DeleteRange(first, last uint64) error {
	l.mu.Lock()
	l.latest = slices.DeleteFunc(l.latest, func(entry *raft.Log) bool { return first <= entry.Index && entry.Index <= last })
	l.mu.Unlock()
	return l.LogStore.DeleteRange(first, last)
}
