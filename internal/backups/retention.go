package backups

import (
	"context"
	"fmt"
	"slices"
)

// MaxKeep bounds Config.Keep, and with it the backup IDs in memory.
const MaxKeep = 10_000

// eachBackup visits a cluster's backups up to upTo. A later backup was made since, or by a clock that was ahead, and is
// neither counted nor deleted.
func eachBackup(ctx context.Context, store Store, upTo backupID, visit func(backupID)) error {
	return store.List(ctx, clusterPrefix(upTo.cluster), func(name string) {
		if l, ok := parseName(name); ok && l.unix <= upTo.unix {
			visit(l)
		}
	})
}

// newest returns the times of a cluster's last n backups up to upTo, oldest first.
func newest(ctx context.Context, store Store, upTo backupID, n int) (times []int64, err error) {
	err = eachBackup(ctx, store, upTo, func(l backupID) {
		i, _ := slices.BinarySearch(times, l.unix)
		times = slices.Insert(times, i, l.unix)
		times = times[max(len(times)-n, 0):]
	})
	return times, err
}

// prune keeps a newly verified backup and the keep-1 before it, and deletes older ones. A keep of 0 keeps all.
func prune(ctx context.Context, store Store, verified backupID, keep int) error {
	if keep == 0 {
		return nil
	}
	kept, err := newest(ctx, store, verified, keep)
	if err != nil || len(kept) < keep {
		return err
	}
	var doomed []backupID
	err = eachBackup(ctx, store, verified, func(l backupID) {
		if l.unix < kept[0] && len(doomed) < MaxKeep {
			doomed = append(doomed, l)
		}
	})
	for _, l := range doomed {
		if err := store.Delete(ctx, l.name()); err != nil {
			return fmt.Errorf("%s: %w", l.name(), err)
		}
	}
	return err
}
