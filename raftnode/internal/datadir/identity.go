package datadir

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// An identity says whose data a folder holds.
type identity struct {
	Format uint64 `json:"format"`
	Node   string `json:"node"`
	// Cluster is empty while the node is blank. A blank node has never voted or stored an entry.
	Cluster string `json:"cluster,omitempty"`
	// Founders lists the members that the cluster began with. Only they have it.
	Founders []peer.Member `json:"founders,omitempty"`
}

// bind gives the identity a cluster. A release that would ignore the cluster's site refuses the folder from then on.
func (id *identity) bind(cluster string, founders []peer.Member) {
	id.Cluster, id.Founders, id.Format = cluster, founders, max(id.Format, uint64(peer.LeastFormat(cluster)))
}

func randomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

func (f *folder) writeIdentity(id identity) error {
	return durable.WriteFile(f.path(identityFile), sealLine(id))
}

func (f *folder) readIdentity() (id identity, err error) {
	path := f.path(identityFile)
	line, err := readLine(path)
	if err != nil {
		return id, unusable(path, err)
	}
	// A later data format may change the other fields, so a newer format is reported ahead of a decoding error.
	err = json.Unmarshal(line, &id)
	if id.Format > uint64(dataformat.Newest()) {
		err = dataformat.NewerError{Format: id.Format}
	}
	if err != nil {
		return id, unusable(path, err)
	}
	return id, nil
}

// unused reports whether the folder has no file of a node or of a restore.
func (f *folder) unused() bool {
	for _, name := range []string{identityFile, logFile, walFile, highWaterMarkFile, storeFile, snapshotDir, restoringFile} {
		if _, err := os.Lstat(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	return true
}

// identify reads the folder's identity, or gives a folder without data a new one.
func (f *folder) identify() (identity, error) {
	if f.restoreUnfinished() {
		return identity{}, fmt.Errorf("a restore into %s did not finish; run incrd restore again with the same --data", f.dir)
	}
	if !f.unused() {
		return f.readIdentity()
	}
	id := identity{Format: uint64(dataformat.V1), Node: randomID()}
	if err := f.writeIdentity(id); err != nil {
		return id, fmt.Errorf("cannot write to the data folder: %w; choose a writable one with --data", err)
	}
	return id, nil
}

// NodeID is random, so a wiped node comes back as a new one.
func (d *Dir) NodeID() string { return d.identity.Load().Node }

// Cluster is the cluster's ID, or empty while the node is blank.
func (d *Dir) Cluster() string { return d.identity.Load().Cluster }

// Founders lists the members that the cluster began with, if this node is one of them.
func (d *Dir) Founders() []peer.Member { return d.identity.Load().Founders }

// Bind permanently gives a blank node a cluster, and returns "". If the node has a cluster, Bind only returns that ID.
func (d *Dir) Bind(cluster string, founders []peer.Member) (existing string) {
	d.identityMu.Lock()
	defer d.identityMu.Unlock()
	id := *d.identity.Load()
	if id.Cluster != "" {
		return id.Cluster
	}
	id.bind(cluster, founders)
	d.replaceIdentity(id)
	return ""
}

// stampFormat writes the active data format into the identity file. A start reads this file first, so an older release
// refuses the folder before touching anything.
func (d *Dir) stampFormat() {
	format := uint64(d.ActiveFormat())
	if d.identity.Load().Format >= format {
		return
	}
	d.identityMu.Lock()
	defer d.identityMu.Unlock()
	id := *d.identity.Load()
	id.Format = format
	d.replaceIdentity(id)
	d.cfg.Log.Info("a newer data format is active; releases that cannot read it no longer start here", "format", format)
}

// replaceIdentity makes id durable before publishing it. The caller holds identityMu.
func (d *Dir) replaceIdentity(id identity) {
	if err := d.folder.writeIdentity(id); err != nil {
		d.failStorage(err)
	}
	d.identity.Store(&id)
}
