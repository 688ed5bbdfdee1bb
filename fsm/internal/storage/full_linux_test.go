package storage

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/internal/testing/smalldisk"
)

func TestAFullDiskOnlyPutsOffShrinking(t *testing.T) {
	t.Parallel()
	dir, leaveFree := smalldisk.Enter(t)
	if dir == "" {
		return
	}
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(dir, "rows")
		db := openMostlyFree(t, path)
		large := fileBytes(t, path)

		// The copy would fit, but leave too little for the log.
		leaveFree(durable.SpareBytes)
		if time.Sleep(quietTime * 3 / 4); fileBytes(t, path) != large {
			t.Error("it used the disk's last space")
		}

		// Another program fills the disk between two looks.
		leaveFree(1 << 20)
		_, err := buildFile(path+newSuffix, db.opts.Owner, func(put putFunc) error { return put([]byte("k"), make([]byte, 2<<20)) })
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("got %v", err)
		}
		checkNoCopyIsLeft(t, path)

		leaveFree(0)
		db.Do(func(tx *Tx) { tx.Put("meanwhile", []byte{1}) })
		want := whole(db)
		time.Sleep(2 * shrinkRetryTime)
		leaveFree(2 * durable.SpareBytes)
		if time.Sleep(2 * shrinkRetryTime); fileBytes(t, path) > large/2 {
			t.Error("it did not shrink once there was room")
		}
		checkReopens(t, db, want)
	})
}
