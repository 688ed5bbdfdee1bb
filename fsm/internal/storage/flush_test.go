package storage

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func wideKey(n int) string { return fmt.Sprintf("%06d", n) }

// wideValue is large, so that few rows make many pages.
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
	db.Do(func(tx *Tx) { all = contents(tx) })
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

// crashedFile returns what a start would find after a crash now.
func crashedFile(t *testing.T, path string) (all []string, err error) {
	t.Helper()
	db, err := Open(Options{Path: copyOf(t, path), Owner: "owner"})
	if err != nil {
		return nil, err
	}
	return whole(db), db.Close()
}

func TestHalfAFlushIsNeverRead(t *testing.T) {
	t.Parallel()
	const rows = 14_000
	path := filepath.Join(t.TempDir(), "rows")
	db := open(t, path)
	putWide(db, rows)

	db.flushMu.Lock() // the test is the flusher, so as to stop between the pieces
	db.Do(func(tx *Tx) {
		for n := range rows {
			tx.Put(wideKey(n), [][]byte{wideValue('b'), wideValue('c'), wideValue('d'), {}, nil}[n%5])
		}
	})
	after := whole(db)
	changes, _ := db.beginFlush()
	pieces := 0
	must(t, writeChanges(db.file, db.opts.Owner, changes, func(share float64) {
		pieces++
		view := db.Freeze()
		defer view.Release()
		if !slices.Equal(contents(view), after) {
			t.Errorf("a view after piece %d is wrong", pieces)
		}
		if got, err := crashedFile(t, path); share < 1 && !errors.Is(err, ErrObsolete) || share == 1 && !slices.Equal(got, after) {
			t.Errorf("a crash after piece %d leaves %d rows: %v", pieces, len(got), err)
		}
		crash := copyOf(t, path)
		if first, err := Peek(crash, "owner", wideKey(0)); !bytes.Equal(first, wideValue('b')) {
			t.Errorf("after piece %d the first row is %.5q: %v", pieces, first, err)
		}
		if _, err := Peek(crash, "other", wideKey(0)); !errors.Is(err, ErrDamaged) {
			t.Errorf("another owner gets %v", err)
		}
	}))
	db.flushMu.Unlock()
	must(t, db.Close())
	if pieces < 3 {
		t.Fatalf("only %d pieces", pieces)
	}
}

// Few bytes of changes, but one on every page.
func TestNoTransactionHoldsTheWholeTable(t *testing.T) {
	t.Parallel()
	const piecePages, rows = pieceBytes / pageSize, 4 * pieceBytes / 1000
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	putWide(db, rows)
	changes := new(layer)
	for n := 0; n < rows; n += 10 {
		changes.set([]byte(wideKey(n)+"+"), []byte{1}, hint{})
	}
	allocated := func() int64 {
		stats := db.file.Stats()
		return stats.TxStats.GetPageCount()
	}
	var pages []int64
	start := allocated()
	sofar := start
	must(t, writeChanges(db.file, db.opts.Owner, changes, func(float64) {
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
		const megabytes = 9
		db := &DB{opts: Options{Path: "rows"}, active: new(layer), flushing: new(layer)}
		db.progressed.L = &db.mu
		db.batchBytes.Store(megabytes << 20 / paceFactor)
		go putMegabytes(db, 2*megabytes+1)
		for step := range 5 {
			db.noteFlushed(float64(step) / 4)
			synctest.Wait()
			if got, want := db.active.changes, megabytes+(megabytes*step+3)/4; got != want {
				t.Errorf("with %d quarters flushed, %d updates have begun, not %d", step, got, want)
			}
		}
		db.mu.Lock()
		db.dropActive() // lets the last ones go, or the test ends in a deadlock
		db.mu.Unlock()
	})
}

func TestABatchGrowsWithTheFileAsFarAsMemoryAllows(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	const mib, gib = 1 << 20, 1 << 30
	for _, c := range []struct{ file, memory, want int64 }{
		{0, 12 * gib, 96 * mib}, {2 * gib, 12 * gib, 256 * mib}, {100 * gib, 12 * gib, 512 * mib},
		{100 * gib, 768 * mib, 32 * mib}, {100 * gib, math.MaxInt64, 768 * mib},
	} {
		if debug.SetMemoryLimit(c.memory); batchBytesFor(c.file) != c.want {
			t.Errorf("%+v: got %d", c, batchBytesFor(c.file))
		}
	}
}

func TestDeletionsLeaveNoTinyBlocks(t *testing.T) {
	t.Parallel()
	const rows, keptOneIn = 100_000, 100
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	for _, value := range [][]byte{make([]byte, 20), nil} {
		db.Do(func(tx *Tx) {
			for n := range rows {
				if value != nil || n%keptOneIn != 0 {
					tx.Put(wideKey(n), value)
				}
			}
		})
		db.Flush()
	}
	if used := db.Usage().Used; len(whole(db)) != rows/keptOneIn || used > 10*pageSize {
		t.Errorf("%d rows use %d bytes", len(whole(db)), used)
	}
	must(t, db.Close())
}

func TestCloseBeginsNoLongFlush(t *testing.T) {
	for took, want := range map[time.Duration]int{maxClosingTime: 1, maxClosingTime + 1: 0} {
		synctest.Test(t, func(t *testing.T) {
			db := open(t, filepath.Join(t.TempDir(), "rows"))
			db.flushTime.Store(int64(took))
			db.Do(func(tx *Tx) { tx.Put("k", []byte{1}) })
			must(t, db.Close())
			if rows, err := crashedFile(t, db.opts.Path); len(rows) != want || err != nil {
				t.Errorf("after a flush of %v, the file has %q: %v", took, rows, err)
			}
		})
	}
}

func TestARowThatGrowsCountsInFull(t *testing.T) {
	t.Parallel()
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	db.flushMu.Lock()
	db.Do(func(tx *Tx) { tx.Put("k", []byte{}); tx.Put("k", make([]byte, minBatchBytes)) })
	if !db.Backlogged() {
		t.Error("not backlogged")
	}
	db.Do(func(tx *Tx) { tx.Delete("k") })
	db.flushMu.Unlock()
	must(t, db.Close())
}
