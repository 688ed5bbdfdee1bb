package simulation

import (
	"errors"
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/snowflake"
)

const ledgerKey, fleet = "gapless:ledger", "fleet"

// useLedger takes, skips or voids numbers of the key with a ledger.
func (w *world) useLedger(n *node) {
	key, name := []byte(ledgerKey), fmt.Sprint("request ", w.sent)
	asked := history.LedgerOp{Verb: history.TakeBlock, Arg: 1 + w.random.Int64N(3)}
	o := op.Incr(key, asked.Arg)
	switch draw := w.random.IntN(6); {
	case draw < 2:
		asked = history.LedgerOp{Verb: history.NextOnce, Text: fmt.Sprint("order ", w.random.IntN(8))}
		o = op.NextOnce(key, []byte(asked.Text))
	case draw < 3:
		asked = history.LedgerOp{Verb: history.RaiseTo, Arg: max(w.booked+w.random.Int64N(5), 1)}
		o = op.Raise(key, asked.Arg)
	case draw < 4 && w.booked > 0:
		asked = history.LedgerOp{Verb: history.VoidID, Arg: w.booked, Text: name}
		o = op.Void(key, fmt.Append(nil, w.booked), []byte(name))
	}
	w.request(n, []op.Op{o}, func(span history.Span, results []op.Result, err error) {
		asked.Span, asked.Maybe = span, err != nil
		switch {
		case errors.Is(err, pipeline.ErrNoLeader):
			return
		case err != nil:
		case results[0].Cause() == op.Voided:
			asked.Void = true
		case results[0].Err() != nil:
			w.fail("REFUSED: %+v: %w", asked, results[0].Err())
		case o.Kind == op.KindVoid:
			asked.Reply = codec.Bit(results[0].Changed())
		default:
			if asked.Reply = results[0].Value(); o.Kind != op.KindRaise {
				w.booked = asked.Reply
			}
		}
		w.ledger.Ops = append(w.ledger.Ops, asked)
	})
}

// judgeLedger compares what clients saw with the entries of a node that has caught up.
func (w *world) judgeLedger() error {
	listing, _ := w.nodes[0].store.Read(new(op.Ledger([]byte(ledgerKey), 1, op.MaxLedgerPage)), 0)
	for _, e := range op.DecodeLedger(listing.Text) {
		state, reason := e.State()
		w.ledger.Entries = append(w.ledger.Entries, history.LedgerEntry{
			Position: e.Position, First: e.First, Last: e.Last, State: state, ID: e.ID, Request: e.Request, Reason: reason,
		})
	}
	w.counts["ledger entry"] += len(w.ledger.Entries)
	return w.ledger.Judge()
}

// fleetOp creates a generator with fewer workers than there are holders.
func fleetOp() op.Op {
	settings := snowflake.Presets()["twitter"]
	settings.EpochMs++ // so that it shares no worker with the default one
	return op.GeneratorSet([]byte(fleet), settings).WithPool(op.Pool{Count: 2})
}

func (w *world) leaseWorker(n *node) {
	holder := pick(w, "a", "b", "c")
	if w.oneIn(4) {
		w.request(n, []op.Op{op.WorkerRelease([]byte(fleet), []byte(holder))}, func(history.Span, []op.Result, error) {})
		return
	}
	w.request(n, []op.Op{op.WorkerLease([]byte(fleet), []byte(holder), pick[int64](w, 20, 500))}, func(_ history.Span, results []op.Result, err error) {
		if err == nil && results[0].Err() == nil { // all workers may be taken
			window := results[0].Window()
			w.windows = append(w.windows, history.WorkerLease{Holder: holder, Worker: window.Settings.Worker, FromMs: window.FromMs, UntilMs: window.UntilMs})
			w.counts["worker lease"]++
		}
	})
}
