package issuer

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

// A node has MaxLocalKeys places for the ranges of local keys. A key keeps its place until the key is idle and another
// key needs one. Keys that were used only once count as idle sooner, and leave first. So a flood of new keys recycles its
// own places, and never takes those of keys in use. A key that finds no place is served by the leader.
const (
	// MaxLocalKeys bounds the keys of which a node keeps ranges.
	MaxLocalKeys = 1 << 16
	// A key is idle after idleTime without a request, or after trialTime if the key has had only one.
	idleTime, trialTime = 10 * time.Minute, 10 * time.Second

	placesReminder = 10 * time.Minute
)

// places is the state of that choice.
type places struct {
	// limit replaces MaxLocalKeys in tests.
	limit int
	// idle has the keys that the latest review found idle. The last leaves first.
	idle []*localKey
	// warnedAt is when the log last said that the limit is met, and warnedOf the evictions and overflows until then.
	warnedAt time.Time
	warnedOf uint64
}

// An activity says how a local key has been used. Requests only set used, so they read no clock.
type activity struct {
	// used means that a request has come since the latest review, other than the key's first.
	used atomic.Bool
	// Once the key has a place, only reviewPlaces touches these.
	reused    bool
	idleSince time.Time
}

func (a *activity) noteUse() {
	if !a.used.Load() {
		a.used.Store(true)
	}
}

// full reports whether every place is taken. The caller holds mu.
func (lk *localKeys) full() bool { return len(lk.keys) >= cmp.Or(lk.limit, MaxLocalKeys) }

// makeRoom reports whether there is a place for a new key, after evicting an idle key if need be. The caller holds mu.
func (lk *localKeys) makeRoom(stats *LocalStats) bool {
	for lk.full() {
		last := len(lk.idle) - 1
		if last < 0 {
			stats.Overflows.Add(1)
			return false
		}
		if k := lk.idle[last]; !k.used.Load() && !k.forgotten.Load() {
			lk.remove(k)
			stats.Evictions.Add(1)
		}
		lk.idle = slices.Delete(lk.idle, last, last+1)
	}
	return true
}

// LacksPlace reports whether the node keeps no range of a key, and has its limit of local keys.
func (is *Issuer) LacksPlace(key []byte) bool {
	is.local.mu.RLock()
	defer is.local.mu.RUnlock()
	return is.local.full() && is.local.keys[string(key)] == nil
}

// reviewPlaces finds the idle keys, and warns if the limit has been met. Within each class the keys are in random order.
// With the oldest first, a cycle through slightly too many keys would always evict the key that comes next.
func (is *Issuer) reviewPlaces() {
	lk, stats, now := &is.local, &is.stats.Local, time.Now()
	// The read lock shuts out makeRoom, which is the only other user of lk.idle, and lets requests go on.
	lk.mu.RLock()
	var idle, onTrial []*localKey
	for _, k := range lk.keys {
		switch rest := now.Sub(k.idleSince); {
		case k.used.Load():
			k.used.Store(false)
			k.reused, k.idleSince = true, now
		case k.reused && rest >= idleTime:
			idle = append(idle, k)
		case !k.reused && rest >= trialTime:
			onTrial = append(onTrial, k)
		}
	}
	lk.idle = slices.Concat(idle, onTrial)
	stats.Keys.Store(int64(len(lk.keys)))
	lk.mu.RUnlock()

	evictions, overflows := stats.Evictions.Load(), stats.Overflows.Load()
	if evictions+overflows > lk.warnedOf && now.Sub(lk.warnedAt) >= placesReminder {
		lk.warnedAt, lk.warnedOf = now, evictions+overflows
		is.log.Warn("this node has its limit of local keys, and cannot serve the others without a quorum; give MODE local to fewer keys",
			"limit", MaxLocalKeys, "evictions", evictions, "overflows", overflows)
	}
}
