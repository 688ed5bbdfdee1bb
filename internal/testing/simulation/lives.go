package simulation

import (
	"errors"
	"fmt"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/history"
)

// opsPerLife moves the clients on to a new key, since the cost of judging one
// grows exponentially with its operations of unknown outcome.
const opsPerLife = 12

// live runs a random command or block on the key of the moment.
func (w *world) live(n *node) {
	if w.drawn%opsPerLife == 0 {
		w.lives = append(w.lives, &history.Life{Key: fmt.Sprint("life:", len(w.lives)), MayBeOld: n.store.State().Format < dataformat.V3})
	}
	w.drawn++
	life := w.lives[len(w.lives)-1]
	commands := w.drawCommands()
	ops := make([]op.Op, len(commands))
	for i, c := range commands {
		ops[i] = spell([]byte(life.Key), c)
		if i > 0 {
			ops[i] = ops[i].With(op.Joined)
		}
	}
	w.request(n, ops, func(span history.Span, results []op.Result, err error) {
		if errors.Is(err, pipeline.ErrNoLeader) {
			return
		}
		for i := range results {
			commands[i].Reply = w.readReply(commands[i].Verb, &results[i])
		}
		window := history.Window{EarliestMs: unixMs(span.Call - w.weather.skew), LatestMs: unixMs(span.Return + w.weather.skew)}
		life.Ops = append(life.Ops, history.Op{Span: span, Window: window, Node: n.name, Commands: commands, Maybe: err != nil})
	})
}

func (w *world) drawCommands() []history.Command {
	if w.oneIn(15) {
		return []history.Command{{Verb: pick(w, history.SetMode, history.SetRewind), Arg: w.random.Int64N(2)}}
	}
	commands := make([]history.Command, pick(w, 1, 1, 1, 2, 3))
	for i := range commands {
		c := &commands[i]
		c.Verb = pick(w, history.IncrBy, history.IncrBy, history.IncrBy, history.IncrBy, history.Get, history.Get,
			history.Set, history.Del, history.ExpireAt, history.ExpireAt, history.Persist, history.ExpireTime)
		switch c.Verb {
		case history.IncrBy:
			c.Arg = 1 + w.random.Int64N(3)
		case history.Set:
			c.Arg = w.random.Int64N(20)
		case history.ExpireAt:
			c.Arg = unixMs(w.now + w.upTo(pick(w, 20*w.weather.requestGap, time.Hour)))
		default:
		}
	}
	return commands
}

func spell(key []byte, c history.Command) op.Op {
	switch c.Verb {
	case history.IncrBy:
		return op.Incr(key, c.Arg)
	case history.Set:
		return op.Set(key, c.Arg)
	case history.Del:
		return op.Op{Kind: op.KindDel, Key: key}
	case history.ExpireAt:
		return op.Op{Kind: op.KindExpire, Key: key}.WithDeadline(c.Arg)
	case history.Persist:
		return op.Op{Kind: op.KindPersist, Key: key}
	case history.SetMode:
		return ruleOp(string(key), "MODE", []string{"ordered", "gapless"}[c.Arg])
	case history.SetRewind:
		return ruleOp(string(key), "REWIND", []string{"refuse", "allow"}[c.Arg])
	default:
		return op.Op{Kind: op.KindGet, Key: key}
	}
}

// readReply gives what a Redis client would get.
func (w *world) readReply(verb history.Verb, res *op.Result) int64 {
	if err := res.Err(); err != nil {
		if res.Cause() != op.WouldRewind && res.Cause() != op.Protected {
			w.fail("REFUSED: %s: %w", verb, err)
		}
		return history.ReplyRefused
	}
	missing := res.Code == op.Missing
	switch verb {
	case history.IncrBy:
		return res.Value()
	case history.Get:
		if missing {
			return history.ReplyNull
		}
		return res.Reading().Value
	case history.ExpireTime:
		if missing {
			return -2
		} else if deadlineMs := res.Reading().DeadlineMs; deadlineMs != 0 {
			return deadlineMs
		}
		return -1
	case history.Del, history.ExpireAt, history.Persist:
		if res.Changed() {
			return 1
		}
		return 0
	default:
		return history.ReplyOK
	}
}
