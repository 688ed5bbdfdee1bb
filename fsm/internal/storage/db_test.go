package storage

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"
)

func open(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Open(Options{Path: path, Owner: "owner", OnlyScanned: "di", Fail: func(err error) { panic(err) }})
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func fileBytes(t testing.TB, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info.Size()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(tx *Tx) (all []string) {
	tx.Scan("", "", func(key, value []byte) bool {
		all = append(all, string(key)+"="+string(value))
		return true
	})
	return all
}

// randomKey has long shared prefixes, keys that are prefixes of others, and zero bytes, which a node pads its heads with.
func randomKey(random *rand.Rand, keys int) string {
	n := random.IntN(keys)
	return []string{"1", "1\x00", "1" + strings.Repeat("long", 50), "2:conversation:", "d"}[n%5] + strings.Repeat("\x00", n/5%3) + fmt.Sprint(n/15)
}

func randomValue(random *rand.Rand) string {
	size := []int{0, 1, 1, 20, 20, 200}[random.IntN(6)]
	if random.IntN(2000) == 0 {
		size = chunkBytes - 100 + random.IntN(200)
	}
	return strings.Repeat(string(rune('a'+random.IntN(26))), size)
}

// change makes random changes to a table and its model, and compares what both had.
func change(t *testing.T, tx *Tx, model map[string]string, random *rand.Rand, keys, deletedShare int) {
	t.Helper()
	names := make([][]byte, 6*PrefetchKeys)
	for i := range names {
		names[i] = []byte(randomKey(random, keys))
	}
	for i, name := range names {
		if i%PrefetchKeys == 0 {
			tx.Prefetch("", names[i:i+PrefetchKeys])
		}
		key := string(name)
		if want, exists := model[key]; exists != (tx.Get(key) != nil) || string(tx.Get(key)) != want {
			t.Fatalf("%q is %.20q, not %.20q", key, tx.Get(key), want)
		}
		if value := randomValue(random); random.IntN(10) >= deletedShare {
			tx.Put(key, append([]byte{}, value...))
			model[key] = value
		} else {
			tx.Delete(key)
			delete(model, key)
		}
	}
}

func checkScan(t *testing.T, tx *Tx, model map[string]string, prefix, from string) {
	t.Helper()
	rest := map[string]bool{}
	for key := range model {
		if strings.HasPrefix(key, prefix) && key >= from {
			rest[key] = true
		}
	}
	previous := ""
	tx.Scan(prefix, from, func(key, value []byte) bool {
		if !rest[string(key)] || string(key) <= previous || string(value) != model[string(key)] {
			t.Fatalf("a scan of %q from %q has %q=%.20q after %q", prefix, from, key, value, previous)
		}
		previous = string(key)
		delete(rest, previous)
		return true
	})
	if len(rest) > 0 {
		t.Fatalf("a scan of %q from %q lacks %d rows", prefix, from, len(rest))
	}
}

// The table grows and then nearly empties, beside flushes and through reopenings. Views are frozen and changed apart.
func TestTheTableReadsAsAMap(t *testing.T) {
	t.Parallel()
	const keys = 6000
	path, random, model := filepath.Join(t.TempDir(), "rows"), rand.New(rand.NewPCG(1, 1)), map[string]string{}
	db := open(t, path)
	var flusher sync.WaitGroup
	view, viewed := db.Freeze(), map[string]string{}
	for step := range 300 {
		deletedShare := []int{1, 3, 10}[step/100]
		db.Do(func(tx *Tx) { change(t, tx, model, random, keys, deletedShare) })
		if step%3 == 0 {
			change(t, view, viewed, random, keys, 3)
			checkScan(t, view, viewed, "1", randomKey(random, keys))
			view.Release()
			if step%60 == 30 {
				flusher.Wait()
				must(t, db.Close())
				db = open(t, path)
				db.Do(func(tx *Tx) { checkScan(t, tx, model, "", "") })
			}
			view, viewed = db.Freeze(), maps.Clone(model)
		}
		if step%7 == 0 {
			flusher.Wait()
			flusher.Go(db.Flush)
		}
	}
	flusher.Wait()
	view.Release()
	must(t, db.Close())
}

// Only a layer of this size has branches that split.
func TestADeepLayerKeepsItsOrder(t *testing.T) {
	t.Parallel()
	const keys = 400_000
	db, random, model := InMemory(), rand.New(rand.NewPCG(2, 2)), map[string]string{}
	var view *Tx
	var viewed map[string]string
	for step := range 1500 {
		if db.Do(func(tx *Tx) { change(t, tx, model, random, keys, 1) }); step == 700 {
			view, viewed = db.Freeze(), maps.Clone(model)
		}
	}
	if depth := db.active.seek(nil).depth; depth < 4 {
		t.Errorf("the tree has only %d levels", depth)
	}
	checkScan(t, view, viewed, "", "")
	checkScan(t, db.Freeze(), model, "", "")
}

// Keys that follow each other split the leaf that Prefetch has found for them all, and a view shares it now and then.
func TestAHintOutlivesNoSplit(t *testing.T) {
	db, model := InMemory(), map[string]string{}
	view, viewed := db.Freeze(), 0
	for batch := range 2 * minPrefetchedChanges / PrefetchKeys {
		if batch%8 == 0 {
			view.Release()
			view, viewed = db.Freeze(), len(model)
		}
		db.Do(func(tx *Tx) {
			var names [][]byte
			for n := range PrefetchKeys {
				names = append(names, []byte(wideKey(batch*PrefetchKeys+n)))
			}
			tx.Prefetch("k", names)
			for _, name := range names {
				tx.Put("k"+string(name), []byte{1})
				model["k"+string(name)] = "\x01"
			}
		})
		if got := len(contents(view)); got != viewed {
			t.Fatalf("a view of %d rows has %d", viewed, got)
		}
	}
	checkScan(t, db.Freeze(), model, "", "")
}

// The layer stays through all these flushes, whose stamps begin again after 256.
func TestABusyLayerIsChangedInPlaceAndFlushedAgain(t *testing.T) {
	t.Parallel()
	const flushes = 260
	path := filepath.Join(t.TempDir(), "rows")
	db := open(t, path)
	var firstBytes int
	for n := range flushes {
		db.Do(func(tx *Tx) {
			if tx.Put("busy", []byte(wideKey(n))); n%256 == 1 {
				tx.Put("seldom", []byte(wideKey(n)))
			}
			if n == 1 {
				firstBytes = tx.active.bytes()
			} else if n > 1 && tx.active.bytes() != firstBytes {
				t.Fatalf("after %d flushes the layer has %d bytes, not %d", n, tx.active.bytes(), firstBytes)
			}
		})
		db.Flush()
	}
	if got, err := crashedFile(t, path); !slices.Equal(got, []string{"busy=000259", "seldom=000257"}) {
		t.Errorf("the file has %q: %v", got, err)
	}
	must(t, db.Close())
}

func TestAnIdleLayerIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "rows"))
		db.Do(func(tx *Tx) { tx.Put("k", []byte("v")) })
		for _, want := range []int{1, 0} {
			time.Sleep(idleTime * 3 / 4)
			db.Do(func(tx *Tx) {
				if got := tx.active.changes; got != want || string(tx.Get("k")) != "v" {
					t.Errorf("the layer has %d rows, not %d, and the row is %q", got, want, tx.Get("k"))
				}
			})
		}
		must(t, db.Close())
	})
}

// A restore learns from such a file which entries a stopped node had applied.
func TestAnEarlierReleasesFileIsObsoleteButCanBePeekedAt(t *testing.T) {
	for _, digestKey := range []string{"digest", "midway digest"} {
		path := filepath.Join(t.TempDir(), "rows")
		file, err := bbolt.Open(path, 0o600, nil)
		must(t, err)
		must(t, errors.Join(file.Update(func(tx *bbolt.Tx) error {
			rows, errRows := tx.CreateBucket([]byte("rows"))
			meta, errMeta := tx.CreateBucket([]byte("meta"))
			must(t, errors.Join(errRows, errMeta))
			return errors.Join(rows.Put([]byte("!"), sealBlock([]byte("!"), []byte("state"))),
				meta.Put([]byte(digestKey), sealBlock([]byte("owner"), make([]byte, 8))))
		}), file.Close()))
		if _, err := Open(Options{Path: path, Owner: "owner"}); !errors.Is(err, ErrObsolete) {
			t.Errorf("%s: got %v", digestKey, err)
		}
		if value, err := Peek(path, "owner", "!"); string(value) != "state" {
			t.Errorf("%s: got %q, %v", digestKey, value, err)
		}
	}
}

// bbolt itself notices none of these.
func TestChangedBlocksAreNoticed(t *testing.T) {
	for name, harm := range map[string]func(b *bbolt.Bucket, key, sealed, stale []byte) error{
		"a flipped bit": func(b *bbolt.Bucket, key, sealed, _ []byte) error {
			sealed[20] ^= 1
			return b.Put(key, sealed)
		},
		"another block": func(b *bbolt.Bucket, key, _, _ []byte) error {
			_, last := b.Cursor().Last()
			return b.Put(key, slices.Clone(last))
		},
		"a stale block": func(b *bbolt.Bucket, key, _, stale []byte) error { return b.Put(key, stale) },
		"a lost block":  func(b *bbolt.Bucket, key, _, _ []byte) error { return b.Delete(key) },
	} {
		path := filepath.Join(t.TempDir(), "rows")
		db := open(t, path)
		putWide(db, 10)
		_, stale := firstStoredBlock(t, db)
		db.Do(func(tx *Tx) { tx.Put(wideKey(0), wideValue('b')) })
		db.Flush()
		key, sealed := firstStoredBlock(t, db)
		must(t, db.file.Update(func(tx *bbolt.Tx) error { return harm(tx.Bucket(blocksBucket), key, sealed, stale) }))
		must(t, db.Close())
		if _, err := Open(Options{Path: path, Owner: "owner"}); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func firstStoredBlock(t *testing.T, db *DB) (key, sealed []byte) {
	t.Helper()
	must(t, db.file.View(func(tx *bbolt.Tx) error {
		key, sealed = tx.Bucket(blocksBucket).Cursor().First()
		key, sealed = slices.Clone(key), slices.Clone(sealed)
		return nil
	}))
	return key, sealed
}

// A flush must not put a fresh checksum on a damaged block either.
func TestDamageAfterOpeningIsFatal(t *testing.T) {
	for name, use := range map[string]func(*DB){
		"a read":  func(db *DB) { db.Freeze().Get(wideKey(0)) },
		"a scan":  func(db *DB) { contents(db.Freeze()) },
		"a flush": func(db *DB) { db.Do(func(tx *Tx) { tx.Put("!", []byte{}) }); db.Flush() },
	} {
		failures := make(chan error)
		db, err := Open(Options{Path: filepath.Join(t.TempDir(), "rows"), Fail: func(err error) { failures <- err; runtime.Goexit() }})
		must(t, err)
		putWide(db, 10)
		db.flushMu.Lock()
		db.Do(func(*Tx) { db.dropActive() }) // or the layer would answer
		db.flushMu.Unlock()
		key, sealed := firstStoredBlock(t, db)
		sealed[20] ^= 1
		must(t, db.file.Update(func(tx *bbolt.Tx) error { return tx.Bucket(blocksBucket).Put(key, sealed) }))
		go func() { use(db); failures <- nil }()
		if err := <-failures; !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
		close(db.stop)
	}
}

func TestNewKeysSeldomReachTheFile(t *testing.T) {
	t.Parallel()
	const batches, batchKeys = 40, 2000
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	var misses int64
	for batch := range batches {
		db.Do(func(tx *Tx) {
			for n := range batchKeys {
				createKey(tx, batch*batchKeys+n)
			}
			misses += tx.misses
		})
		db.Flush()
	}
	if misses > batches*batchKeys/8 {
		t.Errorf("%d of %d new keys were looked for in the file", misses, batches*batchKeys)
	}
	db.Do(func(tx *Tx) {
		for n := range batches * batchKeys {
			for _, key := range keyRows(n) {
				if tx.Get(key) == nil {
					t.Fatalf("the filter hides %q", key)
				}
			}
		}
	})
	must(t, db.Close())
}

func TestAnotherOwnersFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows")
	_ = open(t, path).Close()
	if _, err := Open(Options{Path: path, Owner: "other"}); !errors.Is(err, ErrDamaged) {
		t.Fatalf("got %v", err)
	}
}

func TestAReplacementsKeysPassTheFilter(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	db.Do(func(tx *Tx) {
		for n := range 1000 {
			createKey(tx, n)
		}
	})
	if db.Flush(); db.filter == nil {
		t.Fatal("there is no filter")
	}
	must(t, db.Replace(func(put putFunc) error { return put([]byte("k"), []byte("new")) }))
	db.Do(func(tx *Tx) {
		if tx.Get("k") == nil {
			t.Error("the former file's filter hides a key")
		}
	})
	must(t, db.Close())
}

func TestAFrozenViewDoesNotHoldUpAReplacement(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	db.Do(func(tx *Tx) { tx.Put("k", []byte("old")) })
	db.Flush()
	view := db.Freeze()
	if err := db.Replace(func(put putFunc) error { return put([]byte("k"), []byte("new")) }); err != nil {
		t.Fatal(err)
	}
	db.Do(func(tx *Tx) {
		if frozen, now := string(view.Get("k")), string(tx.Get("k")); frozen != "old" || now != "new" {
			t.Errorf("the view has %q and the table %q", frozen, now)
		}
	})
	view.Release()
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}
