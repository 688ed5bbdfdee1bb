package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/history"
)

const (
	// The keys that match bulkPattern are more than storeLimits lets one entry check.
	bulkPattern, bulkKeys = "bulk:*", 4
	// Each change gives those keys a FORMAT with a new label before this.
	bulkFormat = "-{n}"
)

// storeLimits make a handful of keys need surveys, refits and several sweeps.
var storeLimits = fsm.Limits{PieceRows: 3, EntryRows: 6, SweepRows: 2}

// A relabelling is one long change, whose label shows in every ID that is issued under it.
type relabelling struct {
	// Return is forever until the change is acknowledged.
	history.Span
	neverRan bool
}

// A labelledID is one that a client has seen.
type labelledID struct {
	history.Span
	id string
}

// label has no digits, which would change the FORMAT's fields.
func label(change int) string { return strings.Repeat("x", change+1) }

// setUpBulk creates keys that issue, and idle ones, which a change must refit.
func (w *world) setUpBulk() []op.Op {
	w.relabellings = []*relabelling{{}}
	ops := []op.Op{ruleOp(bulkPattern, "FORMAT", label(0)+bulkFormat)}
	for _, s := range w.bulk {
		ops = append(ops, op.Raise([]byte(s.Name), 0), op.Raise([]byte(s.Name+":idle"), 0))
	}
	return ops
}

func (w *world) takeBulk(n *node) {
	s := pick(w, w.bulk...)
	w.take(n, s, op.Op{Kind: op.KindNext, Key: []byte(s.Name)})
}

// changeMany sends a long change: a new FORMAT, or a flush that some key must refuse.
func (w *world) changeMany(n *node) {
	if w.oneIn(4) {
		w.request(n, []op.Op{{Kind: op.KindFlush}}, func(_ history.Span, results []op.Result, err error) {
			if err == nil && results[0].Err() == nil {
				w.fail("FLUSHED: keys that may not be rewound")
			}
		})
		return
	}
	change := &relabelling{Span: history.Span{Call: w.now, Return: forever}}
	w.relabellings = append(w.relabellings, change)
	w.request(n, []op.Op{ruleOp(bulkPattern, "FORMAT", label(len(w.relabellings)-1)+bulkFormat)}, func(span history.Span, results []op.Result, err error) {
		switch {
		case err != nil:
			change.neverRan = errors.Is(err, pipeline.ErrNoLeader)
		case results[0].Err() != nil:
			w.fail("REFUSED: a long change: %w", results[0].Err())
		default:
			change.Span = span
			w.counts["long change"]++
		}
	})
}

// judgeLabels requires each ID to show a change that can have been the latest while it was asked for.
func (w *world) judgeLabels() error {
	for _, seen := range w.labelled {
		own := w.relabellings[strings.Count(seen.id, "x")-1]
		replaced := slices.ContainsFunc(w.relabellings, func(later *relabelling) bool { return own.Return < later.Call && later.Return < seen.Call })
		if own.neverRan || replaced {
			return fmt.Errorf("%s, asked for at %v, shows the change %+v", seen.id, seen.Call, own)
		}
	}
	return nil
}
