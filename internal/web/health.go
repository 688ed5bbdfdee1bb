package web

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/incrd/incrd/raftnode"
)

var (
	errLoading       = errors.New("the node is loading its data")
	errStopping      = errors.New("the node is stopping")
	errNoLeader      = errors.New("no leader is serving; start a majority of the nodes")
	errNoCluster     = errors.New("no leader is serving; start a majority of the nodes, or run incrd init for a new cluster")
	errNoLink        = errors.New("no leader is serving; start a majority of the nodes, or check that this one can reach the leader's peer port")
	errBehind        = errors.New("the node is not yet a voter that has caught up")
	errStandbyBehind = errors.New("the standby has not caught up")
)

func writeHealth(w http.ResponseWriter, failure error) {
	if failure != nil {
		http.Error(w, failure.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// serveReadiness answers /readyz. b is nil while the node loads its data.
func serveReadiness(w http.ResponseWriter, r *http.Request, b *backend) {
	quorum := true
	if query := r.URL.Query(); query.Has("quorum") {
		var err error
		quorum, err = strconv.ParseBool(query.Get("quorum"))
		if err != nil {
			http.Error(w, "quorum must be true or false", http.StatusBadRequest)
			return
		}
	}
	switch {
	case b == nil:
		writeHealth(w, errLoading)
	case b.Health.Stopping():
		writeHealth(w, errStopping)
	case quorum:
		writeHealth(w, b.readiness.get(b.checkQuorum))
	default:
		writeHealth(w, nil)
	}
}

func (b *backend) checkQuorum() error {
	switch applied, ok := b.Health.ServingLeader(); {
	case !ok && b.Health.Status().AwaitsInit:
		return errNoCluster
	case !ok && b.Health.Status().Leader != "":
		return errNoLink
	case !ok:
		return errNoLeader
	case b.Health.CaughtUp(applied):
		return nil
	case b.Health.Status().Role == raftnode.RoleStandby:
		return errStandbyBehind
	default:
		return errBehind
	}
}

// Health is what /readyz asks of the node.
type Health interface {
	Stopping() bool
	Status() raftnode.Status
	// ServingLeader returns the leader's applied index, and whether the leader takes requests.
	ServingLeader() (applied uint64, ok bool)
	// CaughtUp reports whether this node is a voter or a standby that has nearly reached a log index.
	CaughtUp(index uint64) bool
}
