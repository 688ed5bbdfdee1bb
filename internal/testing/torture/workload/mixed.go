package workload

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/history"
)

const (
	// opsPerLife moves all clients on to a new key, since the cost of judging
	// one grows exponentially with its operations of unknown outcome.
	opsPerLife   = 40
	gaplessLives = "mixed:gapless:"
	orderedLives = "mixed:ordered:"
	// farMs is a time to live that no step of a clock reaches.
	farMs = 10 * 24 * 60 * 60 * 1000
)

// mixed runs one random command, MULTI block or script on the key of the moment.
func (w *worker) mixed() bool {
	n := w.mixedOps.Add(1) / opsPerLife
	life := history.Life{Key: orderedLives + strconv.FormatInt(n, 10)}
	if life.Gapless = n%3 == 0; life.Gapless {
		life.Key = gaplessLives + strconv.FormatInt(n, 10)
	}
	op := history.Op{Node: w.client.Name, Commands: w.draw()}
	var commands []command
	for _, c := range op.Commands {
		commands = append(commands, spell(life.Key, c))
	}
	scripted := w.rand.IntN(4) == 0 && !slices.ContainsFunc(op.Commands, setsRule)
	switch {
	case scripted:
		commands = []command{asScript(life.Key, commands)}
	case len(commands) > 1:
		commands = slices.Concat([]command{{"MULTI"}}, commands, []command{{"EXEC"}})
	}
	op.Call, op.EarliestMs = w.Now(), time.Now().UnixMilli()
	last := w.client.send(commands...)[len(commands)-1]
	op.Return, op.LatestMs = w.Now(), time.Now().UnixMilli()
	skewMs := w.skewMs.Load()
	op.EarliestMs, op.LatestMs = op.EarliestMs-skewMs, op.LatestMs+skewMs

	err := readReplies(op.Commands, last, scripted || len(op.Commands) > 1)
	if op.Maybe = err != nil; op.Maybe {
		switch f := fateOf(err); {
		case f == unexpected:
			w.surprise(op.Node, slices.Concat(commands...), err)
		case f == unsent, !slices.ContainsFunc(op.Commands, writes), f == loading && slices.ContainsFunc(op.Commands, logged):
			return false // it certainly changed nothing
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.record.Lives[life.Key] == nil {
		w.record.Lives[life.Key] = &life
	}
	w.record.Lives[life.Key].Ops = append(w.record.Lives[life.Key].Ops, op)
	return !op.Maybe
}

// script runs the commands that its arguments spell, two for each, and returns all their replies.
const script = `local replies = {}
for i = 1, #ARGV, 2 do
	local words = {ARGV[i], KEYS[1], ARGV[i + 1] ~= '' and ARGV[i + 1] or nil}
	replies[#replies + 1] = redis.pcall(unpack(words))
end
return replies`

func asScript(key string, commands []command) command {
	eval := command{"EVAL", script, "1", key}
	for _, c := range commands {
		eval = append(eval, c[0], strings.Join(c[2:], ""))
	}
	return eval
}

func setsRule(c history.Command) bool {
	return c.Verb == history.SetMode || c.Verb == history.SetRewind
}

func writes(c history.Command) bool { return c.Verb != history.Get && c.Verb != history.ExpireTime }

// logged reports whether a command does more than skip numbers when it is repeated.
func logged(c history.Command) bool { return writes(c) && c.Verb != history.IncrBy }

func (w *worker) draw() []history.Command {
	switch w.rand.IntN(20) {
	case 0:
		return []history.Command{{Verb: history.SetMode, Arg: w.rand.Int64N(3) / 2}}
	case 1:
		return []history.Command{{Verb: history.SetRewind, Arg: w.rand.Int64N(2)}}
	case 2, 3:
		return []history.Command{w.drawOne(), w.drawOne()}
	case 4:
		return []history.Command{w.drawOne(), w.drawOne(), w.drawOne()}
	default:
		return []history.Command{w.drawOne()}
	}
}

func (w *worker) drawOne() history.Command {
	switch n := w.rand.IntN(20); {
	case n < 8:
		return history.Command{Verb: history.IncrBy, Arg: 1 + w.rand.Int64N(3)}
	case n < 12:
		return history.Command{Verb: history.Get}
	case n < 14:
		return history.Command{Verb: history.Set, Arg: w.rand.Int64N(60)}
	case n == 14:
		return history.Command{Verb: history.Del}
	case n == 15:
		return history.Command{Verb: history.ExpireAt, Arg: time.Now().UnixMilli() + w.rand.Int64N(60)}
	case n == 16:
		return history.Command{Verb: history.ExpireAt, Arg: time.Now().UnixMilli() + farMs}
	case n == 17:
		return history.Command{Verb: history.Persist}
	default:
		return history.Command{Verb: history.ExpireTime}
	}
}

func spell(key string, c history.Command) command {
	switch c.Verb {
	case history.SetMode:
		return command{"SEQ.RULE", "SET", key, "MODE", []string{"ordered", "gapless"}[c.Arg]}
	case history.SetRewind:
		return command{"SEQ.RULE", "SET", key, "REWIND", []string{"refuse", "allow"}[c.Arg]}
	case history.IncrBy, history.Set, history.ExpireAt:
		return command{string(c.Verb), key, strconv.FormatInt(c.Arg, 10)}
	default:
		return command{string(c.Verb), key}
	}
}

// readReplies fills in the replies of a command, or of a block or a script from its array.
func readReplies(commands []history.Command, r reply, array bool) (err error) {
	if !array {
		commands[0].Reply, err = r.mixed()
		return err
	} else if r.err != nil {
		return r.err
	}
	values, _ := r.value.([]any)
	if len(values) != len(commands) {
		return redis.Error(fmt.Sprintf("%v is not a reply to each command", r.value))
	}
	for i, value := range values {
		inner := reply{value: value}
		inner.err, _ = value.(error)
		if commands[i].Reply, err = inner.mixed(); err != nil {
			return redis.Error("inside an array: " + err.Error())
		}
	}
	return nil
}

func (r reply) mixed() (int64, error) {
	switch {
	case errors.As(r.err, new(redis.Error)) && strings.HasPrefix(r.err.Error(), "REFUSED refusing to "):
		return history.ReplyRefused, nil
	case r.err != nil:
		return 0, r.err
	case r.value == nil:
		return history.ReplyNull, nil
	}
	if status, _ := r.value.(string); status == "OK" {
		return history.ReplyOK, nil
	}
	n, err := redis.Int64(r.value, nil)
	if err != nil {
		return 0, redis.Error(err.Error())
	}
	return n, nil
}
