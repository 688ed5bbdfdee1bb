package simulation

import (
	"errors"
	"fmt"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/history"
)

// maxRequestsPerNode keeps a node that does not answer from taking all of a schedule's requests.
const maxRequestsPerNode = 4

// A workload is the clients, and all that they saw.
type workload struct {
	sent, waiting int

	// Each of ordered has range leases of another size.
	ordered             []*history.Stream
	gapless, snowflakes *history.Stream
	// once has one take for each request ID, under that ID's name.
	once    *history.Stream
	echoes  []history.Echo
	serials map[string]bool
	lives   []*history.Life
	reigns  []history.Reign
	// drawn counts the operations on lives.
	drawn int

	// bulk has the keys of the long changes, which show in their IDs' labels.
	bulk         []*history.Stream
	relabellings []*relabelling
	labelled     []labelledID
	ledger       history.Ledger
	// booked is an ID that the ledger has issued, or 0.
	booked  int64
	windows []history.WorkerLease
}

func newWorkload() workload {
	var bulk []*history.Stream
	for i := range bulkKeys {
		bulk = append(bulk, &history.Stream{Name: fmt.Sprint("bulk:", i), Promise: history.Ordered})
	}
	return workload{
		bulk:    bulk,
		serials: map[string]bool{},
		ordered: []*history.Stream{
			{Name: "adaptive", Promise: history.Ordered}, {Name: "small", Promise: history.Ordered}, {Name: "large", Promise: history.Ordered},
		},
		gapless:    &history.Stream{Name: "gapless:invoice", Promise: history.Gapless},
		snowflakes: &history.Stream{Name: op.DefaultGenerator, Promise: history.Ordered},
		once:       &history.Stream{Name: "gapless:once", Promise: history.Local},
	}
}

func (w *world) idle() bool { return w.waiting == 0 }

// request sends a pipeline to a node, and reports when it was sent and answered.
func (w *world) request(n *node, ops []op.Op, done func(history.Span, []op.Result, error)) {
	began := w.now
	w.sent++
	w.waiting++
	w.note("request", "%s: %v", n.name, shownOps(ops))
	n.route(ops, func(results []op.Result, err error) {
		w.waiting--
		switch {
		case err == nil:
			w.note("reply", "%s: %v: %v", n.name, shownOps(ops), results)
		case errors.Is(err, pipeline.ErrUnknown):
			w.note("unknown", "%s: %v", n.name, shownOps(ops))
		default:
			w.note("no leader", "%s: %v", n.name, shownOps(ops))
		}
		done(history.Span{Call: began, Return: w.now}, results, err)
	})
}

func ruleOp(pattern, option, value string) op.Op {
	var patch rule.Patch
	if err := patch.Set(option, value); err != nil {
		panic(err)
	}
	return patch.Op([]byte(pattern))
}

func (w *world) setUpKeys() {
	rules := []op.Op{
		ruleOp("small", "STEP", "4"), ruleOp("large", "STEP", "1000"), ruleOp("gapless:*", "MODE", "gapless"), ruleOp("life:*", "STEP", "8"),
		ruleOp(serialKey, "FORMAT", serialFormat), ruleOp(ledgerKey, "LEDGER", "yes"), fleetOp(),
	}
	w.request(w.nodes[0], append(rules, w.setUpBulk()...), func(_ history.Span, results []op.Result, err error) {
		if err != nil {
			w.setUpKeys()
		}
		for i := range results {
			if err := results[i].Err(); err != nil {
				w.fail("REFUSED: the set-up: %w", err)
			}
		}
	})
}

// scheduleRequests sends them whether or not earlier ones were answered, as many clients would.
func (w *world) scheduleRequests() {
	w.after(w.interval(w.weather.requestGap), func() {
		if w.weather.mended {
			return
		}
		if n := pick(w, w.nodes...); n.process != nil && len(n.requests) < maxRequestsPerNode {
			timed := pick(w, w.live, w.live, w.live, w.live, w.takeSerial)
			if w.weather.leaps {
				timed = w.takeSerial
			}
			rare := pick(w, w.takeBulk, w.takeBulk, w.takeBulk, w.changeMany, w.runScripts, w.runScripts, w.useLedger, w.useLedger, w.leaseWorker)
			pick(w, w.takeOrdered, w.takeOrdered, w.takeOrdered, w.takeGapless, w.takeSnowflakes, w.takeOnce, w.takePair, timed, timed, rare, rare, rare)(n)
		}
		w.scheduleRequests()
	})
}

// sendLastRequests asks each node for one of everything. They show what the faults
// left behind, and each must be answered.
func (w *world) sendLastRequests() {
	for _, n := range w.nodes {
		for _, s := range append(w.ordered, w.gapless) {
			w.take(n, s, op.Incr([]byte(s.Name), 1))
		}
		w.takeSnowflakes(n)
	}
}

func (w *world) takeOrdered(n *node) {
	s := pick(w, w.ordered...)
	key := []byte(s.Name)
	ops := []op.Op{op.Incr(key, pick[int64](w, 1, 1, 1, 3))}
	for w.oneIn(4) {
		// Those that issue nothing make the leader give its range back.
		o := pick(w, ops[0], ops[0], op.Range(key, 5, 5), op.Raise(key, 0), op.Op{Kind: op.KindWatch, Key: key}, ruleOp("la*", "STEP", "9"))
		if w.oneIn(3) {
			o = o.With(op.Joined)
		}
		ops = append(ops, o)
	}
	w.take(n, s, ops...)
}

func (w *world) takeGapless(n *node) { w.take(n, w.gapless, op.Incr([]byte(w.gapless.Name), 1)) }

func (w *world) takeSnowflakes(n *node) {
	w.take(n, w.snowflakes, op.Snowflake([]byte(w.snowflakes.Name), pick[int64](w, 1, 3)))
}

// take sends a pipeline whose IDs all belong to one stream.
func (w *world) take(n *node, s *history.Stream, ops ...op.Op) {
	mustServe := w.weather.mended || w.weather.calm
	w.request(n, ops, func(span history.Span, results []op.Result, err error) {
		take := &history.Take{Span: span, Node: n.name}
		s.Takes = append(s.Takes, take)
		for i := range ops {
			switch o := &ops[i]; {
			case err != nil && mustServe:
				w.fail("NO SERVICE: %v: %w", take, err)
			case errors.Is(err, pipeline.ErrUnknown):
				take.Maybe += int(o.IDs())
			case err != nil:
			case results[i].Err() != nil:
				w.fail("REFUSED: %v: %w", take, results[i].Err())
			default:
				if o.Kind == op.KindNext {
					w.labelled = append(w.labelled, labelledID{span, results[i].Issue().Text})
				}
				for back := o.IDs() - 1; back >= 0; back-- {
					take.IDs = append(take.IDs, lastID(o, &results[i])-back)
				}
			}
		}
	})
}

func lastID(o *op.Op, res *op.Result) int64 {
	switch o.Kind {
	case op.KindRange:
		return res.Loan().Last
	case op.KindSnowflake:
		return res.Flakes().Last
	default:
		return res.Issue().Last
	}
}

// takeOnce uses few request IDs, so that most are repeated.
func (w *world) takeOnce(n *node) {
	id := fmt.Sprint("request ", w.random.IntN(8))
	w.request(n, []op.Op{op.NextOnce([]byte(w.once.Name), []byte(id))}, func(span history.Span, results []op.Result, err error) {
		if err != nil {
			return
		}
		got := results[0].Issue().Last
		for _, first := range w.once.Takes {
			if first.Node == id {
				w.echoes = append(w.echoes, history.Echo{What: id, First: first.IDs[0], Second: got})
				return
			}
		}
		w.once.Takes = append(w.once.Takes, &history.Take{Span: span, Node: id, IDs: []int64{got}})
	})
}

// takePair moves two counters in one block, and nothing else moves them.
func (w *world) takePair(n *node) {
	ops := []op.Op{op.Incr([]byte("gapless:left"), 1), op.Incr([]byte("gapless:right"), 1).With(op.Joined)}
	w.request(n, ops, func(_ history.Span, results []op.Result, err error) {
		if err == nil {
			w.echoes = append(w.echoes, history.Echo{What: "a block", First: results[0].Issue().Last, Second: results[1].Issue().Last})
		}
	})
}

const forever = time.Duration(1<<63 - 1)

// beginReign notes that a tenure serves, unless it is already deposed.
func (w *world) beginReign(t *leadership) {
	for _, n := range w.nodes {
		if n.term > t.core.Term {
			return
		}
	}
	w.reigns = append(w.reigns, history.Reign{From: w.now, To: forever, Leader: t.name})
	t.reign = len(w.reigns)
}

func (w *world) endReign(t *leadership) {
	if t != nil && t.reign > 0 {
		reign := &w.reigns[t.reign-1]
		reign.To = min(reign.To, w.now)
	}
}
