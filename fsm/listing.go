package fsm

import (
	"context"

	"github.com/incrd/incrd/fsm/op"
)

const (
	// maxListBytes bounds the keys of one reply.
	maxListBytes = 16 << 20
	// A page of SCAN looks at up to maxScanCount keys, and ends early once matching may have taken maxGlobSteps.
	maxScanCount = 100_000
	maxGlobSteps = 1 << 27
	// cancelRows is how many rows KEYS reads between checks for cancellation.
	cancelRows = 256
)

var cancelledListing = refusal(op.Invalid, "the listing was cancelled")

// List answers a listing from the catalog or a frozen view, while entries go on applying. KEYS gives up when ctx ends.
func (s *Store) List(ctx context.Context, o *op.Op, nowMs int64) op.Result {
	state := s.State()
	t := txn{state: &state, catalog: s.Catalog, format: state.Format, nowMs: max(nowMs, state.NowMs), cancelled: func() bool { return ctx.Err() != nil }}
	if o.Kind.Scope() != op.CatalogOnly || o.Kind == op.KindTokenList { // the rows count each token's keys
		s.mu.Lock()
		t.rows, t.work, state = s.rows.Freeze(), new(s.work), s.state
		s.mu.Unlock()
		defer t.rows.Release()
	}
	if o.Kind == op.KindTryConfigure || o.Kind == op.KindConfiguration { // these need a catalog that stands still
		t.catalog = new(Catalog)
		t.catalog.load(t.rows, state.Site)
	}
	return appliers[o.Kind](&t, o)
}

func listResult(b []byte) op.Result {
	if len(b) > maxListBytes {
		return refusal(op.OverLimit, "the list is longer than the limit of %d MiB; use fewer or shorter patterns", maxListBytes>>20)
	}
	return op.Result{Code: op.OK, Text: string(b)}
}

func (t *txn) listGenerators(*op.Op) op.Result {
	var b []byte
	for _, g := range t.catalog.Generators() {
		b = g.Append(b)
	}
	return listResult(b)
}

func (t *txn) listRules(o *op.Op) op.Result {
	var b []byte
	visible := t.visibilityOf(o)
	for _, r := range t.catalog.Rules() {
		if visible.meets(r.ParsedPattern()) {
			b = r.Append(b)
		}
	}
	return listResult(b)
}

// scan walks keys in the order of their creation. The cursor is the store's version at the next key's creation, so a
// cursor is valid on any node and across failovers.
func (t *txn) scan(o *op.Op) op.Result {
	var keys []string
	var cursor int64
	glob, from, count := o.Listing()
	from = max(from, t.work.purge.flushedVersion)
	visible := t.visibilityOf(o)
	left, size, steps := min(count, maxScanCount), 0, 0
	t.rows.Scan(creationTable, numberedKey(creationTable, from), func(row, counterRow []byte) bool {
		if left <= 0 || size >= maxListBytes || steps >= maxGlobSteps {
			cursor, _ = splitNumberedKey(row)
			return false
		}
		left, steps = left-1, steps+(len(glob)+len(visible)-1)*len(counterRow)
		if key := counterRow[len(counterTable):]; visible.hasKey(key) && matchGlob(glob, key) {
			if c := t.peek(key); t.live(&c) && c.reachedBy(o) {
				keys, size = append(keys, string(key)), size+len(key)
			}
		}
		return true
	})
	return op.Page(keys, cursor)
}

func (t *txn) keys(o *op.Op) op.Result {
	var keys []string
	glob, _, _ := o.Listing()
	size, cancelled, visible := 0, false, t.visibilityOf(o)
	for _, prefix := range visible.prefixesWithin(globPrefix(glob)) {
		t.scanCounters(prefix, "", func(c *counter) bool {
			if t.live(c) && c.reachedBy(o) && visible.hasKey(c.key) && matchGlob(glob, c.key) {
				keys, size = append(keys, c.name()), size+len(c.key)+2
			}
			cancelled = t.scannedRows%cancelRows == 0 && t.cancelled()
			return size <= maxListBytes && !cancelled
		})
		if cancelled {
			return cancelledListing
		}
		if size > maxListBytes {
			return refusal(op.OverLimit, "the matching keys exceed the limit of %d MiB; use SCAN", maxListBytes>>20)
		}
	}
	return op.Page(keys, 0)
}

// rank names no counter, since the store knows no rates. The leader's planner gives the real answer.
func (*txn) rank(*op.Op) op.Result { return op.Ranking{}.Result() }
