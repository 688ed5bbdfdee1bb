package issuer

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/ranges"
)

const (
	// stockInterval is how often a node refills ranges that have run low while no request came.
	// It also bounds the wait for one batch of maxRefills such refills.
	stockInterval = time.Second
	maxRefills    = 1024
	// maxFetches bounds the fetches in flight, each of which has a goroutine and a session. The leader serves a key
	// whose fetch finds no room, and keepStocked refills the key later.
	maxFetches = 4 * maxRefills
)

var (
	errForgotten   = errors.New("the node no longer keeps ranges of the key")
	errManyFetches = errors.New("too many ranges are being fetched")
)

// localSizing is generous, since a range is what a node lives on without a quorum.
var localSizing = ranges.Sizing{Min: 1000, Max: 1 << 32, Horizon: time.Minute}

// localKeys has this node's ranges of the keys in local mode.
//
//   - A node learns that a key is local from the leader's answer, never from its own
//     copy of the rules, which may lag.
//   - A change that makes such ranges obsolete raises the store's epoch, and is acknowledged
//     only once every member that can be reached knows of that epoch.
//   - A node serves a key only after checking its ranges against the highest epoch that it knows of.
type localKeys struct {
	any     atomic.Bool
	fetches atomic.Int64 // in flight

	mu   sync.RWMutex // guards keys and places
	keys map[string]*localKey
	places
}

type localKey struct {
	name []byte
	feed *ranges.Feed
	// epoch is the latest epoch that the ranges have been checked against. info describes the key as of then.
	epoch   atomic.Int64
	info    atomic.Pointer[fsm.Info]
	checkMu sync.Mutex // held while epoch and info are changed
	// refused means that the leader lends no more ranges, and forgotten that the key has left localKeys.
	refused, forgotten atomic.Bool
	// unreported counts the IDs that this node has issued from its ranges, and not told the leader of.
	unreported atomic.Int64
	activity
}

func (lk *localKeys) get(name []byte) *localKey {
	lk.mu.RLock()
	defer lk.mu.RUnlock()
	return lk.keys[string(name)]
}

func (lk *localKeys) all() []*localKey {
	lk.mu.RLock()
	defer lk.mu.RUnlock()
	return slices.Collect(maps.Values(lk.keys))
}

func (lk *localKeys) forget(k *localKey) {
	lk.mu.Lock()
	defer lk.mu.Unlock()
	lk.remove(k)
}

// remove skips the rest of a key's ranges. Any later range of the key lies above them. The caller holds mu.
func (lk *localKeys) remove(k *localKey) {
	if !k.forgotten.Swap(true) {
		k.feed.Discard()
		delete(lk.keys, string(k.name))
	}
}

// check drops the IDs that the key's state, as of info's epoch, rules out. The epoch
// may be older than the key's own, if another check has overtaken a fetch.
func (k *localKey) check(info *fsm.Info) {
	k.checkMu.Lock()
	defer k.checkMu.Unlock()
	epoch, known := k.epoch.Load(), k.info.Load()
	if info.Epoch != epoch && (known == nil || !info.Continues(known)) {
		k.feed.Discard()
	}
	if info.Epoch >= epoch {
		k.feed.SkipThrough(info.Loans.Floor)
		k.refused.Store(false)
		k.info.Store(info)
		k.epoch.Store(info.Epoch)
	}
}

// upToDate checks a key's ranges if need be, and reports whether they may be served.
// They may not while this node's store is behind an epoch that it has been told of.
func (is *Issuer) upToDate(k *localKey) bool {
	epoch := is.node.Epoch()
	if k.epoch.Load() < epoch && is.node.Store().Epoch() >= epoch {
		res, _ := is.node.Store().Read(&op.Op{Kind: op.KindInfo, Key: k.name}, 0)
		if info := fsm.DecodeInfo(res.Text); res.Code == op.OK && info.Lent && info.Rule.Mode == rule.Local {
			k.check(&info)
		} else {
			is.local.forget(k)
		}
	}
	return k.epoch.Load() >= epoch
}

// findLocal returns the node's ranges of a key, if it may serve from them.
func (is *Issuer) findLocal(name []byte) *localKey {
	if k := is.local.get(name); k != nil && is.upToDate(k) {
		return k
	}
	return nil
}

// announce delays a reply until the other members know of an epoch.
func (is *Issuer) announce(epoch int64) {
	if names := is.node.AnnounceEpoch(epoch); len(names) > 0 {
		is.log.Warn("a local key was raised or changed, and a member that could not be told may still serve it "+
			"from its old range; stop or reconnect it", "unreachable", strings.Join(names, ","))
	}
}

// passLocal makes the node's later IDs of a local key exceed an ID that the leader has
// issued. It returns nil if the node leaves the key to the leader.
func (is *Issuer) passLocal(name []byte, id int64) *localKey {
	k := is.local.get(name)
	if k == nil {
		k = is.addLocal(name)
	} else {
		k.noteUse()
	}
	if k != nil {
		k.feed.SkipThrough(id)
	}
	return k
}

func (is *Issuer) addLocal(name []byte) *localKey {
	// A node with a range must hear of a raise before the raise is acknowledged, and nothing may wait for a standby.
	if is.node.IsStandby() {
		return nil
	}
	is.local.mu.Lock()
	defer is.local.mu.Unlock()
	k := is.local.keys[string(name)]
	if k != nil || !is.local.makeRoom(&is.stats.Local) {
		return k
	}
	k = &localKey{name: bytes.Clone(name)}
	k.idleSince = time.Now()
	k.epoch.Store(is.node.Epoch())
	k.feed = ranges.NewFeed(localSizing, func(want, need int64) (ranges.Range, error) { return is.fetchLocal(k, want, need) })
	is.local.keys[string(k.name)] = k
	is.local.any.Store(true)
	return k
}

func (is *Issuer) fetchLocal(k *localKey, want, need int64) (ranges.Range, error) {
	if k.forgotten.Load() {
		return ranges.Range{}, errForgotten
	}
	defer is.local.fetches.Add(-1)
	if is.local.fetches.Add(1) > maxFetches {
		return ranges.Range{}, errManyFetches
	}
	results := make([]op.Result, 1)
	if _, err := is.node.Do("", []op.Op{op.Range(k.name, want, need).With(op.LocalOnly | op.RuleSized)}, results); err != nil {
		return ranges.Range{}, ErrLoading
	}
	res := results[0]
	if res.Cause() == op.NotLocal {
		is.local.forget(k)
	}
	if err := res.Err(); err != nil {
		k.refused.Store(need == 1)
		return ranges.Range{}, err
	}
	k.check(new(fsm.DecodeInfo(res.Text)))
	loan := res.Loan()
	return ranges.Range{First: loan.First, Count: loan.Count(), Step: loan.Step}, nil
}

// restock refills the keys that have run low, maxRefills at a time. The fetches share commits and one deadline.
func restock(ctx context.Context, keys []*localKey) {
	ctx, cancel := context.WithTimeout(ctx, stockInterval)
	defer cancel()
	for some := range slices.Chunk(keys, maxRefills) {
		var fetches sync.WaitGroup
		for _, k := range some {
			if k.wantsStock() && ctx.Err() == nil {
				fetches.Go(func() {
					if k.feed.Refill(ctx) == nil {
						_ = k.feed.Prime(ctx) // Refill may have joined an earlier fetch, whose IDs the leader has since passed
					}
				})
			}
		}
		fetches.Wait()
	}
}

func (k *localKey) wantsStock() bool { return !k.refused.Load() && k.feed.Low() }

// reportUsage tells the leader what some local keys have issued, for their rates: lending a range
// says nothing of when the IDs are used. The keys come in random order, so all get their turn.
func (is *Issuer) reportUsage() {
	var ops []op.Op
	for _, k := range is.local.all() {
		if len(ops) < maxRefills && k.unreported.Load() > 0 && is.node.View().Leader != "" {
			ops = append(ops, op.Report(k.name, k.unreported.Swap(0)))
		}
	}
	if ops != nil {
		_, _ = is.node.Do("", ops, make([]op.Result, len(ops))) // a lost report only lowers a rate for a while
	}
}

// keepStocked readies the node for the next outage, after a change or an outage has emptied its ranges.
func (is *Issuer) keepStocked(ctx context.Context) {
	tick := time.NewTicker(stockInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		is.reportUsage()
		is.reviewPlaces()
		low := slices.DeleteFunc(is.local.all(), func(k *localKey) bool { return !is.upToDate(k) || !k.wantsStock() })
		for keys := range slices.Chunk(low, maxRefills) {
			if is.node.View().Leader != "" && ctx.Err() == nil {
				restock(ctx, keys)
			}
		}
	}
}
