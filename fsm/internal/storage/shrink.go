package storage

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/durable"
)

const (
	// A file shrinks once at least shrinkBytes and two thirds of it are free. Half would be too little: that much is
	// free whenever a snapshot has outlasted a scattered flush.
	shrinkBytes     = 32 << 20
	shrinkRetryTime = 10 * time.Second
)

var errGaveWay = errors.New("a flush or Close is waiting")

// shrink replaces a mostly free file with a copy of its rows, since bbolt never gives pages back. No flush runs
// meanwhile, so both files have the same rows, and a crash may leave either. shrink gives up before Do would have to
// wait.
func (db *DB) shrink() error {
	db.flushMu.Lock()
	defer db.flushMu.Unlock()
	var file *bbolt.DB
	err := db.file.View(func(tx *bbolt.Tx) (err error) {
		usedBytes, freeBytes := pageBytes(tx)
		if freeBytes < max(shrinkBytes, 2*usedBytes) {
			return nil
		}
		if err := db.mayShrink(usedBytes); err != nil {
			return err
		}
		file, err = buildFile(db.opts.Path+newSuffix, db.opts.Owner, func(put putFunc) error { return db.copyRows(tx, put) })
		return err
	})
	if file == nil {
		return err
	}
	former := db.openOutgoing()
	if err := os.Rename(db.opts.Path+newSuffix, db.opts.Path); err != nil {
		former.Close()
		return errors.Join(err, discard(file))
	}
	db.mu.Lock()
	db.adopt(file, former)
	db.mu.Unlock()
	// If this fails, a power cut may bring the old file back, which only lags.
	return durable.Sync(filepath.Dir(db.opts.Path))
}

func (db *DB) copyRows(tx *bbolt.Tx, put putFunc) error {
	uncheckedBytes := 0
	return eachRow(tx, db.opts.Owner, func(key, value []byte) error {
		if uncheckedBytes += len(key) + len(value); uncheckedBytes >= pieceBytes {
			uncheckedBytes = 0
			if err := db.mayShrink(pieceBytes); err != nil {
				return err
			}
		}
		return put(key, value)
	})
}

// mayShrink returns an error if the copy must stop instead of writing more bytes.
func (db *DB) mayShrink(bytes int64) error {
	select {
	case <-db.stop:
		return errGaveWay
	default:
	}
	if db.Backlogged() {
		return errGaveWay
	}
	return durable.CheckRoom(filepath.Dir(db.opts.Path), bytes)
}
