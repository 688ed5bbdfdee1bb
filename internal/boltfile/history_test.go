package boltfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
)

// Small pages give deep trees from few rows.
const testPageBytes = 1024

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "test.db") }

func fastOptions() *bbolt.Options {
	options := Options(0)
	options.PageSize, options.NoSync, options.NoGrowSync = testPageBytes, true, true
	return options
}

func open(tb testing.TB, path string, options *bbolt.Options) *bbolt.DB {
	tb.Helper()
	db, err := bbolt.Open(path, 0o600, options)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

func contents(tb testing.TB, db *bbolt.DB) []byte {
	tb.Helper()
	data, err := os.ReadFile(db.Path())
	must(tb, err)
	return data
}

func checkBytes(data []byte) error { return check(bytes.NewReader(data), uint64(len(data))) }

// randomCommit makes a few random changes to buckets up to three deep.
func randomCommit(tb testing.TB, db *bbolt.DB, random *rand.Rand) {
	tb.Helper()
	name := func() []byte { return fmt.Appendf(nil, "bucket%d", random.IntN(2)) }
	must(tb, db.Update(func(tx *bbolt.Tx) error {
		for range 1 + random.IntN(4) {
			b, err := tx.CreateBucketIfNotExists(name())
			must(tb, err)
			for range random.IntN(5) - 2 {
				b, err = b.CreateBucketIfNotExists(name())
				must(tb, err)
			}
			b.FillPercent = []float64{0.1, 0.5, 1}[random.IntN(3)]
			if child := name(); random.IntN(10) == 0 && b.Bucket(child) != nil {
				must(tb, b.DeleteBucket(child))
			}
			randomChange(tb, b, random)
		}
		return nil
	}))
}

func randomChange(tb testing.TB, b *bbolt.Bucket, random *rand.Rand) {
	tb.Helper()
	const keys = 600
	key := func(n int) []byte { return fmt.Appendf(nil, "%04d%*s", n, n%7*10, "") }
	value := func(maxBytes int) []byte {
		return bytes.Repeat([]byte{byte(random.IntN(3))}, random.IntN(maxBytes))
	}
	start := random.IntN(keys)
	switch random.IntN(6) {
	case 0, 1:
		for n := range random.IntN(300) {
			must(tb, b.Put(key((start+n)%keys), value(40)))
		}
	case 2:
		for n := range random.IntN(2 * keys) {
			must(tb, b.Delete(key((start+n)%keys)))
		}
	case 3:
		must(tb, b.Put(key(start), value(5*testPageBytes)))
	case 4:
		must(tb, b.Put(append(key(start), value(2*testPageBytes)...), nil))
	default:
		must(tb, b.Put(key(start), value(10)))
	}
}

func TestHealthyFilesPass(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			options := fastOptions()
			options.PageSize <<= seed % 3 * 2
			options.NoFreelistSync = seed%4 != 0
			db := open(t, tempPath(t), options)
			must(t, Check(db.Path()))
			for range 40 {
				randomCommit(t, db, random)
				must(t, Check(db.Path()))
			}
			backup := tempPath(t)
			must(t, db.View(func(tx *bbolt.Tx) error { return tx.CopyFile(backup, 0o600) }))
			must(t, Check(backup))
		})
	}
}

// A kill leaves the old metas, and any of the sectors that the commit wrote.
func TestFilesKilledMidCommitPass(t *testing.T) {
	const sectorBytes = 512
	random := rand.New(rand.NewPCG(1, 0))
	db := open(t, tempPath(t), fastOptions())
	for range 60 {
		before := contents(t, db)
		randomCommit(t, db, random)
		killed := contents(t, db)
		before = append(before, make([]byte, len(killed)-len(before))...)
		for at := 0; at < len(killed); at += sectorBytes {
			if at < 2*testPageBytes || random.IntN(2) == 0 {
				copy(killed[at:at+sectorBytes], before[at:])
			}
		}
		must(t, checkBytes(killed))
	}
}

func BenchmarkCheckTwoMillionRows(b *testing.B) {
	options := fastOptions()
	options.PageSize = 4096
	db := open(b, tempPath(b), options)
	must(b, db.Update(func(tx *bbolt.Tx) error {
		rows, err := tx.CreateBucket([]byte("rows"))
		must(b, err)
		value := make([]byte, 32)
		for n := range 2_000_000 {
			must(b, rows.Put(fmt.Appendf(nil, "counter:%09d", n), value))
		}
		return nil
	}))
	for b.Loop() {
		must(b, Check(db.Path()))
	}
}
