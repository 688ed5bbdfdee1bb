package storage

import (
	"errors"
	"runtime/debug"
	"time"
)

// Scattered changes touch nearly every page, so a flush costs in proportion to the file, however few they are. To keep
// the cost of a change steady, a batch therefore grows with the file, as far as memory allows. Beyond that the cost of
// a change rises with the file's size, and memory does not.
const (
	// A batch is the file's size over fileShare, but at least minBatchBytes.
	fileShare, minBatchBytes = 8, 96 << 20
	// Above all, a batch is at most Go's memory limit over memoryShare. Two layers of a little over two batches each may
	// be live, and frozen views may hold as much again.
	memoryShare, maxBatchBytes = 24, 768 << 20
	// Beyond paceFactor times a batch, Do keeps pace with the running flush, whose progress gradually allows as many
	// bytes again. So a slow disk delays many updates a little, and none for a whole flush.
	paceFactor = 1.125

	// Less than a batch is flushed when changes pause for quietTime, or are maxAge old, so that a start has little to
	// replay. Such a flush first rests restFactor times as long as the last one took, up to maxRest.
	quietTime, maxAge   = time.Second, 20 * time.Second
	restFactor, maxRest = 8, 5 * time.Minute
	// Close flushes only if the latest flush took at most maxClosingTime.
	maxClosingTime = 5 * time.Second

	// A layer outlasts a flush if one in busyShare of its rows has changed, and then goes after idleTime without a change.
	busyShare, idleTime = 4, time.Minute
)

// batchBytesFor is how many bytes of changes lead to a flush of a file whose rows use so many bytes.
func batchBytesFor(usedBytes int64) int64 {
	return min(max(usedBytes/fileShare, minBatchBytes), debug.SetMemoryLimit(-1)/memoryShare, maxBatchBytes)
}

// noteChanged follows each update, and waits while the changes are too far ahead of the disk. The caller has mu.
func (db *DB) noteChanged() {
	if db.lastAt = time.Now(); db.firstAt.IsZero() {
		db.firstAt = db.lastAt
	}
	if int64(db.active.bytes()) < db.batchBytes.Load() {
		return
	}
	db.backlogged.Store(true)
	db.wakeFlusher()
	for float64(db.active.bytes()) > paceFactor*float64(db.batchBytes.Load())*(1+db.progress) && db.Backlogged() {
		db.progressed.Wait()
	}
}

func (db *DB) wakeFlusher() {
	select {
	case db.wake <- struct{}{}:
	default:
	}
}

// dropActive starts a new layer for changes. The caller has both locks.
func (db *DB) dropActive() {
	db.active = newLayer(db.opts.OnlyScanned)
	db.backlogged.Store(false)
	db.progressed.Broadcast()
}

// noteTaken notes that active has no unflushed changes left. The caller has mu.
func (db *DB) noteTaken() {
	db.firstAt = time.Time{}
	db.deletedBytes.Store(0)
}

// beginFlush returns a fork with the changes to write, or nil if there are none. The caller has flushMu.
//
// A counter in the layer costs a fraction of one in the file. So the layer stays, unless it is full or most of it has
// not changed since the last flush. Either way a layer goes on covering each row that the flush writes.
func (db *DB) beginFlush() (changes *layer, addedBytes int64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.firstAt.IsZero() {
		return nil, 0
	}
	db.noteTaken()
	changes = db.active.fork()
	if a := &db.active.arena; db.Backlogged() || a.stamped < db.active.changes/busyShare {
		db.flushing = db.active
		db.dropActive()
	} else {
		a.stamp, a.stamped = a.stamp+1, 0
	}
	return changes, db.addedBytes.Load()
}

// forgetIfIdle frees the memory of a layer that has long been flushed and unused.
func (db *DB) forgetIfIdle() {
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.firstAt.IsZero() && db.active.changes > 0 && time.Since(db.lastAt) >= idleTime {
		db.dropActive()
	}
}

// Backlogged reports, without locking, whether a full batch of changes waits for the disk. Optional work should then
// wait, so that Do never has to. The result turns false when the batch's flush begins.
func (db *DB) Backlogged() bool { return db.backlogged.Load() }

// FlushSoon has the changes so far written, and does not wait.
func (db *DB) FlushSoon() {
	db.hurried.Store(true)
	db.wakeFlusher()
}

// Flush writes all changes so far to the file.
func (db *DB) Flush() {
	if db.inMemory() {
		return
	}
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	began := time.Now()
	changes, addedBytes := db.beginFlush()
	if changes == nil {
		return
	}
	defer changes.release()
	done := db.renewFilter(changes)
	db.filter.add(changes)
	// A failure must be fatal: bbolt would accept later writes, which would leave a hole.
	err := writeChanges(db.file, db.opts.Owner, changes, func(written float64) { db.noteFlushed(done + (1-done)*written) })
	if err != nil {
		db.fail(err)
	}
	db.measure()
	db.addedBytes.Add(-addedBytes)
	took := time.Since(began)
	db.flushTime.Store(int64(took))
	db.mu.Lock()
	db.flushing, db.progress = new(layer), 0
	db.restUntil = time.Now().Add(min(restFactor*took, maxRest))
	db.mu.Unlock()
}

// renewFilter builds a new filter if the misses have cost as much as that will. So a table gets none until it has had new
// keys. The result is the share of the flush that the building counts for. The caller has flushMu.
func (db *DB) renewFilter(changes *layer) float64 {
	const share = 0.25
	usedBytes := db.usedBytes.Load()
	if db.misses.Load() <= usedBytes/bytesPerLookUp {
		return 0
	}
	built, err := buildFilter(db.file, &db.opts, usedBytes, changes.arena.stamped, func(read float64) { db.noteFlushed(share * read) })
	if err != nil {
		db.fail(err)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.filter = built
	db.misses.Store(0)
	return share
}

func (db *DB) noteFlushed(share float64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.progress = share
	db.progressed.Broadcast()
}

func (db *DB) flushIsDue() bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.hurried.Swap(false) || db.Backlogged() || !db.firstAt.IsZero() && !time.Now().Before(db.restUntil) &&
		(time.Since(db.lastAt) >= quietTime || time.Since(db.firstAt) >= maxAge)
}

func (db *DB) flushBehind() {
	defer close(db.stopped)
	tick := time.NewTicker(quietTime / 2)
	defer tick.Stop()
	var shrinkAt time.Time
	for {
		select {
		case <-db.stop:
			return
		case <-db.wake:
		case <-tick.C:
		}
		if db.flushIsDue() {
			db.Flush()
		}
		db.forgetIfIdle()
		if time.Now().Before(shrinkAt) {
			continue
		}
		// A failed shrink leaves the file usable, unless the copy found damage.
		if err := db.shrink(); errors.Is(err, ErrDamaged) {
			db.fail(err)
		} else if err != nil {
			shrinkAt = time.Now().Add(shrinkRetryTime)
		}
	}
}
