package fsm

import (
	"maps"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// A refit is the clean-up after a rule change that was too large for one entry. The refit keeps the entry's state,
// zones and former rules, so a counter can be fitted later exactly as the entry would have fitted it. Every read of a
// counter goes through fitted. Until the refit ends, no other change may touch the rules of its counters, or fitted
// would see the wrong destination rule.
//
// The clean-up after a large op.KindDropAll is a refit too, under which each of the counters reads as flushed.
type refit struct {
	within patterns.Pattern
	// state and zones are as of the entry. A counter with a later version has been fitted already.
	state State
	zones map[string]int64
	drops bool
	// former has the rules that counters have left, and written has the patterns of the rules that the change stored.
	former  rule.Table
	written map[string]bool
}

// beginRefit must run before the catalog gets the change's rules.
func (t *txn) beginRefit(change *rule.Change) {
	b := codec.AppendUint(t.encodeRefitHead(change.Within, false), uint64(len(t.zones)))
	for _, name := range slices.Sorted(maps.Keys(t.zones)) {
		b = codec.AppendInt(codec.AppendText(b, name), t.zones[name])
	}
	var written []string
	for _, r := range change.Written {
		written = append(written, r.Pattern)
	}
	b = codec.AppendStrings(b, written)
	former := map[string]*rule.Rule{}
	for _, m := range change.Moves {
		if !m.From.IsDefault() {
			former[m.From.Pattern] = m.From
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(former)) {
		b = former[pattern].Append(b)
	}
	t.saveRefit(b)
}

// beginDrop deletes every counter within a pattern in constant time.
func (t *txn) beginDrop(within patterns.Pattern) { t.saveRefit(t.encodeRefitHead(within, true)) }

func (t *txn) encodeRefitHead(within patterns.Pattern, drops bool) []byte {
	b := codec.AppendText(codec.AppendText(codec.AppendText(nil, within.Prefix), within.Suffix), t.state.encode())
	if t.state.Format >= dataformat.V3 {
		b = codec.AppendBool(b, drops)
	}
	return b
}

func (t *txn) saveRefit(b []byte) {
	t.rows.Put(refitRow, b)
	t.work.refit, _ = decodeRefit(b) // this release has just encoded it
}

func decodeRefit(data []byte) (*refit, error) {
	r := codec.NewReader(data)
	within := patterns.Pattern{Prefix: r.Text(), Suffix: r.Text(), Wild: true}
	state, err := decodeState(r.Bytes())
	f := &refit{within: within, state: state, zones: map[string]int64{}, written: map[string]bool{}}
	f.former.TakeSite(state.Site)
	if f.drops = state.Format >= dataformat.V3 && r.Bool(); f.drops {
		return f, err
	}
	for range r.Len() {
		name := r.Text()
		f.zones[name] = r.Int()
	}
	for _, pattern := range r.Strings() {
		f.written[pattern] = true
	}
	for r.More() {
		f.former.Set(new(rule.Read(r)))
	}
	return f, err
}

// hasDropped reports whether a freshly read counter was among those of a drop.
func (f *refit) hasDropped(c *counter) bool {
	return f.drops && c.stored.version <= f.state.version && f.within.Matches(c.name())
}

// fitted returns a freshly read counter as the rule change would have left it.
func (f *refit) fitted(c counter) counter {
	if c.version > f.state.version || !f.within.Matches(c.name()) {
		return c
	}
	from, to := f.former.Match(c.key), c.rule
	// Otherwise the key matched a higher-ranked rule all along, and did not move.
	moved := to.IsDefault() || f.written[to.Pattern] || from.ParsedPattern().Outranks(to.ParsedPattern())
	then := txn{state: new(f.state), format: f.state.Format, nowMs: f.state.NowMs, zones: f.zones}
	if moved && then.live(&c) {
		c.rule = from
		then.fit(&c, rule.Move{From: from, To: to})
		c.rule = to
	}
	return c
}

// refitSome saves some of the counters that the refit changes, and reports whether there are more.
func (t *txn) refitSome() bool {
	if t.work.refit == nil {
		return false
	}
	var unfit [][]byte
	next := t.scanPiece(t.work.refit.within.Prefix, string(t.rows.Get(refitNextRow)), t.limits.SweepRows, func(c *counter) {
		if c.record != c.stored {
			unfit = append(unfit, c.key)
		}
	})
	for _, key := range unfit {
		t.find(key)
	}
	if next != "" {
		t.rows.Put(refitNextRow, []byte(next))
		return true
	}
	t.rows.Delete(refitRow)
	t.rows.Delete(refitNextRow)
	t.work.refit = nil
	return false
}
