package workload

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/incrd/incrd/internal/testing/history"
)

const (
	// pace is a client's mean pause for each node of the cluster. It bounds a
	// record's growth, and leaves the nodes enough processor to hold elections.
	pace         = 4 * time.Millisecond
	failurePause = 20 * time.Millisecond
	maxPipeline  = 256
	hastyTimeout = 200 * time.Millisecond
)

// A worker is one client of one workload.
type worker struct {
	*Load
	client *client
	nodes  []Target
	rand   *rand.Rand
	// others has a connection to each node, for retries, and those with tokens.
	others []*client
	// process is the application that a worker of Holders runs.
	process *process
}

func (w *worker) run(ctx context.Context, kind Kind) {
	for _, node := range w.nodes {
		w.others = append(w.others, &client{Target: node, timeout: hastyTimeout})
	}
	if kind == Hasty {
		w.client.timeout = hastyTimeout
	}
	for ctx.Err() == nil {
		pause := time.Duration(w.rand.Int64N(2 * int64(pace) * int64(len(w.nodes))))
		if w.request(ctx, kind) {
			w.mu.Lock()
			w.served[service{kind, w.client.Name}]++
			w.mu.Unlock()
		} else {
			pause += failurePause
		}
		time.Sleep(pause)
	}
	w.endProcess()
	for _, c := range append(w.others, w.client) {
		c.close()
	}
}

func (w *worker) request(ctx context.Context, kind Kind) (served bool) {
	pipeline := func(most int, c ...string) *history.Take {
		return w.take(w.client, slices.Repeat([]command{c}, 1+w.rand.IntN(most))...)
	}
	switch kind {
	case Ordered:
		return w.add(kind, history.Ordered, pipeline(maxPipeline, "INCR", "ordered"))
	case Hasty:
		return w.add(Ordered, history.Ordered, w.block())
	case Gapless:
		return w.add(kind, history.Gapless, pipeline(8, "INCR", "gapless"))
	case Local:
		return w.add(kind, history.Local, pipeline(maxPipeline/2, "INCR", "local"))
	case Snowflake:
		if w.rand.IntN(2) == 0 {
			return w.add(kind, history.Ordered, pipeline(32, "SNOWFLAKE"))
		}
		return w.add(kind, history.Ordered, pipeline(2, "SNOWFLAKE", "COUNT", strconv.Itoa(1+w.rand.IntN(maxPipeline/2))))
	case Once:
		return w.once(ctx)
	case Holders:
		return w.hold(ctx)
	case Ledger:
		return w.book()
	case Pair:
		return w.pair()
	default:
		return w.mixed()
	}
}

// block takes several IDs with one INCRBY, which answers the last.
func (w *worker) block() *history.Take {
	n := 1 + w.rand.Int64N(16)
	t := w.take(w.client, command{"INCRBY", "ordered", strconv.FormatInt(n, 10)})
	if len(t.IDs) == 1 {
		last := t.IDs[0]
		t.IDs = nil
		for id := last - n + 1; id <= last; id++ {
			t.IDs = append(t.IDs, id)
		}
	}
	return t
}

// once repeats one request, through any nodes, until it has had two answers.
// Until the clients stop no reply is lost for good, so no number may be missing.
func (w *worker) once(ctx context.Context) bool {
	request := command{"SEQ.NEXT", "once", "ONCE", strconv.FormatInt(w.requests.Add(1), 10)}
	span := history.Span{Call: w.Now()}
	var first *history.Take
	for c := w.client; ctx.Err() == nil; c = w.others[w.rand.IntN(len(w.others))] {
		switch t := w.take(c, request); {
		case len(t.IDs) != 1:
			time.Sleep(failurePause)
		case first == nil:
			first, t.Call = t, span.Call
		default:
			return w.add(Once, history.Gapless, first, history.Echo{What: "ONCE " + request[3], First: first.IDs[0], Second: t.IDs[0]})
		}
	}
	if span.Return = w.Now(); first == nil {
		first = &history.Take{Span: span, Node: w.client.Name, Maybe: 1, Error: "the client stopped"}
	}
	return w.add(Once, history.Gapless, first)
}

// pair moves two gapless counters in one MULTI block, so they must stay level.
func (w *worker) pair() bool {
	t := &history.Take{Node: w.client.Name}
	t.Call = w.Now()
	replies := w.client.send(command{"MULTI"}, command{"INCR", "pair:1"}, command{"INCR", "pair:2"}, command{"EXEC"})
	t.Return = w.Now()
	if w.note(t, command{"EXEC"}, replies[3]); len(t.IDs) != 2 {
		return w.add(Pair, history.Gapless, t) && len(t.IDs) > 0
	}
	echo := history.Echo{What: "MULTI at " + t.String(), First: t.IDs[0], Second: t.IDs[1]}
	t.IDs = t.IDs[:1]
	return w.add(Pair, history.Gapless, t, echo)
}
