package fsm

import (
	"cmp"
	"math"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// A periodHistory is what a dated counter remembers of the periods that it has left. A wrong clock can take a counter
// into the future. After a reset of the clock, the history lets the counter go back to today, and later pass through
// the periods that it used too early. On entering any period, the counter starts above the history's bound for that
// period, so no serial repeats. A bound may be too high, which only skips numbers, but must never be too low.
type periodHistory struct {
	// since is the earliest period that the history covers. Data format 1 kept no history.
	since serial.Period
	// clockResets is the store's count of resets when the counter entered its present period.
	clockResets int64
	// spans ends with the most recently added span.
	spans []span
	// ownedFrom and raised say in which periods AT may issue; see backdating.go. Before data format 3, ownedFrom is 0.
	ownedFrom serial.Period
	raised    []serial.Period
}

// ownershipMark begins a history that has ownedFrom and raised. Any other history begins with since, which is not negative.
const ownershipMark = -1

// A span says that the counter did not exceed highest in any period of an interval.
type span struct {
	from, to serial.Period
	highest  int64
}

// A history keeps its latest exactSpans spans exact, and merges older ones to stay within maxSpans.
const exactSpans, maxSpans = 3, 8

func (rec *record) readHistory() periodHistory {
	if rec.history == "" {
		return periodHistory{since: rec.period}
	}
	r := codec.NewReader([]byte(rec.history))
	p := periodHistory{since: serial.Period(r.Int())}
	if p.since == ownershipMark {
		p.ownedFrom = serial.Period(r.Int())
		for range r.Len() {
			p.raised = append(p.raised, serial.Period(r.Int()))
		}
		p.since = serial.Period(r.Int())
	}
	p.clockResets = r.Int()
	for r.More() {
		p.spans = append(p.spans, span{serial.Period(r.Int()), serial.Period(r.Int()), r.Int()})
	}
	return p
}

func (p *periodHistory) encode() string {
	var b []byte
	if p.ownedFrom != 0 {
		b = codec.AppendUint(codec.AppendInt(codec.AppendInt(b, ownershipMark), int64(p.ownedFrom)), uint64(len(p.raised)))
		for _, period := range p.raised {
			b = codec.AppendInt(b, int64(period))
		}
	}
	b = codec.AppendInt(codec.AppendInt(b, int64(p.since)), p.clockResets)
	for _, s := range p.spans {
		b = codec.AppendInt(codec.AppendInt(codec.AppendInt(b, int64(s.from)), int64(s.to)), s.highest)
	}
	return string(b)
}

// highest is an upper bound on the numbers issued in a period.
func (p *periodHistory) highest(period serial.Period) int64 {
	highest := int64(math.MinInt64)
	for _, s := range p.spans {
		if s.from <= period && period <= s.to {
			highest = max(highest, s.highest)
		}
	}
	return highest
}

// add appends a span, and merges older ones until there are at most limit.
func (p *periodHistory) add(latest span, limit int) {
	p.spans = append(p.spans, latest)
	for len(p.spans) > limit {
		p.mergeNearest()
	}
}

// mergeNearest merges the two older spans that are nearest in time. So the periods that a wrong clock leapt over stay
// uncovered, and start afresh.
func (p *periodHistory) mergeNearest() {
	older := p.spans[:len(p.spans)-exactSpans]
	slices.SortStableFunc(older, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	gap := func(i int) int64 { return older[i+1].from.Seconds() - older[i].to.Seconds() }
	nearest := 0
	for i := range len(older) - 1 {
		if gap(i) < gap(nearest) {
			nearest = i
		}
	}
	a, b := older[nearest], older[nearest+1]
	p.spans = slices.Replace(p.spans, nearest, nearest+2, span{a.from, max(a.to, b.to), max(a.highest, b.highest)})
}

func (t *txn) periodAt(c *counter, unixMs int64) serial.Period {
	return c.rule.Template.Period(unixMs, t.zones[c.rule.Zone])
}

// stamp is the date that a counter's next ID shows. The counter must have entered its period.
func (t *txn) stamp(c *counter) serial.Stamp {
	if !c.rule.Dated() {
		return 0
	}
	return c.rule.Template.Stamp(c.period, t.nowMs, t.zones[c.rule.Zone])
}

// enterPeriod moves a dated counter to the period of the store's time, without saving. A counter in a later period
// stays there, unless the clock has been reset since the counter entered that period.
func (t *txn) enterPeriod(c *counter) {
	period := t.periodAt(c, t.nowMs)
	switch {
	case period == c.period:
	case t.format >= periodHistories:
		t.changePeriod(c, period)
	case period > c.period:
		if c.period != 0 {
			c.value = t.origin(c)
		}
		c.period = period
	}
}

func (t *txn) changePeriod(c *counter, period serial.Period) {
	history, back := c.readHistory(), period < c.period
	if back && (history.clockResets == t.state.clockResets || period < history.since) {
		return
	}
	if c.period != 0 {
		history.add(span{c.period, c.period, c.value}, maxSpans)
		c.value = max(t.origin(c), history.highest(period))
		if back && c.has(flagRaised) {
			c.value = max(c.value, c.raisedTo) // the raise was meant for the true today
		} else {
			c.flags &^= flagRaised
		}
	} else if floor := t.floor(c); floor > 0 && t.state.clockFloorMs > 0 {
		// The cluster before a restore may have had this key, in any period up to then.
		history.add(span{0, t.periodAt(c, t.state.clockFloorMs), floor}, maxSpans)
	}
	if t.format >= dataformat.V3 {
		history.ownedFrom = t.ownedOnEntering(c, period)
		c.held = c.held || c.period != 0 && !history.owns(period) && t.mayBeLostIn(c, &history, period)
	}
	history.clockResets = t.state.clockResets
	c.period, c.history = period, history.encode()
}

// redate gives a counter that has never issued the rule next and, if next is dated, the present period. So an earlier
// raise of the counter applies to this period only.
func (t *txn) redate(c *counter, next *rule.Rule) {
	if c.period != 0 {
		t.enterPeriod(c)
	}
	c.period, c.history, c.rule = 0, "", next
	c.flags &^= flagRaised
	if next.Dated() {
		t.enterPeriod(c)
		if c.value > t.origin(c) {
			t.noteRaise(c, c.value)
		}
	}
}

// keepSpans adds to a counter's history, if it has one, the bounds that an uncertain entry would otherwise lose.
func (c *counter) keepSpans(spans ...span) {
	if c.history == "" {
		return
	}
	history := c.readHistory()
	for _, s := range spans {
		history.add(s, maxSpans)
	}
	c.history = history.encode()
}

// skipPeriods moves a restored counter, whose value has jumped by n, to the latest period that the lost cluster may
// have begun. The lost cluster may have used any period up to that one, so the history gets a bound for them all.
func (t *txn) skipPeriods(c *counter, latest serial.Period, n int64) {
	c.period = max(c.period, latest)
	if c.history == "" {
		return
	}
	history := c.readHistory()
	for i := range history.spans {
		history.spans[i].highest = codec.AddSaturating(history.spans[i].highest, n)
	}
	c.value = max(c.value, history.highest(c.period), n)
	all := span{0, c.period, c.value}
	for _, s := range history.spans {
		all.highest = max(all.highest, s.highest)
	}
	history.add(all, maxSpans)
	c.history = history.encode()
}
