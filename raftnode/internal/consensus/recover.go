package consensus

import (
	"cmp"
	"errors"
	"time"

	"github.com/hashicorp/raft"
)

// Maintain does what raft does not notice the need for. Call it regularly.
func (r *Raft) Maintain() {
	if r.cfg.Storage.RaftOutdated() {
		r.restart("a snapshot has replaced entries that were never committed")
	}
}

// RecoverFromStuckTransfer takes the error, or nil, that ended an attempt to lead.
// If a leadership transfer keeps failing them, it restarts raft, which would
// otherwise refuse all writes, in this term and later ones. Only one goroutine
// may call it.
func (r *Raft) RecoverFromStuckTransfer(err error) {
	switch {
	case !errors.Is(err, raft.ErrLeadershipTransferInProgress):
		r.stuckSince = time.Time{}
	case r.stuckSince.IsZero():
		r.stuckSince = time.Now()
	case time.Since(r.stuckSince) > r.cfg.ProbeTimeout:
		r.restart("a leadership transfer is stuck")
		r.stuckSince = time.Time{}
	}
}

// restart is the only way out when what raft has in memory has gone wrong.
func (r *Raft) restart(cause string) {
	r.restartMu.Lock()
	defer r.restartMu.Unlock()
	r.cfg.Log.Warn("restarting Raft", "cause", cause)
	if err := cmp.Or(r.Stop(), r.startInstance()); err != nil {
		r.cfg.Fail(err)
	}
}
