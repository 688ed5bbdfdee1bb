package consensus

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

var errSnapshotOutdated = errors.New("there may be a later snapshot by now")

// InstallSnapshot cannot be repeated, as it consumes its data, so the peer must
// answer a heartbeat first. The log that follows the snapshot is kept for the peer.
func (t *transport) InstallSnapshot(id raft.ServerID, to raft.ServerAddress,
	req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader,
) error {
	heartbeat, answer := &raft.AppendEntriesRequest{RPCHeader: req.RPCHeader, Term: req.Term}, new(raft.AppendEntriesResponse)
	greet := func() error { return t.appendOnce(id, to, heartbeat, answer) }
	if retryStaleConns(greet) != nil {
		// The wait may be long. An open snapshot would keep its disk space, and lead nowhere in the end.
		if file, ok := data.(io.Closer); ok {
			_ = file.Close() // raft does so again
		}
		return errors.Join(errSnapshotOutdated, t.retryWhileLeading(req.Term, id, greet))
	}
	progressed := func() { t.needs.Progressed(string(id), req.LastLogIndex, time.Now()) }
	progressed()
	if first, _ := t.storage.EntrySizes().Bounds(); first > req.LastLogIndex+1 {
		return errSnapshotOutdated
	}
	err := t.NetworkTransport.InstallSnapshot(id, to, req, resp, watchedReader{data, progressed})
	if err == nil && resp.Success {
		progressed()
	} else {
		t.needs.Failed(string(id))
	}
	return err
}

// A watchedReader reports each read.
type watchedReader struct {
	in   io.Reader
	read func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.read()
	return r.in.Read(p)
}
