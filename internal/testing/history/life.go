package history

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// retryTime is the least that a follower waits between giving up on a link and
// giving up on the next. A quicker request ran at most twice under one leader.
const retryTime = 150 * time.Millisecond

// A Window bounds the cluster's clock, in Unix milliseconds.
type Window struct{ EarliestMs, LatestMs int64 }

// An Op is one command, or a MULTI block of several.
type Op struct {
	Span
	Window
	Node     string
	Commands []Command
	// Maybe means that it has no replies, and may take effect at any later time, or never.
	Maybe bool `json:",omitempty"`
}

// A Life is every Op on one key of the mixed workload.
type Life struct {
	Key string
	// Gapless is the key's mode before any Op.
	Gapless bool
	// MayBeOld means that the life began before format 3, which protects a key from then on.
	MayBeOld bool
	Ops      []Op
}

// A Reign is a time in which one node certainly led in one term.
type Reign struct {
	From, To time.Duration
	Leader   string
}

// A step is an Op as the model takes it.
type step struct {
	Op
	// shaky means that a leader may have been lost since the key was first used.
	shaky bool
	// ghost is a first attempt that the cache may have served before the Op was forwarded again.
	ghost bool
}

// Judge checks that the life is linearizable, and returns how many of its
// operations were held to exact values because no leader was lost.
func (l *Life) Judge(reigns []Reign, timeout time.Duration) (exact int, err error) {
	born, bornMs := time.Duration(math.MaxInt64), int64(math.MaxInt64)
	for _, op := range l.Ops {
		born, bornMs = min(born, op.Call), min(bornMs, op.EarliestMs)
	}
	var calm Reign
	if i := slices.IndexFunc(reigns, func(r Reign) bool { return r.From <= born && born < r.To }); i >= 0 {
		calm = reigns[i]
	}
	for _, op := range l.Ops {
		if op.Node != calm.Leader && (op.Maybe || op.Return-op.Call >= retryTime) {
			calm.To = min(calm.To, op.Call)
		}
	}
	var ops []porcupine.Operation
	for _, op := range l.Ops {
		if op.Maybe {
			op.Return, op.LatestMs = math.MaxInt64, math.MaxInt64
		}
		s := step{Op: op, shaky: op.Return >= calm.To}
		ops = append(ops, porcupine.Operation{Input: s, Call: int64(op.Call), Return: int64(op.Return)})
		if !s.shaky {
			exact++
		}
		if s.ghost = op.Call < calm.To && op.Node != calm.Leader && op.cacheable(); s.ghost {
			s.shaky = false
			ops = append(ops, porcupine.Operation{Input: s, Call: int64(op.Call), Return: int64(op.Return)})
		}
	}
	switch porcupine.CheckOperationsTimeout(l.model(bornMs), ops, timeout) {
	case porcupine.Ok:
		return exact, nil
	case porcupine.Illegal:
		return 0, fmt.Errorf("%s: its %d operations are not linearizable", l.Key, len(l.Ops))
	default:
		return 0, fmt.Errorf("%s: its %d operations could not be judged within %v", l.Key, len(l.Ops), timeout)
	}
}

// cacheable reports whether an Op can change a key without the log, which would remember it.
func (op *Op) cacheable() (changes bool) {
	for _, c := range op.Commands {
		switch c.Verb {
		case IncrBy, ExpireAt:
			changes = true
		case Get, ExpireTime:
		default:
			return false
		}
	}
	return changes
}

func (l *Life) model(bornMs int64) porcupine.Model {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{key{gapless: l.Gapless, mayBeOld: l.MayBeOld}} },
		Step: func(state, input, _ any) (next []any) {
			for _, k := range input.(step).from(state.(key), bornMs) {
				next = append(next, k)
			}
			return next
		},
	}
	return model.ToModel()
}

// from returns what a key may be after the step.
func (s step) from(start key, bornMs int64) []key {
	if s.ghost && !start.cached() {
		return []key{start}
	}
	if s.shaky {
		start = start.crash()
	}
	seen := !s.Maybe && !s.ghost
	keys := []key{start}
	for _, c := range s.Commands {
		var next []key
		for _, before := range keys {
			for _, k := range before.age(s.Window) {
				for _, o := range k.outcomes(c, s.Window, seen, bornMs) {
					if !seen || o.reply == c.Reply {
						next = append(next, o.key)
					}
				}
			}
		}
		keys = next
	}
	if s.ghost {
		keys = append(keys, start)
	}
	return keys
}
