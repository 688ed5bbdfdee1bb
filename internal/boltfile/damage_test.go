package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

// sample returns a small file, cut at its high-water mark, with a branch, an
// overflow page, and nested, inline and empty buckets.
func sample(tb testing.TB, options *bbolt.Options) []byte {
	tb.Helper()
	db := open(tb, tempPath(tb), options)
	must(tb, db.Update(func(tx *bbolt.Tx) error {
		fill := func(b *bbolt.Bucket, rows, valueBytes int) {
			for n := range rows {
				must(tb, b.Put(fmt.Appendf(nil, "key%03d", n), bytes.Repeat([]byte("v"), valueBytes)))
			}
		}
		create := func(b *bbolt.Bucket, err error) *bbolt.Bucket {
			must(tb, err)
			return b
		}
		create(tx.CreateBucket([]byte("empty")))
		fill(create(tx.CreateBucket([]byte("inline"))), 2, 4)
		rows := create(tx.CreateBucket([]byte("rows")))
		fill(rows, 30, 30)
		fill(create(rows.CreateBucket([]byte("large"))), 1, testPageBytes+100)
		return nil
	}))
	return trimmed(tb, contents(tb, db))
}

func metaOf(tb testing.TB, data []byte) meta {
	tb.Helper()
	m, err := newestMeta(bytes.NewReader(data))
	must(tb, err)
	return m
}

func trimmed(tb testing.TB, data []byte) []byte {
	return data[:metaOf(tb, data).highWater*testPageBytes]
}

func pageAt(data []byte, id pageID) page { return data[id*testPageBytes:] }

// exercise does to a file that passed Check what a server would: it opens it,
// reads every row and writes to every bucket. It returns the number of rows.
func exercise(tb testing.TB, path string, data []byte) (rows int) {
	tb.Helper()
	must(tb, os.WriteFile(path, data, 0o600))
	db, err := bbolt.Open(path, 0o600, fastOptions())
	must(tb, err)
	var rewrite func(b *bbolt.Bucket) error
	rewrite = func(b *bbolt.Bucket) error {
		var keys [][]byte
		must(tb, b.ForEach(func(key, _ []byte) error {
			keys = append(keys, bytes.Clone(key))
			return nil
		}))
		rows += len(keys)
		for i, key := range keys {
			switch child := b.Bucket(key); {
			case child != nil:
				must(tb, rewrite(child))
			case i%4 == 0:
				must(tb, b.Put(key, bytes.Clone(b.Get(key))))
			default:
				must(tb, b.Delete(key))
			}
		}
		if b.Bucket([]byte("new")) != nil {
			return nil
		}
		return b.Put([]byte("new"), []byte("row"))
	}
	must(tb, db.Update(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(_ []byte, b *bbolt.Bucket) error { return rewrite(b) })
	}))
	must(tb, db.Close())
	must(tb, Check(path))
	return rows
}

func TestUnusableFilesAreNamedWithoutTheirPath(t *testing.T) {
	path := tempPath(t)
	if err := Check(path); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), path) {
		t.Errorf("missing file: %v", err)
	}
	must(t, os.WriteFile(path, nil, 0o600))
	wantError(t, Check(path), "file is empty")
	wantError(t, Check(t.TempDir()), "not a regular file")
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestEveryCutFails(t *testing.T) {
	data := sample(t, fastOptions())
	must(t, checkBytes(data))
	for size := 1; size < len(data); size++ {
		wantError(t, checkBytes(data[:size]), "cut short")
	}
}

func TestEveryFlipInEitherMetaFails(t *testing.T) {
	data := sample(t, fastOptions())
	for id := range pageID(2) {
		body := pageAt(data, id)[headerBytes:]
		for bit := range metaBytes * 8 {
			body[bit/8] ^= 1 << (bit % 8)
			wantError(t, checkBytes(data), fmt.Sprint("meta page ", id))
			body[bit/8] ^= 1 << (bit % 8)
		}
	}
}

// nestedBucketFlagAt finds the flag that makes the sample's last row a bucket.
func nestedBucketFlagAt(t *testing.T, data []byte) int {
	t.Helper()
	start := bytes.Index(data, []byte("large")) / testPageBytes * testPageBytes
	last := start + headerBytes + (int(page(data[start:]).count())-1)*elementBytes
	return last + bytes.IndexByte(data[last:last+4], bucketFlag)
}

// The contents of rows may change unnoticed, but not their number. The one
// exception is a nested bucket that loses its flag, which is a sound row.
func TestNoFlipCrashesBoltOrHidesARow(t *testing.T) {
	data, path := sample(t, fastOptions()), tempPath(t)
	want := exercise(t, path, data)
	random := rand.New(rand.NewPCG(2, 0))
	undetectable := nestedBucketFlagAt(t, data)
	for at := range data {
		bit := byte(1) << random.IntN(8)
		data[at] ^= bit
		// Zeroes and filler that pass are many and alike, so try only a few.
		dull := data[at]^bit == 0 || data[at]^bit == 'v'
		if checkBytes(data) == nil && (!dull || random.IntN(8) == 0) {
			if got := exercise(t, path, data); got != want && at != undetectable {
				t.Errorf("flip %#x at %d: %d rows, want %d", bit, at, got, want)
			}
		}
		data[at] ^= bit
	}
}

func TestDamageToRandomFilesFailsOrIsSafe(t *testing.T) {
	path := tempPath(t)
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		options := fastOptions()
		options.NoFreelistSync = seed%3 != 0
		db := open(t, tempPath(t), options)
		for range seed * 3 {
			randomCommit(t, db, random)
		}
		healthy := trimmed(t, contents(t, db))
		pages := len(healthy) / testPageBytes
		for range 120 {
			data := bytes.Clone(healthy)
			target := pageAt(data, pageID(random.IntN(pages)))[:testPageBytes]
			switch random.IntN(6) {
			case 0:
				clear(target[random.IntN(2)*random.IntN(testPageBytes):])
			case 1: // Another page's contents, under the right ID.
				copy(target[8:], pageAt(data, pageID(random.IntN(pages)))[8:])
			default: // Mostly near the start, where the structure is.
				target[random.IntN(16<<random.IntN(7))] ^= 1 << random.IntN(8)
			}
			if checkBytes(data) == nil {
				exercise(t, path, data)
			}
		}
	}
}

func TestUnsoundTreesFail(t *testing.T) {
	healthy := sample(t, fastOptions())
	branchID := pageID(2)
	for pageAt(healthy, branchID).kind() != branchPage {
		branchID++
	}
	children, _, err := pageAt(healthy, branchID).elements(nil)
	must(t, err)
	leafID, secondKey := children[0].child, children[1].key
	setChild := func(id pageID) func(branch, _ page) {
		return func(branch, _ page) { native.PutUint64(branch[headerBytes+8:], uint64(id)) }
	}
	keys := func(p page) []element {
		elements, _, err := p.elements(nil)
		must(t, err)
		return elements
	}
	for want, damage := range map[string]func(branch, leaf page){
		"reached twice":               setChild(branchID),
		"page 1: out of range":        setChild(1),
		"page 9999: out of range":     setChild(9999),
		"has the id":                  func(_, leaf page) { leaf[0] ^= 0x40 },
		"bad page flags":              func(_, leaf page) { native.PutUint16(leaf[8:], uint16(metaPage)) },
		"overflow page":               func(_, leaf page) { native.PutUint32(leaf[12:], 1<<31) },
		"too many elements":           func(_, leaf page) { native.PutUint16(leaf[10:], 1000) },
		"element 0 is misplaced":      func(_, leaf page) { native.PutUint16(leaf[10:], 1) },
		"data after the last element": func(_, leaf page) { native.PutUint16(leaf[10:], 0) },
		"element 0 is out of bounds":  func(_, leaf page) { native.PutUint32(leaf[headerBytes+12:], 5000) },
		"empty page below a branch":   func(_, leaf page) { clear(leaf[10:testPageBytes]) },
		"key 1 is out of order":       func(_, leaf page) { keys(leaf)[1].key[0] = 'a' },
		"first key differs":           func(branch, _ page) { keys(branch)[0].key[0] = 'a' },
		"outside its parent's range":  func(_, leaf page) { copy(keys(leaf)[leaf.count()-1].key, secondKey) },
		"fewer than two children":     func(branch, _ page) { clear(branch[10:testPageBytes]) },
	} {
		data := slices.Clone(healthy)
		damage(pageAt(data, branchID), pageAt(data, leafID))
		wantError(t, checkBytes(data), want)
	}
}

func TestFreelistMayNotListALivePage(t *testing.T) {
	options := fastOptions()
	options.NoFreelistSync = false
	data := sample(t, options)
	m := metaOf(t, data)
	native.PutUint64(pageAt(data, m.freelist)[headerBytes:], uint64(m.root))
	wantError(t, checkBytes(data), "reached twice")
}

func FuzzCheck(f *testing.F) {
	options := fastOptions()
	f.Add([]byte{})
	f.Add(contents(f, open(f, tempPath(f), options)))
	f.Add(sample(f, options))
	options.NoFreelistSync = false
	f.Add(sample(f, options))
	path := tempPath(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		// The fuzzer cannot guess a checksum, so it would never get past a meta.
		data = bytes.Clone(data)
		for id := range pageID(min(2, len(data)/testPageBytes)) {
			body := pageAt(data, id)[headerBytes:]
			native.PutUint64(body[checksumAt:], metaChecksum(body))
		}
		if checkBytes(data) == nil {
			exercise(t, path, data)
		}
	})
}
