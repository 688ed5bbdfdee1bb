package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// maxClusters is how many clusters an error names.
const maxClusters = 8

// A Stored is a backup in a bucket, open for reading.
type Stored struct {
	io.ReadCloser
	Location string
	Size     int64
}

// OpenStored opens the object at s3://BUCKET/KEY. If there is none, KEY is taken for a prefix, and the newest scheduled
// backup under it is opened, if all backups there are of one cluster.
func OpenStored(ctx context.Context, location string) (*Stored, error) {
	under, err := newBucket(location)
	if err != nil {
		return nil, err
	}
	if under.prefix != "" && !strings.HasSuffix(location, "/") {
		parent, name := *under, ""
		parent.prefix, name = path.Split(strings.TrimSuffix(under.prefix, "/"))
		if stored, err := open(ctx, &parent, name); !errors.Is(err, fs.ErrNotExist) {
			return stored, err
		}
	}
	name, err := soleNewest(ctx, under)
	if err != nil {
		return nil, err
	}
	return open(ctx, under, name)
}

func open(ctx context.Context, store Store, name string) (*Stored, error) {
	file, size, err := store.Open(ctx, name)
	if err != nil {
		return nil, unreadable(store.String()+name, err)
	}
	return &Stored{file, store.String() + name, size}, nil
}

func unreadable(location string, cause error) error {
	if errors.Is(cause, errNoCredentials) {
		return cause
	}
	return fmt.Errorf("cannot read %s: %w; check the name, the credentials and %s", location, cause, endpointVariable)
}

// soleNewest returns the name of the newest backup. Backups of several clusters are an error, since the newest may be
// an empty cluster founded by mistake. So is a backup dated in the future, whose real age is unknown.
func soleNewest(ctx context.Context, store Store) (string, error) {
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
		return "", unreadable(store.String(), err)
	case ahead != "":
		return "", fmt.Errorf("%s%s is dated ahead of this clock, so the newest backup cannot be told; check the clock, or add the name of one: %s",
			store, ahead, strings.Join(append(names, ahead), ", "))
	case len(names) == 0:
		return "", fmt.Errorf("%s is no object, and has no scheduled backup under it; give a backup's whole name, or what --backup-to was",
			strings.TrimSuffix(store.String(), "/"))
	case len(names) > 1:
		return "", fmt.Errorf("%s has backups of several clusters; add the name of one, such as their newest: %s", store, strings.Join(names, ", "))
	default:
		return names[0], nil
	}
}
