package storage

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
)

func TestAFormerFileIsFreedInStepsAfterItsLastView(t *testing.T) {
	t.Parallel()
	for name, swap := range map[string]func(*DB) error{
		"shrunk":   (*DB).shrink,
		"replaced": func(db *DB) error { return db.Replace(func(putFunc) error { return nil }) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := openMostlyFree(t, filepath.Join(t.TempDir(), "rows"))
				former, err := os.Open(db.opts.Path)
				must(t, err)
				view := db.Freeze()
				must(t, swap(db))
				if got := len(contents(view)); got != keptRows {
					t.Errorf("the view has %d rows", got)
				}
				view.Release()
				synctest.Wait()
				info, err := former.Stat()
				must(t, errors.Join(err, former.Close(), db.Close()))
				if info.Size() > 0 {
					t.Error("it was left to be freed at once")
				}
			})
		})
	}
}
