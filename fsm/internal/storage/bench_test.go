package storage

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"
)

const (
	benchKeys  = 2_000_000
	benchBatch = 1000 // keys in one update
)

// keyRows returns a counter's three rows: its own, scattered, and two in order of creation.
func keyRows(n int) [3]string {
	counter := fmt.Sprintf("corders:%016x", uint64(n)*0x9e3779b97f4a7c15)
	order := string(binary.BigEndian.AppendUint64(nil, uint64(n)))
	return [3]string{counter, "d" + order + counter, "i" + order}
}

func createKey(tx *Tx, n int) {
	names := keyRows(n)
	tx.Get(names[0])
	tx.Put(names[0], make([]byte, 24))
	tx.Put(names[1], []byte{})
	tx.Put(names[2], []byte(names[0]))
}

func deleteKey(tx *Tx, n int) {
	for _, name := range keyRows(n) {
		tx.Delete(name)
	}
}

// besideAHotRow runs work, and reports its time, the peak of the live heap and
// the worst wait of an update that comes every millisecond.
func besideAHotRow(b *testing.B, db *DB, name string, work func()) {
	runtime.GC()
	var worst time.Duration
	var peak uint64
	var hot sync.WaitGroup
	done := make(chan struct{})
	hot.Go(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			began := time.Now()
			db.Do(func(tx *Tx) { tx.Get("absent"); tx.Put("hot", []byte{1}) })
			worst = max(worst, time.Since(began))
			metrics.Read(live)
			peak = max(peak, live[0].Value.Uint64())
		}
	})
	began := time.Now()
	work()
	close(done)
	hot.Wait()
	b.ReportMetric(time.Since(began).Seconds(), name+"-s")
	b.ReportMetric(float64(worst.Milliseconds()), name+"-worst-ms")
	b.ReportMetric(float64(peak>>20), name+"-live-MiB")
}

// BenchmarkTwoMillionKeys takes a minute or two. Its load is as fast as Do allows;
// its deletion is paced by Backlogged.
func BenchmarkTwoMillionKeys(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(60)) // as in the server
	for b.Loop() {
		path := filepath.Join(b.TempDir(), "rows")
		db := open(b, path)
		batch := func(from int, change func(*Tx, int)) {
			db.Do(func(tx *Tx) {
				for n := range benchBatch {
					change(tx, from+n)
				}
			})
		}
		besideAHotRow(b, db, "load", func() {
			for n := 0; n < benchKeys; n += benchBatch {
				batch(n, createKey)
			}
			db.Flush()
		})
		b.ReportMetric(float64(fileBytes(b, path)>>20), "full-file-MiB")

		must(b, db.Close())
		besideAHotRow(b, InMemory(), "open", func() { db = open(b, path) })

		besideAHotRow(b, db, "replace", func() {
			view := db.Freeze()
			defer view.Release()
			must(b, db.Replace(func(put putFunc) (err error) {
				view.Scan("", "", func(key, value []byte) bool {
					err = put(key, value)
					return err == nil
				})
				return err
			}))
		})

		besideAHotRow(b, db, "delete", func() {
			for n := 0; n < benchKeys; n += benchBatch {
				for db.Backlogged() {
					time.Sleep(10 * time.Millisecond)
				}
				batch(n, deleteKey)
			}
			db.Flush()
			for deadline := time.Now().Add(2 * shrinkRetryTime); fileBytes(b, path) > 2*shrinkBytes && time.Now().Before(deadline); {
				time.Sleep(10 * time.Millisecond)
			}
		})
		b.ReportMetric(float64(fileBytes(b, path)>>20), "empty-file-MiB")
		must(b, db.Close())
	}
}
