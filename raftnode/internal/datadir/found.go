package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// Found turns an empty, missing or blank folder into a new one-node cluster, and returns the cluster's ID. Any other
// folder is left untouched. The cluster ID is written last, so an interrupted founding leaves a blank folder.
//
// Founding is never a side effect of a start. A lone node that founded a cluster whenever its folder was empty would
// count from 1 again after a lost disk or a missing mount.
func Found(dir string, home site.Site) (cluster string, err error) {
	f, err := createFolder(dir)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, f.lock.Close()) }()
	// Other files suggest a mistaken --data, such as the parent of the real folder.
	if f.unused() {
		if err := f.checkEmpty(func(name string) bool { return name == identityFile+".new" }); err != nil {
			return "", err
		}
	}
	id, err := f.identify()
	if err != nil {
		return "", err
	}
	if id.Cluster != "" {
		return "", fmt.Errorf("%s already holds the data of cluster %s, and was left as it is; start it with incrd serve, "+
			"or give --data a new folder", dir, id.Cluster)
	}
	founders := []peer.Member{{ID: id.Node}}
	id.bind(peer.ClusterID(founders, home), founders)
	if err = f.createLog(id.Node); err == nil {
		err = f.writeIdentity(id)
	}
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w; check the disk and its free space, then run incrd init again", dir, err)
	}
	return id.Cluster, nil
}

// lockFounded locks a folder that belongs to a cluster. Nothing is written, so a refused folder is refused at every
// start.
func lockFounded(dir string) (*folder, error) {
	f, err := lockFolder(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFounded(dir)
	} else if err != nil {
		return nil, err
	}
	var id identity
	if !f.unused() {
		id, err = f.identify()
	}
	if err == nil && id.Cluster == "" {
		err = notFounded(dir)
	}
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

// notFounded shows the absolute path, since the cause may be a wrong working directory.
func notFounded(dir string) error {
	if whole, err := filepath.Abs(dir); err == nil {
		dir = whole
	}
	return fmt.Errorf("%[1]s holds no data, and to start without it could repeat IDs; if this node has run before, check --data and its mount, "+
		"or run incrd restore if the data is lost; if it is new, run incrd init --data %[1]s once, or give --join to make it a cluster's member", dir)
}
