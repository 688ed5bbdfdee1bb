package simulation

import (
	"errors"
	"fmt"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/history"
)

// scripts stands for the Lua sandbox. A script increments the keys that it lists, and
// replies with their values. The planner's trials, effects and limits are the real ones.
type scripts struct{}

// These words in a script's list are not keys.
const (
	// failing makes the script end with an error.
	failing = "!fail"
	// costly makes the script use up a round's time for scripts.
	costly = "!costly"
)

func scriptOp(words ...string) op.Op { return op.Script(nil, []byte(strings.Join(words, " "))) }

func (scripts) Run(o *op.Op, run pipeline.ScriptRun) (end pipeline.ScriptEnd) {
	for word := range strings.FieldsSeq(string(o.Arg)) {
		switch word {
		case failing:
			end.Reply = "-ERR as it was told"
		case costly:
			end.Cost.Steps = 1 << 20
		default:
			results := make([]op.Result, 1)
			if !run.Commands.Do([]op.Op{op.Incr([]byte(word), 1)}, results) {
				return pipeline.ScriptEnd{Void: true}
			}
			end.Reply += fmt.Sprint(results[0].Value(), " ")
		}
	}
	return end
}

// noLock is the planner's lock, which one goroutine does not need.
type noLock struct{}

func (noLock) Lock()   {}
func (noLock) Unlock() {}

// runScripts sends a pipeline of scripts that each take two IDs of one stream. One that fails must leave no gap.
func (w *world) runScripts(n *node) {
	s := pick(w, w.gapless, pick(w, w.ordered...))
	ops := make([]op.Op, 1+w.random.IntN(2))
	for i := range ops {
		ending := pick(w, "", "", costly)
		if s == w.gapless && w.oneIn(3) {
			ending = failing
		}
		ops[i] = scriptOp(s.Name, s.Name, ending)
	}
	w.request(n, ops, func(span history.Span, results []op.Result, err error) {
		take := &history.Take{Span: span, Node: n.name}
		s.Takes = append(s.Takes, take)
		if errors.Is(err, pipeline.ErrUnknown) {
			take.Maybe = 2 * len(ops)
		}
		for i := range results {
			var first, second int64
			if err := results[i].Err(); err != nil {
				w.fail("SCRIPT FAILED: %v: %w", take, err)
			} else if _, err := fmt.Sscan(results[i].ScriptReply().Reply, &first, &second); err != nil {
				w.counts["undone script"]++
			} else {
				take.IDs = append(take.IDs, first, second)
				w.echoes = append(w.echoes, history.Echo{What: "a script", First: first + 1, Second: second})
			}
		}
	})
}
