package issuer

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/ranges"
)

// maxLocalKeys bounds a node's own ranges. The leader serves any further keys.
const maxLocalKeys = 1 << 16

// localSizing is generous, since a range is what a node lives on without a quorum.
var localSizing = ranges.Sizing{Min: 1000, Max: 1 << 32, Horizon: time.Minute}

// localKeys has this node's ranges of the keys in local mode. A node learns
// that a key is local from the leader's answer, never from its own copy of the
// rules, which may lag.
type localKeys struct {
	any atomic.Bool
	// epoch is the highest of the store's that a result has shown.
	epoch atomic.Int64

	mu     sync.RWMutex // guards the fields below
	keys   map[string]*localKey
	purged int64 // the epoch at which keys was last rid of obsolete ranges
}

type localKey struct {
	feed *ranges.Feed
	// first describes the key as of its first range.
	first   atomic.Pointer[fsm.Info]
	retired atomic.Bool
}

func (lk *localKeys) raiseEpoch(epoch int64) {
	for seen := lk.epoch.Load(); epoch > seen && !lk.epoch.CompareAndSwap(seen, epoch); {
		seen = lk.epoch.Load()
	}
}

func (lk *localKeys) forget(key []byte, k *localKey) {
	lk.mu.Lock()
	defer lk.mu.Unlock()
	k.retired.Store(true)
	if lk.keys[string(key)] == k {
		delete(lk.keys, string(key))
	}
}

func (is *Issuer) localEpoch() int64 { return max(is.local.epoch.Load(), is.node.Store().Epoch()) }

// retireBefore retires ranges that are older than an epoch, and reports whether it has.
func (k *localKey) retireBefore(epoch int64) bool {
	if info := k.first.Load(); info != nil && info.Epoch < epoch {
		k.retired.Store(true)
	}
	return k.retired.Load()
}

// findLocal returns the node's ranges of a key, unless a drop or a change of
// rule has made them obsolete.
func (is *Issuer) findLocal(key []byte) *localKey {
	is.local.mu.RLock()
	k := is.local.keys[string(key)]
	is.local.mu.RUnlock()
	if k == nil {
		return nil
	}
	if k.retireBefore(is.localEpoch()) {
		is.local.forget(key, k)
		return nil
	}
	return k
}

// servesLocally returns the ranges that can serve the operation at an index, or nil.
func (is *Issuer) servesLocally(token fsm.TokenHash, ops []fsm.Op, i int) *localKey {
	op := &ops[i]
	if op.Kind != fsm.OpIncr && op.Kind != fsm.OpNext || op.IDs() == 0 || op.Has(fsm.Once|fsm.Joined) ||
		pipeline.BlockEnd(ops, i) != i+1 || token != "" && !is.node.Store().Reach(token).Permits(op) {
		return nil
	}
	return is.findLocal(op.Key)
}

// doWithLocal serves what it can from the node's own ranges, and routes the
// stretches in between. After one failure, the rest of the pipeline waits no more.
func (is *Issuer) doWithLocal(token fsm.TokenHash, ops []fsm.Op, results []fsm.Result) {
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	start := 0
	routeUpTo := func(end int) {
		if ctx.Err() != nil {
			is.fail(ops[start:end], results[start:end], false)
		} else if !is.route(token, ops[start:end], results[start:end]) {
			giveUp()
		}
		start = end
	}
	for i := range ops {
		k := is.servesLocally(token, ops, i)
		if k != nil && start < i {
			routeUpTo(i)
			k = is.servesLocally(token, ops, i)
		}
		if k == nil {
			continue
		}
		switch err := is.takeLocal(ctx, k, &ops[i], &results[i]); {
		case err == nil:
			start++
		case errors.Is(err, ErrLoading):
			giveUp()
		default: // the leader serves it, or says why not
		}
	}
	routeUpTo(len(ops))
}

func (is *Issuer) takeLocal(ctx context.Context, k *localKey, op *fsm.Op, res *fsm.Result) error {
	last, step, err := k.feed.Take(ctx, op.IDs())
	if err != nil {
		return err
	}
	issue := fsm.Issue{Last: last, Step: step, Local: true}
	if op.Kind == fsm.OpNext {
		issue.Text = k.first.Load().Rule.Render(last)
	}
	*res = issue.Result()
	if k.retired.Load() {
		is.noteLocal(op, res)
	}
	return nil
}

// noteLocal learns from a result that did not come from the key's current
// ranges. The node's later IDs must lie above it. If the key is new to this
// node, it returns the feed, which is still empty.
func (is *Issuer) noteLocal(op *fsm.Op, res *fsm.Result) *ranges.Feed {
	is.local.raiseEpoch(res.Epoch(op.Kind))
	if res.Code != fsm.OKLocal {
		return nil
	}
	k, created := is.findLocal(op.Key), false
	if k == nil {
		k, created = is.addLocal(op.Key)
	}
	if k == nil {
		return nil
	}
	k.feed.SkipThrough(res.Issue().Last)
	if created {
		return k.feed
	}
	return nil
}

// prime gives new feeds their first ranges before the reply, so that a client
// which has been served once can be served without a quorum. The fetches share
// commits and one deadline; after a failure, the next request tries again.
func prime(feeds []*ranges.Feed) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var fetches sync.WaitGroup
	for _, feed := range feeds {
		fetches.Go(func() { _ = feed.Prime(ctx) })
	}
	fetches.Wait()
}

func (is *Issuer) addLocal(name []byte) (k *localKey, created bool) {
	is.local.mu.Lock()
	defer is.local.mu.Unlock()
	if epoch := is.localEpoch(); epoch > is.local.purged {
		is.local.purged = epoch
		maps.DeleteFunc(is.local.keys, func(_ string, k *localKey) bool { return k.retireBefore(epoch) })
	}
	k = is.local.keys[string(name)]
	if k != nil || len(is.local.keys) >= maxLocalKeys {
		return k, false
	}
	key := bytes.Clone(name)
	k = new(localKey)
	k.feed = ranges.NewFeed(localSizing, func(want, need int64) (ranges.Range, error) {
		return is.fetchLocal(key, k, want, need)
	})
	is.local.keys[string(key)] = k
	is.local.any.Store(true)
	return k, true
}

func (is *Issuer) fetchLocal(key []byte, k *localKey, want, need int64) (ranges.Range, error) {
	op := fsm.RangeOp(key, want, need).With(fsm.LocalOnly | fsm.RuleSized)
	results := make([]fsm.Result, 1)
	if _, err := is.node.Do("", []fsm.Op{op}, results); err != nil {
		return ranges.Range{}, ErrLoading
	}
	res := results[0]
	if res.Code == fsm.OK {
		info := fsm.DecodeInfo(res.Text)
		k.first.CompareAndSwap(nil, &info)
		if k.first.Load().Epoch != info.Epoch {
			res = fsm.NotLocal
		}
	}
	if res == fsm.NotLocal {
		is.local.forget(key, k)
	}
	if err := res.Err(); err != nil {
		return ranges.Range{}, err
	}
	loan := res.Loan()
	return ranges.Range{First: loan.First, Count: loan.Count(), Step: loan.Step}, nil
}
