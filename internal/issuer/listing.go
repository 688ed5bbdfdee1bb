package issuer

import (
	"cmp"
	"context"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

const (
	// longListings is how many long listings run at once on a node. Each takes a core.
	longListings = 1
	// catchUpTime is how long a listing waits for this node's store.
	catchUpTime  = 3 * time.Second
	catchUpPause = 2 * time.Millisecond
)

const errBehind = op.Error("LOADING this node is still catching up; ask another, or use SCAN with a COUNT of up to 1000; it is safe to retry")

// listHere answers a long listing from this node's own store, once the store has caught
// up with the leader. So the listing keeps neither the leader nor the link to it busy, and ends with ctx.
func (is *Issuer) listHere(ctx context.Context, token op.TokenHash, o op.Op) (op.Result, error) {
	nowMs, err := is.catchUp()
	if err != nil {
		return op.Result{}, err
	}
	if token != "" && !is.node.Store().Reach(token).Permits(&o) {
		return op.Result{}, ErrDenied
	}
	o.ListFor(token)
	select {
	case is.listingTurns <- struct{}{}:
		defer func() { <-is.listingTurns }()
	case <-ctx.Done():
		return op.Result{}, errCancelled
	}
	res := is.node.Store().List(ctx, &o, nowMs)
	if res.Code != op.OK && ctx.Err() != nil {
		return op.Result{}, errCancelled
	}
	return res, nil
}

// catchUp waits for this node's store, and returns the leader's time.
func (is *Issuer) catchUp() (nowMs int64, err error) {
	store := is.node.Store()
	ops, results := []op.Op{{Kind: op.KindSize}, {Kind: op.KindClock}}, make([]op.Result, 2)
	is.send("", ops, results)
	if err := cmp.Or(results[0].Err(), results[1].Err()); err != nil {
		return 0, err
	}
	for began := time.Now(); store.State().Applied < results[0].Size().Applied; time.Sleep(catchUpPause) {
		if time.Since(began) > catchUpTime {
			return 0, errBehind
		}
	}
	return results[1].StoreTime().UnixMs, nil
}
