package issuer

import (
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode"
)

// servePrefix answers a call's operations from the cache until one needs the
// log, and returns how many it answered.
func (l *leader) servePrefix(call *raftnode.Call) int {
	start := 0
	for start < len(call.Ops) {
		end := blockEnd(call.Ops, start)
		if !l.serveBlock(call, start, end, nil) {
			break
		}
		start = end
	}
	return start
}

// serveBlock answers a whole block without the log, or changes nothing. Within
// a round it may read the store too.
func (l *leader) serveBlock(call *raftnode.Call, start, end int, r *round) bool {
	if call.Token != "" && !l.permitted(call.Token, call.Ops[start:end]) {
		reject(call.Results[start:end], ErrDenied)
		return true
	}
	if end == start+1 {
		return l.serve(call, start, r)
	}
	hold := call.Hold
	defer func() { clear(l.undo); l.undo = l.undo[:0] }()
	for i := start; i < end; i++ {
		l.remember(&call.Ops[i])
		if !l.serve(call, i, r) {
			for _, undo := range slices.Backward(l.undo) {
				undo()
			}
			call.Hold = hold
			return false
		}
	}
	return true
}

// remember notes how to take back what an operation is about to do to the cache.
func (l *leader) remember(op *fsm.Op) {
	if op.Kind == fsm.OpSnowflake {
		if g := l.named[string(op.Key)]; g != nil {
			position, pace := g.position, g.pace
			l.undo = append(l.undo, func() { g.position, g.pace = position, pace })
		}
	} else if c := l.counters[string(op.Key)]; c != nil && !op.Kind.Reads() {
		lease := c.rangeLease
		l.undo = append(l.undo, func() { c.rangeLease = lease })
	}
}

func (l *leader) permitted(token fsm.TokenHash, ops []fsm.Op) bool {
	patterns := l.store.Patterns(token)
	for i := range ops {
		if !fsm.Permits(patterns, &ops[i]) {
			return false
		}
	}
	return true
}

func (l *leader) serve(call *raftnode.Call, i int, r *round) bool {
	op, res := &call.Ops[i], &call.Results[i]
	if op.Kind == fsm.OpSnowflake {
		return l.serveSnowflake(call, op, res)
	}
	if op.Kind.OnCounter() {
		if c := l.counters[string(op.Key)]; c != nil && c.holder != 0 {
			if c.deadlineMs != 0 && c.deadlineMs <= l.now.UnixMs {
				return false
			}
			if op.Kind != fsm.OpInfo {
				return l.serveCounter(c, op, res)
			}
		}
	}
	return r != nil && r.read(op, res)
}

// serveCounter answers an operation from a key's range lease.
func (l *leader) serveCounter(c *counter, op *fsm.Op, res *fsm.Result) bool {
	switch {
	case op.Kind == fsm.OpIncr && op.N > 0:
		return l.take(c, op.N, res)
	case op.Kind == fsm.OpNext && !op.Has(fsm.Once):
		if !l.take(c, 1, res) {
			return false
		}
		res.Text = c.rule.Render(res.N)
	case op.Kind == fsm.OpGet:
		*res = fsm.Result{Code: fsm.OK, N: c.value, M: c.deadlineMs, K: l.now.UnixMs}
	case op.Kind == fsm.OpExpire && c.deadlineMs != 0:
		// Moving a deadline within the time that the store has leased needs no commit.
		deadlineMs, applies := op.NewDeadline(l.now.UnixMs, c.deadlineMs)
		if applies && (deadlineMs < c.deadlineMs || deadlineMs > c.storedDeadlineMs) {
			return false
		}
		if *res = (fsm.Result{Code: fsm.OK}); applies {
			c.deadlineMs, res.N = deadlineMs, 1
		}
	default:
		return false
	}
	return true
}

func (l *leader) take(c *counter, n int64, res *fsm.Result) bool {
	last, ok := c.cache.Take(n)
	if !ok {
		return false
	}
	c.value = last
	c.untallied += float64(n)
	if !c.refilling && c.cache.Low() {
		l.refill(c)
	}
	*res = fsm.Result{Code: fsm.OK, N: last, M: c.cache.Step()}
	return true
}
