package fsm

import (
	"maps"
	"slices"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
)

// A refit is what is left to do of a rule change that was too large for one entry.
// It has all that it takes to fit a counter later just as that entry would have.
// Until it ends, no other change may touch the rules of its counters.
type refit struct {
	within patterns.Pattern
	// state and zones are those of the entry. A counter with a later version is fit.
	state State
	zones map[string]int64
	// former has the rules that counters have left, and written the patterns of those that the change stored.
	former  patterns.Table[*Rule]
	written map[string]bool
}

// beginRefit runs before the catalog takes the change.
func (t *txn) beginRefit(change *ruleChange) {
	b := codec.AppendText(codec.AppendText(nil, change.within.Prefix), change.within.Suffix)
	b = codec.AppendUint(codec.AppendText(b, t.state.encode()), uint64(len(t.zones)))
	for _, name := range slices.Sorted(maps.Keys(t.zones)) {
		b = codec.AppendInt(codec.AppendText(b, name), t.zones[name])
	}
	var written []string
	for _, rule := range change.written {
		written = append(written, rule.Pattern)
	}
	b = codec.AppendStrings(b, written)
	former := map[string]*Rule{}
	for _, m := range change.moves {
		if m.from != &defaultRule {
			former[m.from.Pattern] = m.from
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(former)) {
		b = former[pattern].append(b)
	}
	t.rows.Put(refitRow, b)
	t.work.refit, _ = decodeRefit(b) // this release has just encoded it
}

func decodeRefit(data []byte) (*refit, error) {
	r := codec.NewReader(data)
	within := patterns.Pattern{Prefix: r.Text(), Suffix: r.Text(), Wild: true}
	state, err := decodeState(r.Bytes())
	f := &refit{within: within, state: state, zones: map[string]int64{}, written: map[string]bool{}}
	for range r.Len() {
		name := r.Text()
		f.zones[name] = r.Int()
	}
	for _, pattern := range r.Strings() {
		f.written[pattern] = true
	}
	for r.More() {
		rule := readRule(r)
		f.former.Set(rule.pattern(), &rule)
	}
	return f, err
}

// fitted returns a counter that has just been read as the change has left it.
func (f *refit) fitted(c counter) counter {
	if c.version > f.state.version || !f.within.Matches(c.name()) {
		return c
	}
	from, to := orDefault(f.former.Match(c.key)), c.rule
	// Or else a rule that the change has left alone still wins it.
	moved := to == &defaultRule || f.written[to.Pattern] || from.pattern().Outranks(to.pattern())
	then := txn{state: new(f.state), format: f.state.Format, nowMs: f.state.NowMs, zones: f.zones}
	if moved && then.live(&c) {
		c.rule = from
		then.fit(&c, ruleMove{from, to})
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
	next := t.scanPiece(t.work.refit.within.Prefix, string(t.rows.Get(refitNextRow)), t.limits.sweepRows, func(c *counter) {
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
