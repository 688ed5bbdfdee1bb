package storage

import (
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
)

func putMegabytes(db *DB, n int) {
	value := make([]byte, 1<<20)
	for i := range n {
		db.Do(func(tx *Tx) { tx.Put(fmt.Sprint(i), value) })
	}
}

func TestABacklogEndsByItself(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "rows"))
		db.flushMu.Lock() // as a slow flush would
		if putMegabytes(db, 1); db.Backlogged() {
			t.Error("backlogged by one row")
		}
		if putMegabytes(db, minBatchBytes>>20); !db.Backlogged() {
			t.Error("not backlogged by a full batch")
		}
		db.flushMu.Unlock()
		if synctest.Wait(); db.Backlogged() {
			t.Error("still backlogged with the flusher idle")
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestATableInMemoryHasNoBacklog(t *testing.T) {
	db := InMemory()
	if putMegabytes(db, 3*minBatchBytes>>20); db.Backlogged() {
		t.Fatal("backlogged")
	}
}
