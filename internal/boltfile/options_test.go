package boltfile

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

func TestOpeningALockedFileTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, tempPath(t), Options(0))
		if _, err := bbolt.Open(db.Path(), 0o600, Options(0)); !errors.Is(err, bolterrors.ErrTimeout) {
			t.Fatalf("got %v, want a timeout", err)
		}
	})
}

func TestGrowingWriteNeitherWaitsForAReaderNorStoresAFreelist(t *testing.T) {
	db := open(t, tempPath(t), Options(4<<20))
	reader, err := db.Begin(false)
	must(t, err)
	defer func() { must(t, reader.Rollback()) }()

	done := make(chan error, 1)
	go func() {
		done <- db.Update(func(tx *bbolt.Tx) error {
			b, err := tx.CreateBucket([]byte("rows"))
			if err != nil {
				return err
			}
			return b.Put([]byte("key"), bytes.Repeat([]byte("v"), 1<<20))
		})
	}()
	select {
	case err := <-done:
		must(t, err)
	case <-time.After(30 * time.Second):
		t.Fatal("the write waits for the reader")
	}
	if m := metaOf(t, contents(t, db)); m.freelist != noFreelist {
		t.Errorf("the commit stored a freelist on page %d", m.freelist)
	}
}
