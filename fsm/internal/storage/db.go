// Package storage is an ordered, checksummed key-value table in a bbolt file, with write-behind. Changes land in memory
// at once, and reach the file in large sorted batches of whole updates. So after a crash the file is as some update
// left it, and the caller replays the rest from its own durable log.
package storage

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/btree"
	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/durable"
)

const (
	// A flush starts when changes pause for quietTime, are maxAge old or fill flushBytes.
	quietTime  = time.Second
	maxAge     = 20 * time.Second
	flushBytes = 24 << 20
	// Beyond paceBytes of waiting changes, Do keeps pace with the running flush, whose progress gradually allows as
	// many bytes again. So a slow disk delays many updates a little, and none for a whole flush.
	paceBytes = 28 << 20
	// rowOverheadBytes is about what a change costs in memory beyond its own bytes.
	rowOverheadBytes = 64
)

// A layer has changes that the file lacks. A nil value is a deletion.
type layer = btree.Map[string, []byte]

// A DB is the table. Its methods are safe for concurrent use.
type DB struct {
	path, owner string
	fail        func(error)
	wake        chan struct{}
	stop        chan struct{}
	stopped     chan struct{}

	backlogged atomic.Bool // activeBytes has reached flushBytes; written under mu
	hurried    atomic.Bool // FlushSoon has been called
	// These make up the Usage. The latter two rise under mu.
	usedBytes, addedBytes, deletedBytes atomic.Int64

	flushMu sync.Mutex // held while the file is written or replaced; taken before mu

	mu               sync.Mutex // protects all below
	file             *bbolt.DB  // nil for a table that is only in memory
	active, flushing *layer
	activeBytes      int
	firstAt, lastAt  time.Time // of the changes in active
	flushed          float64   // the share of flushing that is written
	progressed       sync.Cond // flushed has risen, or activeBytes has fallen
}

// Open opens or creates an owner's file, and verifies every row. If the file fails the check or belongs to another
// owner, the error wraps ErrDamaged. Later storage errors go to fail, which must not return.
func Open(path, owner string, fail func(error)) (*DB, error) {
	file, err := openFile(path, owner)
	if err != nil {
		return nil, err
	}
	db := &DB{
		path: path, owner: owner, file: file, active: new(layer), flushing: new(layer),
		fail: func(err error) { fail(fmt.Errorf("%s: %w", path, err)) },
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	db.progressed.L = &db.mu
	db.measure()
	go db.flushBehind()
	return db, nil
}

// InMemory returns an empty table that has no file and starts no goroutine. All rows stay in the active layer.
func InMemory() *DB { return &DB{active: new(layer), flushing: new(layer)} }

func (db *DB) inMemory() bool { return db.path == "" }

// Close flushes and closes the file.
func (db *DB) Close() error {
	if db.inMemory() {
		return nil
	}
	close(db.stop)
	<-db.stopped
	db.Flush()
	return db.file.Close()
}

// Do runs fn with exclusive access to the table. The changes of one call reach the file atomically.
func (db *DB) Do(fn func(*Tx)) {
	db.mu.Lock()
	tx := Tx{db: db, file: db.file, active: db.active, flushing: db.flushing}
	fn(&tx)
	tx.Release()
	if tx.written > 0 && !db.inMemory() {
		db.addedBytes.Add(tx.addedBytes)
		db.deletedBytes.Add(tx.deletedBytes)
		db.noteWritten(tx.written)
	}
	db.mu.Unlock()
}

// noteWritten counts an update's changes, and waits while they are too far ahead of the disk.
func (db *DB) noteWritten(bytes int) {
	db.lastAt = time.Now()
	if db.activeBytes == 0 {
		db.firstAt = db.lastAt
	}
	db.activeBytes += bytes
	if db.activeBytes < flushBytes {
		return
	}
	db.backlogged.Store(true)
	db.wakeFlusher()
	for db.activeBytes > int(paceBytes*(1+db.flushed)) {
		db.progressed.Wait()
	}
}

func (db *DB) wakeFlusher() {
	select {
	case db.wake <- struct{}{}:
	default:
	}
}

// takeActive starts a new layer for changes, and returns the old one.
func (db *DB) takeActive() *layer {
	changes := db.active
	db.active, db.activeBytes = new(layer), 0
	db.deletedBytes.Store(0)
	db.backlogged.Store(false)
	db.progressed.Broadcast()
	return changes
}

// Backlogged reports, without locking, whether a full batch of changes waits for the disk. Optional work should then
// wait, so that Do never has to. The result turns false when the batch's flush begins.
func (db *DB) Backlogged() bool { return db.backlogged.Load() }

// Freeze returns a private copy of the table as it is now. Release the copy soon: it keeps the file from reusing pages.
func (db *DB) Freeze() *Tx {
	db.mu.Lock()
	defer db.mu.Unlock()
	tx := &Tx{db: db, file: db.file, active: db.active.Copy(), flushing: db.flushing}
	if tx.file != nil {
		tx.stored()
	}
	return tx
}

// Flush writes all changes so far to the file.
func (db *DB) Flush() {
	if db.inMemory() {
		return
	}
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	db.mu.Lock()
	changes, addedBytes := db.takeActive(), db.addedBytes.Load()
	db.flushing = changes
	db.mu.Unlock()
	if changes.Len() == 0 {
		return
	}
	// Readers never see half a flush, since the flushing layer covers the file until the end. A failure must be fatal:
	// bbolt would accept later writes, which would leave a hole.
	if err := writeChanges(db.file, db.owner, changes, db.noteFlushed); err != nil {
		db.fail(err)
	}
	db.measure()
	db.addedBytes.Add(-addedBytes)
	db.mu.Lock()
	db.flushing, db.flushed = new(layer), 0
	db.mu.Unlock()
}

func (db *DB) noteFlushed(share float64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.flushed = share
	db.progressed.Broadcast()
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
		db.mu.Lock()
		due := db.hurried.Swap(false) || db.activeBytes >= flushBytes ||
			db.activeBytes > 0 && (time.Since(db.lastAt) >= quietTime || time.Since(db.firstAt) >= maxAge)
		db.mu.Unlock()
		if due {
			db.Flush()
		}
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

// Replace atomically swaps the whole table for the rows that fill puts. If fill fails, nothing changes.
func (db *DB) Replace(fill func(put putFunc) error) error {
	if db.inMemory() {
		return db.replaceInMemory(fill)
	}
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	former := db.openOutgoing()
	file, err := replaceFile(db.path, db.owner, fill)
	if err != nil {
		former.Close()
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.takeActive()
	db.adopt(file, former)
	db.addedBytes.Store(0)
	return nil
}

// openOutgoing opens the present file before another takes its name, so that its space can be freed in steps.
func (db *DB) openOutgoing() durable.Outgoing {
	return durable.OpenOutgoing(filepath.Dir(db.path), filepath.Base(db.path))
}

// adopt switches to a file that has taken the old file's name. The caller must have both locks.
func (db *DB) adopt(file *bbolt.DB, former durable.Outgoing) {
	old := db.file
	db.file = file
	db.measure()
	// Close waits for frozen views, whose holders may be waiting for our caller.
	go func() {
		_ = old.Close() // the file is unlinked, so nothing can be lost
		former.Free()
	}()
}

func (db *DB) replaceInMemory(fill func(put putFunc) error) error {
	all := new(layer)
	err := fill(func(key string, value []byte) error {
		all.Load(key, value)
		return nil
	})
	if err == nil {
		db.mu.Lock()
		defer db.mu.Unlock()
		db.active = all
	}
	return err
}
