package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"
)

// keptRows is more than a piece of a copy.
const keptRows = 4500

// openMostlyFree returns a table whose file is due to shrink. It must be in a
// synctest bubble, where the flusher does nothing until the test sleeps.
func openMostlyFree(t *testing.T, path string) *DB {
	t.Helper()
	const rows = keptRows + shrinkBytes/1000
	db := open(t, path)
	must(t, db.Replace(func(put putFunc) (err error) {
		value := wideValue('a')
		for n := 0; n < rows && err == nil; n++ {
			err = put([]byte(wideKey(n)), value)
		}
		return err
	}))
	db.Do(func(tx *Tx) {
		for n := keptRows; n < rows; n++ {
			tx.Delete(wideKey(n))
		}
	})
	db.Flush()
	return db
}

func checkNoCopyIsLeft(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path + newSuffix); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a copy is left: %v", err)
	}
}

func checkReopens(t *testing.T, db *DB, want []string) {
	t.Helper()
	must(t, db.Close())
	db = open(t, db.opts.Path)
	if got := whole(db); !slices.Equal(got, want) {
		t.Errorf("reopened with %d rows, which are not the %d that it had", len(got), len(want))
	}
	must(t, db.Close())
}

func TestAFileShrinksByItself(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "rows")
		// The process that freed the pages need not be the one to give them back.
		must(t, openMostlyFree(t, path).Close())
		must(t, os.WriteFile(path+newSuffix, []byte("half a copy"), 0o600))
		db := open(t, path)
		checkNoCopyIsLeft(t, path)
		large, flushed := fileBytes(t, path), whole(db)
		db.Do(func(tx *Tx) { tx.Put("unflushed", []byte{1}); tx.Delete(wideKey(0)) })
		want := whole(db)

		time.Sleep(quietTime * 3 / 4)
		if small := fileBytes(t, path); small > large/2 {
			t.Errorf("%d bytes have become %d", large, small)
		}
		if !slices.Equal(whole(db), want) {
			t.Error("the table has changed")
		}
		if got, err := crashedFile(t, path); err != nil || !slices.Equal(got, flushed) {
			t.Error("a crash would not leave the last flush")
		}
		shrunk := db.file
		if time.Sleep(time.Minute); db.file != shrunk {
			t.Error("it was copied again")
		}
		checkReopens(t, db, want)
	})
}

func TestAFrozenViewOutlivesShrinking(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db := openMostlyFree(t, filepath.Join(t.TempDir(), "rows"))
		large, frozen, view := db.file, whole(db), db.Freeze()
		must(t, db.shrink())
		db.Do(func(tx *Tx) { tx.Delete(wideKey(0)) })
		db.Flush()
		if db.file == large || !slices.Equal(contents(view), frozen) {
			t.Error("the file has not shrunk, or the view has changed")
		}
		view.Release()
		checkReopens(t, db, frozen[1:])
	})
}

func TestACopyThatCannotGoOn(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "rows")
		db := openMostlyFree(t, path)
		copied := 0
		err := db.file.View(func(tx *bbolt.Tx) error {
			return db.copyRows(tx, func(_, _ []byte) error {
				copied++
				db.backlogged.Store(true)
				return nil
			})
		})
		if !errors.Is(err, errGaveWay) || copied >= keptRows {
			t.Errorf("with a backlog, it copied %d rows: %v", copied, err)
		}
		db.backlogged.Store(false)

		// A new digest must not cover up a lost block.
		key, _ := firstStoredBlock(t, db)
		must(t, db.file.Update(func(tx *bbolt.Tx) error { return tx.Bucket(blocksBucket).Delete(key) }))
		if err := db.shrink(); !errors.Is(err, ErrDamaged) {
			t.Errorf("with a block lost, got %v", err)
		}
		checkNoCopyIsLeft(t, path)
		must(t, db.Close())
	})
}
