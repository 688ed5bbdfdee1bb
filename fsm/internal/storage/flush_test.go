package storage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"go.etcd.io/bbolt"
)

func wideKey(n int) string { return fmt.Sprintf("%06d", n) }

// wideValue fills a quarter of a page, so that few rows make many pages.
func wideValue(b byte) []byte { return bytes.Repeat([]byte{b}, 1000) }

func putWide(db *DB, rows int) {
	value := wideValue('a')
	db.Do(func(tx *Tx) {
		for n := range rows {
			tx.Put(wideKey(n), value)
		}
	})
	db.Flush()
}

func whole(db *DB) (all []string) {
	db.Do(func(tx *Tx) { all = contents(tx, "") })
	return all
}

func copyOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	to := filepath.Join(t.TempDir(), "rows")
	// Most of a small file is a hole, and zeros would only slow the test.
	must(t, os.WriteFile(to, bytes.TrimRight(data, "\x00"), 0o600))
	must(t, os.Truncate(to, int64(len(data))))
	return to
}

func edit(t *testing.T, path string, change func(*bbolt.Tx) error) {
	t.Helper()
	file, err := openBolt(path)
	must(t, err)
	must(t, errors.Join(file.Update(change), file.Close()))
}

// readAsTheRelease reads a file as the release of data format 1 does, which knows no journal.
func readAsTheRelease(t *testing.T, path string) (all []string, damaged bool) {
	t.Helper()
	file, err := openBolt(path)
	must(t, err)
	must(t, errors.Join(file.View(func(tx *bbolt.Tx) error {
		digest, err := readSealed(tx.Bucket([]byte("meta")), []byte("digest"), "owner")
		damaged = err != nil
		err = tx.Bucket([]byte("rows")).ForEach(func(key, sealed []byte) error {
			value, err := unsealRow(key, sealed)
			all, digest = append(all, string(key)+"="+string(value)), digest-weight(sealed)
			return err
		})
		damaged = damaged || digest != 0
		return err
	}), file.Close()))
	return all, damaged
}

func TestAFlushInPieces(t *testing.T) {
	t.Parallel()
	const rows = 7000
	path := filepath.Join(t.TempDir(), "rows")
	db := open(t, path)
	putWide(db, rows)
	before := whole(db)

	db.flushMu.Lock() // the test is the flusher, so as to stop between the pieces
	db.Do(func(tx *Tx) {
		for n := range rows {
			tx.Put(wideKey(n), [][]byte{wideValue('b'), wideValue('c'), wideValue('d'), {}, nil}[n%5])
		}
	})
	after := whole(db)
	db.mu.Lock()
	db.flushing = db.takeActive()
	db.mu.Unlock()
	var crashes []string
	var views []*Tx
	must(t, writeChanges(db.file, db.owner, db.flushing, func(float64) {
		crashes, views = append(crashes, copyOf(t, path)), append(views, db.Freeze())
	}))
	db.flushMu.Unlock()
	for i, view := range views {
		if !slices.Equal(contents(view, ""), after) {
			t.Errorf("a view after piece %d is wrong", i)
		}
		view.Release()
	}
	must(t, db.Close())
	if len(crashes) < 5 {
		t.Fatalf("only %d pieces", len(crashes))
	}
	unmarked, marked, last := 0, 1, len(crashes)-1

	for name, damage := range map[string]func(*bbolt.Tx) error{
		"no journal":   func(tx *bbolt.Tx) error { return tx.DeleteBucket(journalBucket) },
		"a lost block": func(tx *bbolt.Tx) error { return tx.Bucket(journalBucket).Delete(make([]byte, 8)) },
		"a lost mark":  func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Delete(midwayKey) },
		"a lost row":   func(tx *bbolt.Tx) error { return tx.Bucket(rowsBucket).Delete([]byte(wideKey(0))) },
	} {
		damaged := copyOf(t, crashes[marked+1])
		edit(t, damaged, damage)
		if _, err := Open(damaged, "owner", nil); !errors.Is(err, ErrDamaged) {
			t.Errorf("midway with %s: got %v", name, err)
		}
	}

	for i, crash := range crashes {
		want := after
		if i == unmarked {
			want = before
		}
		if got, damaged := readAsTheRelease(t, crash); damaged != (i >= marked && i < last) || !damaged && !slices.Equal(got, want) {
			t.Errorf("after piece %d the release reads %d rows; damaged: %v", i, len(got), damaged)
		}
		db := open(t, crash)
		if !slices.Equal(whole(db), want) {
			t.Errorf("a crash after piece %d leaves the wrong rows", i)
		}
		must(t, db.file.View(func(tx *bbolt.Tx) error {
			if tx.Bucket(journalBucket) != nil {
				t.Errorf("the journal outlives a crash after piece %d", i)
			}
			return nil
		}))
		must(t, db.Close())
		if got, damaged := readAsTheRelease(t, crash); damaged || !slices.Equal(got, want) {
			t.Errorf("the release cannot read what was recovered after piece %d", i)
		}
	}
}

// Few bytes of changes, but one on every page.
func TestNoTransactionHoldsTheWholeTable(t *testing.T) {
	t.Parallel()
	const rows = 10 * piecePages
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	putWide(db, rows)
	changes := new(layer)
	for n := 0; n < rows; n += 2 {
		changes.Set(wideKey(n)+"+", []byte{1})
	}
	allocated := func() int64 {
		stats := db.file.Stats()
		return stats.TxStats.GetPageCount()
	}
	var pages []int64
	start := allocated()
	sofar := start
	must(t, writeChanges(db.file, db.owner, changes, func(float64) {
		pages = append(pages, allocated()-sofar)
		sofar = allocated()
	}))
	if sofar-start < 3*piecePages || slices.Max(pages) > piecePages*5/4 {
		t.Errorf("the transactions wrote %v pages", pages)
	}
	must(t, db.Close())
}

func TestDoKeepsPaceWithASlowFlush(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		// There is no flusher but the test, and no file is read.
		db := &DB{path: "rows", active: new(layer), flushing: new(layer)}
		db.progressed.L = &db.mu
		go putMegabytes(db, 2*paceBytes>>20+1)
		const megabytes = paceBytes >> 20
		for step := range 5 {
			db.noteFlushed(float64(step) / 4)
			synctest.Wait()
			if got, want := db.active.Len(), megabytes+megabytes*step/4; got != want {
				t.Errorf("with %d quarters flushed, %d updates have begun, not %d", step, got, want)
			}
		}
		db.mu.Lock()
		db.takeActive() // lets the last ones go, or the test ends in a deadlock
		db.mu.Unlock()
	})
}

func TestARowThatGrowsCountsInFull(t *testing.T) {
	t.Parallel()
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	db.flushMu.Lock()
	db.Do(func(tx *Tx) { tx.Put("k", []byte{}); tx.Put("k", make([]byte, flushBytes)) })
	if !db.Backlogged() {
		t.Error("not backlogged")
	}
	db.Do(func(tx *Tx) { tx.Delete("k") })
	db.flushMu.Unlock()
	must(t, db.Close())
}
