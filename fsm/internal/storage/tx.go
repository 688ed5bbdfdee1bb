package storage

import (
	"strings"

	"github.com/tidwall/btree"
	"go.etcd.io/bbolt"
)

// A Tx reads through the layers of unflushed changes into the file.
type Tx struct {
	db               *DB
	file             *bbolt.DB
	active, flushing *layer
	cursor           *bbolt.Cursor // opened on first use
	written          int
	// These are the Tx's part of the Usage.
	addedBytes, deletedBytes int64
}

func (tx *Tx) stored() *bbolt.Cursor {
	if tx.cursor == nil {
		read, err := tx.file.Begin(false)
		if err != nil {
			tx.db.fail(err)
		}
		tx.cursor = read.Bucket(rowsBucket).Cursor()
	}
	return tx.cursor
}

// Release ends a view from Freeze. It may be called more than once.
func (tx *Tx) Release() {
	if tx.cursor != nil {
		_ = tx.cursor.Bucket().Tx().Rollback() // fails only if already closed
		tx.cursor = nil
	}
}

// Get returns a row's value, valid until the Tx ends, or nil.
func (tx *Tx) Get(key string) []byte {
	if value, ok := tx.active.Get(key); ok {
		return value
	}
	if value, ok := tx.flushing.Get(key); ok {
		return value
	}
	if tx.file == nil {
		return nil
	}
	if k, sealed := tx.stored().Seek([]byte(key)); string(k) == key {
		return tx.unseal(k, sealed)
	}
	return nil
}

func (tx *Tx) unseal(key, sealed []byte) []byte {
	value, err := unsealRow(key, sealed)
	if err != nil {
		tx.db.fail(err)
	}
	return value
}

// Put sets a row to a non-nil value. The caller must not reuse the value.
func (tx *Tx) Put(key string, value []byte) {
	if old, replaced := tx.active.Set(key, value); replaced {
		tx.written += max(len(value)-len(old), 1)
	} else {
		tx.written += changeBytes(key, value)
	}
}

func changeBytes(key string, value []byte) int { return len(key) + len(value) + rowOverheadBytes }

// Delete removes a row.
func (tx *Tx) Delete(key string) {
	tx.deletedBytes += int64(changeBytes(key, nil))
	tx.Put(key, nil)
}

// Scan visits in order the rows that have a prefix and are not below from, until visit returns false. visit may read
// the table, but must not change it.
func (tx *Tx) Scan(prefix, from string, visit func(key string, value []byte) bool) {
	from = max(from, prefix)
	layers := [2]layerCursor{seek(tx.active, from), seek(tx.flushing, from)}
	var file *bbolt.Cursor
	var fileKey, sealed []byte
	if tx.file != nil {
		file = tx.stored().Bucket().Cursor()
		fileKey, sealed = file.Seek([]byte(from))
	}
	for {
		key, found := string(fileKey), fileKey != nil
		for i := range layers {
			if l := &layers[i]; l.valid && (!found || l.Key() < key) {
				key, found = l.Key(), true
			}
		}
		if !found || !strings.HasPrefix(key, prefix) {
			return
		}
		// From the oldest source to the newest, so that the newest wins.
		var value []byte
		if fileKey != nil && string(fileKey) == key {
			value = tx.unseal(fileKey, sealed)
			fileKey, sealed = file.Next()
		}
		for i := len(layers) - 1; i >= 0; i-- {
			if l := &layers[i]; l.valid && l.Key() == key {
				value = l.Value()
				l.valid = l.Next()
			}
		}
		if value != nil && !visit(key, value) {
			return
		}
	}
}

type layerCursor struct {
	btree.MapIter[string, []byte]
	valid bool
}

func seek(l *layer, from string) layerCursor {
	c := layerCursor{MapIter: l.Iter()}
	c.valid = c.Seek(from)
	return c
}
