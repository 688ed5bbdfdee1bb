package storage

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

func open(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Open(path, "owner", func(err error) { panic(err) })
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

func contents(tx *Tx, prefix string) (all []string) {
	tx.Scan(prefix, "", func(key string, value []byte) bool {
		all = append(all, key+"="+string(value))
		return true
	})
	return all
}

func TestLayersReadAsOneTable(t *testing.T) {
	path, random, model := filepath.Join(t.TempDir(), "rows"), rand.New(rand.NewPCG(1, 1)), map[string]string{}
	db := open(t, path)
	flushed := make(chan struct{}, 1)
	flushed <- struct{}{}
	for step := range 400 {
		var want []string
		db.Do(func(tx *Tx) {
			for range 20 {
				key := fmt.Sprint(random.IntN(300))
				if _, exists := model[key]; exists != (tx.Get(key) != nil) || string(tx.Get(key)) != model[key] {
					t.Fatalf("step %d: %s is %q, not %q", step, key, tx.Get(key), model[key])
				}
				if value := strings.Repeat("v", random.IntN(3)); random.IntN(3) > 0 {
					tx.Put(key, append([]byte{}, value...))
					model[key] = value
				} else {
					tx.Delete(key)
					delete(model, key)
				}
			}
		})
		for _, key := range slices.Sorted(maps.Keys(model)) {
			if key[0] == '1' {
				want = append(want, key+"="+model[key])
			}
		}
		view := db.Freeze()
		db.Do(func(tx *Tx) { tx.Put("1x", []byte("later")) })
		if got := contents(view, "1"); !slices.Equal(got, want) {
			t.Fatalf("step %d:\n%v\n%v", step, got, want)
		}
		view.Release()
		db.Do(func(tx *Tx) { tx.Delete("1x") })
		switch {
		case step%100 == 99:
			flushed <- <-flushed
			if err := db.Close(); err != nil {
				t.Fatal(err)
			}
			db = open(t, path)
		case step%7 == 0:
			<-flushed
			go func(db *DB) { db.Flush(); flushed <- struct{}{} }(db)
		}
	}
	_ = db.Close()
}

// bbolt itself notices none of these.
func TestChangedRowsAreNoticed(t *testing.T) {
	for name, change := range map[string]func(*bbolt.Bucket) error{
		"a flipped bit": func(b *bbolt.Bucket) error {
			value := slices.Clone(b.Get([]byte("a")))
			value[0] ^= 1
			return b.Put([]byte("a"), value)
		},
		"another key's value": func(b *bbolt.Bucket) error { return b.Put([]byte("a"), slices.Clone(b.Get([]byte("b")))) },
		"a lost row":          func(b *bbolt.Bucket) error { return b.Delete([]byte("b")) },
	} {
		path := filepath.Join(t.TempDir(), "rows")
		db := open(t, path)
		db.Do(func(tx *Tx) { tx.Put("a", []byte("9")); tx.Put("b", []byte("1")) })
		db.Flush()
		if err := errors.Join(db.file.Update(func(tx *bbolt.Tx) error { return change(tx.Bucket(rowsBucket)) }), db.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path, "owner", nil); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnotherOwnersFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows")
	_ = open(t, path).Close()
	if _, err := Open(path, "other", nil); !errors.Is(err, ErrDamaged) {
		t.Fatalf("got %v", err)
	}
}

func TestAFrozenViewDoesNotHoldUpAReplacement(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "rows"))
	db.Do(func(tx *Tx) { tx.Put("k", []byte("old")) })
	db.Flush()
	view := db.Freeze()
	if err := db.Replace(func(put func(string, []byte) error) error { return put("k", []byte("new")) }); err != nil {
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
