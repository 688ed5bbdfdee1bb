package fsm

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/serial"
)

// This file serves AT, which names a date in the present period or the one before. A counter keeps its value in any
// period but its own as a span of its periodHistory, so whatever AT has issued also bounds a return after a reset of
// the clock.
//
// The history knows only this cluster's numbers. So AT issues only in a period that the counter owns: one from
// ownedFrom on, or an earlier one whose last number a raise has given. ownedFrom rises whenever it appears that another
// system has numbered the key until now:
//
//	the key is created, or gets its dated FORMAT       ownedOnEntering
//	a restore, or a takeover from another site         disownBefore, which also forgets the raises
//	a raise brings numbers from elsewhere              ownPresentPeriod

// maxRaisedPeriods is enough, since only a period's two neighbours can be raised while AT reaches the period.
const maxRaisedPeriods = 3

// ownedHistory is readHistory with an ownedFrom. A history from an earlier data format does not say who numbered the
// periods that the counter has left, so the counter owns none of those.
func (rec *record) ownedHistory() periodHistory {
	history := rec.readHistory()
	if history.ownedFrom == 0 {
		history.ownedFrom = rec.period
	}
	return history
}

func (p *periodHistory) owns(period serial.Period) bool {
	return period >= p.ownedFrom || slices.Contains(p.raised, period)
}

func (p *periodHistory) noteRaised(period serial.Period) {
	p.raised = append(slices.DeleteFunc(p.raised, func(other serial.Period) bool { return other == period }), period)
	p.raised = p.raised[max(len(p.raised)-maxRaisedPeriods, 0):]
}

// exact is highest without the spans of several periods, whose bound may be the number of another period.
func (p *periodHistory) exact(period serial.Period) int64 {
	highest := int64(math.MinInt64)
	for _, s := range p.spans {
		if s.from == period && s.to == period {
			highest = max(highest, s.highest)
		}
	}
	return highest
}

// ownedOnEntering returns the ownedFrom of a counter that is about to enter a period.
func (t *txn) ownedOnEntering(c *counter, period serial.Period) serial.Period {
	afterLost := period
	if t.state.clockFloorMs > 0 {
		afterLost = max(period, t.periodAt(c, t.state.clockFloorMs)+1)
	}
	switch ownedFrom := c.ownedHistory().ownedFrom; {
	case c.period == 0 && t.held(c):
		return afterLost
	case c.period == 0:
		return period
	case period < c.period && !c.mayComeFromAnotherSite():
		// The periods after the true today are still to come, and only a lost cluster can have used them.
		return min(ownedFrom, afterLost)
	default:
		return ownedFrom
	}
}

// disownBefore notes that another cluster may have numbered any period before one, however it was raised.
func (c *counter) disownBefore(period serial.Period) {
	if c.period == 0 {
		return
	}
	history := c.ownedHistory()
	history.ownedFrom, history.raised = max(history.ownedFrom, period), nil
	c.history = history.encode()
}

// ownPresentPeriod notes that a counter is about to be raised to a value in its own period. A raise that is no routine
// repeat of the counter's value is taken for an import, whose source may have numbered the period before as well.
func (c *counter) ownPresentPeriod(value int64) {
	history := c.ownedHistory()
	switch {
	case c.exists && value < c.value && (c.held || c.value > c.rule.Origin()):
		return
	case c.period < history.ownedFrom:
		history.noteRaised(c.period)
	case c.period > history.ownedFrom && (value > c.value || c.held || c.rule.Paused() || !c.has(flagIssued)):
		history.ownedFrom = c.period
	default:
		return
	}
	c.history = history.encode()
}

// periodOfDate returns the period of a date, or refuses a date that AT does not reach.
func (t *txn) periodOfDate(c *counter, date op.Date) (serial.Period, op.Result) {
	template := &c.rule.Template
	switch length := template.PeriodLength(); {
	case !date.Valid():
		return 0, op.Failure(op.ErrDate)
	case !c.rule.Dated():
		return 0, refusal(op.WrongCommand, "%s has no date in its FORMAT; leave AT out", op.Quote(c.key))
	case length > 0 && length < 24*time.Hour:
		return 0, refusal(op.WrongCommand, "%s restarts more often than daily, so a date names none of its periods; leave AT out", op.Quote(c.key))
	}
	period, present := template.Period(date.Midnight().UnixMilli(), 0), t.periodAt(c, t.nowMs)
	if period == present {
		return period, success
	}
	const longerThanAnyPeriod = 400
	daysAgo := func(days int) serial.Period { return t.periodAt(c, t.nowMs-int64(days)*dayMs) }
	previous := daysAgo(sort.Search(longerThanAnyPeriod, func(days int) bool { return daysAgo(days) < present }))
	if period != previous {
		return 0, refusal(op.ClosedPeriod, "%s is in neither the current period of %s, which is %s, nor the one before, %s; give a date in one of those",
			date, op.Quote(c.key), template.Name(present), template.Name(previous))
	}
	return period, success
}

// valueIn is the value that a counter counts up from in a period. The counter must have entered its own period.
func (t *txn) valueIn(c *counter, period serial.Period) int64 {
	if period == c.period {
		return c.value
	}
	// A new FORMAT clears the history of a key that has only been raised, but not its ledger.
	return max(t.origin(c), new(c.readHistory()).highest(period), t.lastAccounted(c, period, math.MaxInt64))
}

// visitPeriod runs change on the counter as it stands in a period, and keeps the outcome, without saving.
func (t *txn) visitPeriod(c *counter, period serial.Period, change func()) {
	if period == c.period {
		change()
		return
	}
	history, own, value := c.ownedHistory(), c.period, c.value
	c.value, c.period = t.valueIn(c, period), period
	change()
	history.spans = slices.DeleteFunc(history.spans, func(s span) bool { return s.from == period && s.to == period })
	// A merge could lift this period's bound above the value just reached. So merges wait for the next change of period.
	history.add(span{period, period, c.value}, 2*maxSpans)
	c.period, c.value, c.history = own, value, history.encode()
}

// takeSerialsAt is takeSerials in the period of the date that was asked for.
func (t *txn) takeSerialsAt(c *counter, asked op.NextOptions) (issue op.Issue, failure op.Result) {
	period, failure := t.periodOfDate(c, asked.Date)
	if failure.Code != op.OK {
		return issue, failure
	}
	history, value := c.ownedHistory(), t.valueIn(c, period)
	switch {
	case c.rule.Foreign():
		return issue, c.refusePastShare()
	case t.mayNotIssue(c):
		return issue, c.refuseHeld()
	case !history.owns(period):
		return issue, c.refuseUnraised("another system may have numbered", asked.Date, value)
	case period != c.period && value > max(history.exact(period), t.origin(c)):
		return issue, c.refuseUnraised("only an upper bound is known for", asked.Date, value)
	}
	// AT gives only a date, so any time of day in the FORMAT shows as midnight.
	stamp := c.rule.Template.Stamp(period, asked.Date.Midnight().UnixMilli(), 0)
	t.visitPeriod(c, period, func() { issue, failure = t.takeSerials(c, asked, stamp) })
	return issue, failure
}

func (c *counter) refuseUnraised(why string, date op.Date, least int64) op.Result {
	return refusal(op.ClosedPeriod, "%[1]s %[2]s in the period of %[3]s; to go on there: SEQ.RAISE %[2]s <that period's last number, at least %[4]d> AT %[3]s",
		why, op.Quote(c.key), date, least)
}

// raiseAt raises a counter in the period of a date. A raise of the period before leaves the present one as it is, and
// so neither lifts a hold nor creates a key that must be given its last ID first.
func (t *txn) raiseAt(o *op.Op, c *counter) op.Result {
	period, res := t.periodOfDate(c, o.Date())
	if res.Code != op.OK {
		return res
	}
	entered := *c
	if t.enterPeriod(&entered); period == entered.period {
		return t.raise(new(op.Raise(o.Key, o.Value())), c)
	}
	switch {
	case !c.exists && t.held(c):
		return c.refuseHeld()
	case !c.exists && c.rule.Explicit:
		return c.refuseToCreate()
	case c.rule.Shared() && o.Value() > c.rule.Share().Last:
		return c.checkShare(o.Value())
	}
	if res := t.checkGrowth(c, true); res.Code != op.OK {
		return res
	}
	if !c.exists {
		c.value, c.carriedOver = t.origin(c), true
	}
	t.enterPeriod(c)
	t.recordGap(c, c.value)
	before := t.valueIn(c, period)
	// As with a hold, a lower raise does not give the period's last number. The reply is a bound only for a counter that
	// has left the period, so that move is saved.
	if c.exists && o.Value() < before && before > c.rule.Origin() {
		t.save(c)
		return op.Number(before)
	}
	t.visitPeriod(c, period, func() {
		t.recordGap(c, before)
		c.value = max(before, o.Value())
		t.recordSkip(c, c.value, reasonRaise)
	})
	history := c.ownedHistory()
	history.noteRaised(period)
	c.history = history.encode()
	t.save(c)
	return op.Number(max(before, o.Value()))
}
