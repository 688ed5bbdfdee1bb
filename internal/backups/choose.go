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

// Choose returns the name of a store's newest scheduled backup, without reading it. These leave the choice to the operator:
//
//   - Backups of several clusters, since the newest may be of an empty cluster founded by mistake.
//   - A backup dated in the future, whose real age is unknown.
//   - A later, unfinished backup, which shows that the cluster ran on after the newest whole one, and may run still.
func Choose(ctx context.Context, store Store) (string, error) {
	latest := map[string]string{} // by cluster, whole or not
	whole, ahead, limit := "", "", time.Now().Add(futureTolerance).Unix()
	err := store.List(ctx, namePrefix, func(name string) {
		final, partial := finalName(name)
		id, ok := parseName(final)
		switch {
		case !ok:
		case id.unix > limit:
			ahead = name
		case latest[id.cluster] != "" || len(latest) < maxClusters:
			latest[id.cluster] = max(latest[id.cluster], name)
			if !partial {
				whole = max(whole, name)
			}
		}
	})
	names := slices.Sorted(maps.Values(latest))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot list %s: %w", store, err)
	case ahead != "":
		return "", fmt.Errorf("%s%s is dated ahead of this clock, so the newest backup cannot be told; check the clock, or add the name of one: %s",
			store, ahead, strings.Join(append(names, ahead), ", "))
	case len(names) == 0:
		return "", fmt.Errorf("%s %w", store, ErrNone)
	case len(names) > 1:
		return "", fmt.Errorf("%s has backups of several clusters; add the name of one, such as their newest: %s", store, strings.Join(names, ", "))
	case whole == "":
		return "", fmt.Errorf("%s%s is unfinished, and there is no whole backup; look in the other voters' folders", store, names[0])
	}
	if begun, _ := finalName(names[0]); begun != whole {
		return "", fmt.Errorf("%s%s is unfinished, so the cluster ran on after its last whole backup; "+
			"make sure that every old node has stopped, then add that backup's name: %s", store, names[0], whole)
	}
	return whole, nil
}
