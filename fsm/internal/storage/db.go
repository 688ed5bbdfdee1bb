// Package storage is an ordered, checksummed key-value table in a bbolt file, with write-behind. Changes land in a
// layer in memory at once, and are merged into the file's blocks in large batches of whole updates. So after a crash
// the file is as some update left it, and the caller replays the rest from its own durable log. If the crash came in
// the middle of a large batch, the caller builds the file anew.
//
// The rows themselves stay in the mapped file. The heap has only the changes and a filter, and Go's memory limit bounds
// both, whatever the number of rows.
package storage

import (
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/durable"
)

// Options describe a table's file.
type Options struct {
	Path string
	// Owner is sealed into the file, so that another's is never taken for it.
	Owner string
	// OnlyScanned has the first bytes of keys that Get is seldom asked for, which then cost no memory in an index or the filter.
	OnlyScanned string
	// Fail gets the storage errors that come after Open, and must not return.
	Fail func(error)
}

// A DB is the table. Its methods are safe for concurrent use.
type DB struct {
	opts    Options
	wake    chan struct{}
	stop    chan struct{}
	stopped chan struct{}

	batchBytes atomic.Int64
	backlogged atomic.Bool  // active has reached batchBytes; written under mu
	hurried    atomic.Bool  // FlushSoon has been called
	misses     atomic.Int64 // of all updates since the filter was built
	flushTime  atomic.Int64 // how long the latest flush took
	// These make up the Usage. The latter two rise under mu.
	usedBytes, addedBytes, deletedBytes atomic.Int64

	flushMu sync.Mutex // held while the file is written or replaced; taken before mu

	mu               sync.Mutex // protects all below; to change file or filter takes both locks
	file             *bbolt.DB  // nil for a table that is only in memory
	filter           *filter
	active, flushing *layer
	firstAt, lastAt  time.Time // of the unflushed changes in active; firstAt is zero without any
	restUntil        time.Time
	progress         float64   // the share of the running flush that is written
	progressed       sync.Cond // progress has risen, or active has been taken
}

// Open opens or creates a file, and verifies every row. If the file fails the check or belongs to another owner, the
// error wraps ErrDamaged. If it is sound but of no use, the error wraps ErrObsolete.
func Open(opts Options) (*DB, error) {
	file, err := openFile(opts.Path, opts.Owner)
	if err != nil {
		return nil, err
	}
	db := &DB{
		opts: opts, file: file, active: newLayer(opts.OnlyScanned), flushing: new(layer),
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	db.progressed.L = &db.mu
	db.measure()
	go db.flushBehind()
	return db, nil
}

// InMemory returns an empty table that has no file and starts no goroutine. All rows stay in the active layer.
func InMemory() *DB { return &DB{active: newLayer(""), flushing: new(layer)} }

func (db *DB) inMemory() bool { return db.opts.Path == "" }

func (db *DB) fail(err error) { db.opts.Fail(fmt.Errorf("%s: %w", db.opts.Path, err)) }

// Close closes the file, after a last flush unless the one before took long. A supervisor that lost patience would
// leave half a flush, and the caller's replay is far shorter than its rebuilding.
func (db *DB) Close() error {
	if db.inMemory() {
		return nil
	}
	close(db.stop)
	<-db.stopped
	if time.Duration(db.flushTime.Load()) <= maxClosingTime {
		db.misses.Store(0) // a new filter would be of no use
		db.Flush()
	}
	return db.file.Close()
}

// Do runs fn with exclusive access to the table. The changes of one call reach the file atomically.
func (db *DB) Do(fn func(*Tx)) {
	db.mu.Lock()
	tx := Tx{db: db, file: db.file, filter: db.filter, active: db.active, flushing: db.flushing}
	fn(&tx)
	tx.Release()
	if tx.changed && !db.inMemory() {
		db.misses.Add(tx.misses)
		db.addedBytes.Add(tx.addedBytes)
		db.deletedBytes.Add(tx.deletedBytes)
		db.noteChanged()
	}
	db.mu.Unlock()
}

// Freeze returns a private copy of the table as it is now. Release the copy soon: it keeps the file from reusing pages.
func (db *DB) Freeze() *Tx {
	db.mu.Lock()
	defer db.mu.Unlock()
	tx := &Tx{db: db, file: db.file, filter: db.filter, active: db.active.fork(), flushing: db.flushing, frozen: true}
	if tx.file != nil {
		tx.stored()
	}
	return tx
}

// Replace atomically swaps the whole table for the rows that fill puts. If fill fails, nothing changes.
func (db *DB) Replace(fill func(put putFunc) error) error {
	if db.inMemory() {
		return db.replaceInMemory(fill)
	}
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	former := db.openOutgoing()
	file, err := replaceFile(db.opts.Path, db.opts.Owner, fill)
	if err != nil {
		former.Close()
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.dropActive()
	db.noteTaken()
	db.adopt(file, former)
	db.filter = nil
	db.addedBytes.Store(0)
	return nil
}

// openOutgoing opens the present file before another takes its name, so that its space can be freed in steps.
func (db *DB) openOutgoing() durable.Outgoing {
	return durable.OpenOutgoing(filepath.Dir(db.opts.Path), filepath.Base(db.opts.Path))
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
	all := newLayer("")
	err := fill(func(key, value []byte) error {
		all.set(key, value, hint{})
		return nil
	})
	if err == nil {
		db.mu.Lock()
		defer db.mu.Unlock()
		db.active = all
	}
	return err
}
