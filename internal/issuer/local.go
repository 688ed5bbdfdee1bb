package issuer

import (
	"context"
	"errors"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

// servesLocally returns the ranges that can serve the operation at an index, or nil.
func (is *Issuer) servesLocally(token op.TokenHash, ops []op.Op, i int) *localKey {
	o := &ops[i]
	if !o.FitsRange() || o.Has(op.Joined) || op.BlockEnd(ops, i) != i+1 || token != "" && !is.mayTakeLocally(token, o) {
		return nil
	}
	k := is.findLocal(o.Key)
	if k == nil {
		return nil
	}
	// Only the leader can refuse the operation, or give the key to the operation's database.
	info := k.info.Load()
	if info == nil || o.Database != 0 && info.Database != o.Database || info.Rule.Hides(o) {
		// Before a key's first range has come, its rule is not known. Without a site, no rule hides from a plain command.
		state := is.node.Store().State()
		if plain := o.Database == 0 && !o.Has(op.Undisguised) && state.Site == site.None; !plain && state.Format >= dataformat.V3 {
			return nil
		}
	}
	return k
}

// DoWithoutLeader is Do for the rest of a pipeline whose start has found no leader. Only the node's own ranges serve the rest.
func (is *Issuer) DoWithoutLeader(token op.TokenHash, ops []op.Op, results []op.Result) {
	ended, end := context.WithCancel(context.Background())
	end()
	is.doWithLocal(ended, ended, token, ops, results)
	is.count(token, ops, results)
}

// doWithLocal serves operations from the node's own ranges where it can, and sends the
// operations in between to the leader. After one failure, or once the context waiting has
// ended, nothing more is sent. clientCtx cancels only flushes and rule changes.
func (is *Issuer) doWithLocal(waiting, clientCtx context.Context, token op.TokenHash, ops []op.Op, results []op.Result) {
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
		default: // the leader serves the operation, or says why not
		}
	}
	routeUpTo(len(ops))
}

func (k *localKey) take(ctx context.Context, o *op.Op, res *op.Result) error {
	k.noteUse()
	last, step, err := k.feed.Take(ctx, o.IDs())
	if err != nil {
		return err
	}
	k.unreported.Add(o.IDs())
	var issue op.Issue
	if o.Kind.Formats() {
		issue = k.info.Load().Rule.IssueFor(o, last)
	}
	issue.Last, issue.Step, issue.Local = last, step, true
	*res = issue.Result()
	return nil
}

// isLocalID reports whether the leader has answered with an ID of a local key. The answer
// to a repeated ONCE does not give the key's mode, so this node's own copy of the rule decides.
func (is *Issuer) isLocalID(o *op.Op, res *op.Result) bool {
	return res.Code == op.OKLocal || o.Has(op.Once) && res.Code == op.OK && is.node.Store().Rule(o.Key).Mode == rule.Local
}
