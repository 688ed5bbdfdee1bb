package storage

import "go.etcd.io/bbolt"

// typicalValueBytes stands for the value of a deleted row, which is not read.
const typicalValueBytes = 32

// NoteGrowth adds to the estimate of how much more of the file the rows will use after the next flush.
func (tx *Tx) NoteGrowth(bytes int64) { tx.addedBytes += bytes }

// Usage is how much of the file the rows take, in bytes.
type Usage struct {
	// Used is the size of the pages in use after the latest flush.
	Used int64
	// Added is the growth that has been noted since, and Deleted is roughly what the rows deleted since have taken.
	Added, Deleted int64
}

// Usage does not lock. A flush that ends meanwhile may be counted in both Used and Added, but never in neither.
func (db *DB) Usage() Usage {
	added := db.addedBytes.Load()
	return Usage{db.usedBytes.Load(), added, db.deletedBytes.Load()}
}

// pageBytes divides a file into the pages in use, and those that bbolt will reuse.
func pageBytes(tx *bbolt.Tx) (used, free int64) {
	stats := tx.DB().Stats()
	free = int64(stats.FreePageN+stats.PendingPageN) * int64(tx.DB().Info().PageSize)
	return tx.Size() - free, free
}

// measure updates usedBytes and batchBytes. The caller has flushMu, or the only reference.
func (db *DB) measure() {
	_ = db.file.View(func(tx *bbolt.Tx) error { // fails only if the file is closed
		used, _ := pageBytes(tx)
		db.usedBytes.Store(used)
		db.batchBytes.Store(batchBytesFor(used))
		return nil
	})
}
