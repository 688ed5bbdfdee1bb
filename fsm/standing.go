package fsm

import (
	"math"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
)

// A Moment is the time at which counters are looked at, outside any entry.
type Moment struct {
	NowMs int64
	// ZoneOffset gives a zone's seconds east of UTC at a time. An unknown zone counts as UTC, as it does in an entry.
	ZoneOffset func(name string, unixMs int64) (int64, bool)
}

func (m Moment) offset(r *rule.Rule, unixMs int64) int64 {
	seconds, _ := m.ZoneOffset(r.Zone, unixMs)
	return seconds
}

// UntilNextPeriod is the seconds until a rule's numbering restarts, or +Inf.
func (m Moment) UntilNextPeriod(r *rule.Rule) float64 {
	if !r.Dated() {
		return math.Inf(1)
	}
	return m.untilEndOf(r, r.Template.Period(m.NowMs, m.offset(r, m.NowMs)))
}

func (m Moment) untilEndOf(r *rule.Rule, period serial.Period) float64 {
	localMs, ends := r.Template.End(period)
	if !ends {
		return math.Inf(1)
	}
	aboutMs := localMs - 1000*m.offset(r, m.NowMs) // summer time may begin or end before then
	return float64(localMs-1000*m.offset(r, aboutMs)-m.NowMs) / 1000
}

// UntilDeadline is the seconds until a key expires, or +Inf for the deadline 0.
func (m Moment) UntilDeadline(deadlineMs int64) float64 {
	if deadlineMs == 0 {
		return math.Inf(1)
	}
	return float64(deadlineMs-m.NowMs) / 1000
}

// A Standing is where a counter stands at a Moment.
type Standing struct {
	Rule *rule.Rule
	// Value is what the next ID counts on from. It differs from Stored once the counter's period is over.
	Value, Stored int64
	DeadlineMs    int64
	// UntilNextPeriod is the seconds until the counter's numbering restarts, or +Inf.
	UntilNextPeriod float64
	// Leased means that the values and the deadline include a range lease of the tenure; see BeginTenure.
	Leased bool
}

// Standing reports false for a key that is missing or has expired.
func (s *Store) Standing(key []byte, m Moment) (standing Standing, live bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Do(func(tx *storage.Tx) {
		t := s.newTxn(tx, max(m.NowMs, s.state.NowMs))
		c := t.peek(key)
		if live = t.live(&c); live {
			t.bringUpToDate(&c, m)
			standing = Standing{
				Rule: c.rule, Value: c.value, Stored: c.stored.value, DeadlineMs: c.deadlineMs,
				UntilNextPeriod: m.untilEndOf(c.rule, c.period), Leased: c.grantIndex > s.shortlist.tenureIndex,
			}
		}
	})
	return standing, live
}

// bringUpToDate moves a dated counter to the period of its next ID, without saving. t must not be an entry's.
func (t *txn) bringUpToDate(c *counter, m Moment) {
	if c.rule.Dated() {
		t.zones = map[string]int64{c.rule.Zone: m.offset(c.rule, t.nowMs)}
		t.enterPeriod(c)
	}
}
