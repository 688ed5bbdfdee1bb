package backups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxClusters is how many clusters an error names.
const maxClusters = 8

// ErrNone means that a store has no scheduled backup.
var ErrNone = errors.New("has no scheduled backup")

// Choose returns the name of the newest backup. Backups of several clusters are an error, since the newest may be
// an empty cluster founded by mistake. So is a backup dated in the future, whose real age is unknown.
func Choose(ctx context.Context, store Store) (string, error) {
	latest := map[string]string{} // by cluster
	ahead, limit := "", time.Now().Add(futureTolerance).Unix()
	err := store.List(ctx, namePrefix, func(name string) {
		l, ok := parseName(name)
		if ok && l.unix > limit {
			ahead = name
		} else if ok && (latest[l.cluster] != "" || len(latest) < maxClusters) {
			latest[l.cluster] = max(latest[l.cluster], name)
		}
	})
	switch names := slices.Sorted(maps.Values(latest)); {
	case err != nil:
		return "", fmt.Errorf("cannot list %s: %w", store, err)
	case ahead != "":
		return "", fmt.Errorf("%s%s is dated ahead of this clock, so the newest backup cannot be told; check the clock, or add the name of one: %s",
			store, ahead, strings.Join(append(names, ahead), ", "))
	case len(names) == 0:
		return "", fmt.Errorf("%s %w", store, ErrNone)
	case len(names) > 1:
		return "", fmt.Errorf("%s has backups of several clusters; add the name of one, such as their newest: %s", store, strings.Join(names, ", "))
	default:
		return names[0], nil
	}
}
