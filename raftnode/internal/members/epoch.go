package members

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// An atomicMax is a number that only rises.
type atomicMax struct{ atomic.Int64 }

func (h *atomicMax) raise(n int64) {
	for seen := h.Load(); n > seen && !h.CompareAndSwap(seen, n); {
		seen = h.Load()
	}
}

// Epoch is the highest store epoch that this node has applied or been told of. Reports carry the epoch, so a node cut
// off from the leader can learn the epoch from another member.
func (r *Roster) Epoch() int64 { return max(r.heardEpoch.Load(), r.cfg.Data.Epoch()) }

// AnnounceEpoch tells every member of an epoch, unless this node has already tried to. The result names the members
// that did not confirm in time. Standbys have no ranges, and are left out.
func (r *Roster) AnnounceEpoch(ctx context.Context, epoch int64) (unconfirmed []string) {
	if epoch <= r.announcedEpoch.Load() {
		return nil
	}
	r.heardEpoch.raise(epoch)
	// Callers that wait here share the next announcement, which bounds the connections.
	r.announcing <- struct{}{}
	defer func() { <-r.announcing }()
	if epoch <= r.announcedEpoch.Load() {
		return nil
	}
	epoch = r.Epoch()
	defer r.announcedEpoch.raise(epoch)
	ctx, cancel := context.WithTimeout(ctx, r.cfg.ProbeTimeout)
	defer cancel()
	members := r.cfg.Replica.Members()
	names := make([]string, len(members))
	var calls sync.WaitGroup
	for i, m := range members {
		calls.Go(func() {
			request := peer.Request{Verb: peer.VerbEpoch, Cluster: r.cfg.Data.Cluster(), Name: m.ID, Epoch: epoch}
			if m.ID != r.cfg.Self.ID && !m.Standby && r.cfg.Peers.Ask(ctx, r.cfg.Replica.PeerAddr(m.ID), request) != nil {
				names[i] = m.Name
			}
		})
	}
	calls.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *Roster) hearEpoch(request peer.Request) error {
	if request.Name != r.cfg.Self.ID {
		return errors.New("another node answers at its address")
	}
	r.heardEpoch.raise(request.Epoch)
	return nil
}
