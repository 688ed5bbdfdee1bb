package storage

import (
	"bytes"

	"go.etcd.io/bbolt"
)

// A Tx reads through the layers of recent changes into the file. No key may be empty.
type Tx struct {
	db               *DB
	file             *bbolt.DB
	filter           *filter
	active, flushing *layer
	cursor           *bbolt.Cursor // opened on first use
	frozen, changed  bool
	hints            *hints // nil until Prefetch is used
	// misses counts the look-ups in the file that a better filter would have spared.
	misses int64
	// These are the Tx's part of the Usage.
	addedBytes, deletedBytes int64
}

func (tx *Tx) stored() *bbolt.Cursor {
	if tx.cursor == nil {
		read, err := tx.file.Begin(false)
		tx.check(err)
		tx.cursor = read.Bucket(blocksBucket).Cursor()
	}
	return tx.cursor
}

func (tx *Tx) check(err error) {
	if err != nil {
		tx.db.fail(err)
	}
}

// Release ends a view from Freeze. It may be called more than once.
func (tx *Tx) Release() {
	if tx.cursor != nil {
		_ = tx.cursor.Bucket().Tx().Rollback() // fails only if already closed
		tx.cursor = nil
	}
	if tx.frozen {
		tx.frozen = false
		tx.active.release()
	}
}

// Get returns a row's value, or nil. The value is valid until that row changes or the Tx ends.
func (tx *Tx) Get(name string) []byte {
	key := []byte(name)
	if value, ok := tx.active.get(key); ok {
		return value
	}
	if value, ok := tx.flushing.get(key); ok {
		return value
	}
	if tx.file == nil || !tx.filter.mayHave(key) {
		return nil
	}
	c := fileCursor{blocks: tx.stored()}
	if tx.check(c.seek(key)); bytes.Equal(c.key, key) {
		return c.value
	}
	tx.misses++
	return nil
}

// Put sets a row to a copy of a non-nil value.
func (tx *Tx) Put(key string, value []byte) {
	tx.active.set([]byte(key), value, tx.hints.take(key))
	tx.changed = true
}

// Delete removes a row.
func (tx *Tx) Delete(key string) {
	tx.deletedBytes += int64(len(key) + typicalValueBytes)
	tx.Put(key, nil)
}

// Scan visits in order the rows that have a prefix and are not below from, until visit returns false. visit may read
// the table, but must not change it. A key is valid until the Tx ends, and a value as for Get.
func (tx *Tx) Scan(prefix, from string, visit func(key, value []byte) bool) {
	start := []byte(max(from, prefix))
	layers := [...]treeCursor{tx.flushing.seek(start), tx.active.seek(start)}
	var file fileCursor
	if tx.file != nil {
		file.blocks = tx.stored().Bucket().Cursor()
		tx.check(file.seek(start))
	}
	for {
		// From the oldest source to the newest, so that the newest wins.
		key, value := file.key, file.value
		for i := range layers {
			if l := &layers[i]; l.key != nil && (key == nil || bytes.Compare(l.key, key) <= 0) {
				key, value = l.key, l.value
			}
		}
		if key == nil || !bytes.HasPrefix(key, []byte(prefix)) || value != nil && !visit(key, value) {
			return
		}
		if bytes.Equal(file.key, key) {
			tx.check(file.next())
		}
		for i := range layers {
			if l := &layers[i]; bytes.Equal(l.key, key) {
				l.next()
			}
		}
	}
}
