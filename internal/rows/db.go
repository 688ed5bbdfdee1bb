// Package rows is an ordered, checksummed key-value table in a bbolt file,
// written behind. Changes land in memory at once and reach the file in large
// sorted batches, each of which holds whole updates. The caller keeps its own
// durable log to replay what a crash loses.
package rows

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/btree"
	"go.etcd.io/bbolt"
)

const (
	// A flush starts when changes pause for quietTime, are maxAge old or fill flushBytes.
	quietTime  = time.Second
	maxAge     = 20 * time.Second
	flushBytes = 24 << 20
	// stallBytes of unflushed changes make Do wait for the disk.
	stallBytes = 3 * flushBytes
	// rowOverheadBytes is about what a change costs in memory beyond its own bytes.
	rowOverheadBytes = 64
)

// A layer holds changes that the file lacks. A nil value is a deletion.
type layer = btree.Map[string, []byte]

// A DB is the table. Its methods are safe for concurrent use.
type DB struct {
	path, owner string
	fail        func(error)
	wake        chan struct{}
	stop        chan struct{}
	stopped     chan struct{}

	backlogged atomic.Bool // activeBytes has reached flushBytes; written under mu

	flushMu sync.Mutex // held while the file is written or replaced; taken before mu

	mu               sync.Mutex // guards all below
	file             *bbolt.DB  // nil for a table that is only in memory
	active, flushing *layer
	activeBytes      int
	firstAt, lastAt  time.Time // of the changes in active
}

// Open opens or creates the file of an owner and checks all of it. A file that
// fails the check, or belongs to another owner, gives an error wrapping ErrDamaged.
// A later storage error goes to fail, which must not return.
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
	go db.flushBehind()
	return db, nil
}

// InMemory returns an empty table that has no file and starts no goroutine. All
// its rows stay unflushed changes.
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

// Do runs fn alone on the table. Its changes reach the file together.
func (db *DB) Do(fn func(*Tx)) {
	db.mu.Lock()
	tx := Tx{db: db, file: db.file, active: db.active, flushing: db.flushing}
	fn(&tx)
	tx.Release()
	if tx.written > 0 {
		db.lastAt = time.Now()
		if db.activeBytes == 0 {
			db.firstAt = db.lastAt
		}
		db.setActiveBytes(db.activeBytes + tx.written)
	}
	dirty := db.activeBytes
	db.mu.Unlock()
	switch {
	case tx.written == 0:
	case dirty >= stallBytes:
		db.Flush()
	case dirty >= flushBytes:
		select {
		case db.wake <- struct{}{}:
		default:
		}
	}
}

func (db *DB) setActiveBytes(n int) {
	db.activeBytes = n
	db.backlogged.Store(n >= flushBytes && !db.inMemory())
}

// Backlogged reports whether a full batch of changes waits for the disk. Work
// that can wait should, so that Do never has to. It takes no lock, and turns
// false by itself when the batch's flush begins.
func (db *DB) Backlogged() bool { return db.backlogged.Load() }

// Freeze returns a read-only view of the table as it is now. Release it soon:
// it keeps the file from reusing pages.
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
	changes := db.active
	db.active, db.flushing = new(layer), changes
	db.setActiveBytes(0)
	db.mu.Unlock()
	if changes.Len() == 0 {
		return
	}
	// bbolt accepts writes again after a failed one, which would leave a hole.
	if err := writeRows(db.file, db.owner, changes); err != nil {
		db.fail(err)
	}
	db.mu.Lock()
	db.flushing = new(layer)
	db.mu.Unlock()
}

func (db *DB) flushBehind() {
	defer close(db.stopped)
	tick := time.NewTicker(quietTime / 2)
	defer tick.Stop()
	for {
		select {
		case <-db.stop:
			return
		case <-db.wake:
		case <-tick.C:
		}
		db.mu.Lock()
		due := db.activeBytes >= flushBytes ||
			db.activeBytes > 0 && (time.Since(db.lastAt) >= quietTime || time.Since(db.firstAt) >= maxAge)
		db.mu.Unlock()
		if due {
			db.Flush()
		}
	}
}

// Replace swaps the whole table for the rows that fill puts, in one step. If
// fill fails, nothing changes.
func (db *DB) Replace(fill func(put func(key string, value []byte) error) error) error {
	if db.inMemory() {
		return db.replaceInMemory(fill)
	}
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	file, err := buildFile(db.path, db.owner, fill)
	if err != nil {
		return err
	}
	db.mu.Lock()
	old := db.file
	db.file, db.active = file, new(layer)
	db.setActiveBytes(0)
	db.mu.Unlock()
	// Close waits for frozen views, whose holders may be waiting for our caller.
	go func() { _ = old.Close() }() // the file is unlinked, so nothing can be lost
	return nil
}

func (db *DB) replaceInMemory(fill func(put func(key string, value []byte) error) error) error {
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

// ErrDamaged marks a file whose content cannot be trusted.
var ErrDamaged = errors.New("damaged")
