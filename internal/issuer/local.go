package issuer

import (
	"context"
	"errors"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
)

// servesLocally returns the ranges that can serve the operation at an index, or nil.
func (is *Issuer) servesLocally(token fsm.TokenHash, ops []fsm.Op, i int) *localKey {
	op := &ops[i]
	if op.Kind != fsm.OpIncr && op.Kind != fsm.OpNext || op.IDs() == 0 || op.Has(fsm.Once|fsm.Joined) ||
		pipeline.BlockEnd(ops, i) != i+1 || token != "" && !is.node.Store().Reach(token).Permits(op) {
		return nil
	}
	k := is.findLocal(op.Key)
	if k == nil || op.Database == 0 && !op.Has(fsm.Undisguised) || is.node.Store().State().Format < fsm.Format3 {
		return k
	}
	// The leader refuses what it must, or gives the key to the operation's database.
	if info := k.info.Load(); info == nil || op.Database != 0 && info.Database != op.Database || info.Rule.Hides(op) {
		return nil
	}
	return k
}

// DoWithoutLeader is Do for the rest of a pipeline that has met no leader. Only the node's own ranges serve it.
func (is *Issuer) DoWithoutLeader(token fsm.TokenHash, ops []fsm.Op, results []fsm.Result) {
	ended, end := context.WithCancel(context.Background())
	end()
	is.doWithLocal(ended, ended, token, ops, results)
	is.stats.countIssued(ops, results)
}

// doWithLocal serves what it can from the node's own ranges, and routes the
// stretches in between. After one failure, or once waiting has ended, the rest of the
// pipeline is not sent. clientCtx cancels only flushes and rule changes.
func (is *Issuer) doWithLocal(waiting, clientCtx context.Context, token fsm.TokenHash, ops []fsm.Op, results []fsm.Result) {
	ctx, giveUp := context.WithCancel(waiting)
	defer giveUp()
	start := 0
	routeUpTo := func(end int) {
		if ctx.Err() != nil {
			is.fail(ops[start:end], results[start:end], false)
		} else if !is.route(clientCtx, token, ops[start:end], results[start:end]) {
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
		switch err := k.take(ctx, &ops[i], &results[i]); {
		case err == nil:
			start++
		case errors.Is(err, ErrLoading):
			giveUp()
		default: // the leader serves it, or says why not
		}
	}
	routeUpTo(len(ops))
}

func (k *localKey) take(ctx context.Context, op *fsm.Op, res *fsm.Result) error {
	last, step, err := k.feed.Take(ctx, op.IDs())
	if err != nil {
		return err
	}
	k.unreported.Add(op.IDs())
	var issue fsm.Issue
	if op.Kind == fsm.OpNext {
		issue = k.info.Load().Rule.Issue(op.Key, last)
	}
	issue.Last, issue.Step, issue.Local = last, step, true
	*res = issue.Result()
	return nil
}

// isLocalID reports whether the leader has answered with an ID of a local key. The
// answer to a repeated ONCE does not say, so this node's rules have to do.
func (is *Issuer) isLocalID(op *fsm.Op, res *fsm.Result) bool {
	return res.Code == fsm.OKLocal || op.Has(fsm.Once) && res.Code == fsm.OK && is.node.Store().Rule(op.Key).Mode == fsm.Local
}
