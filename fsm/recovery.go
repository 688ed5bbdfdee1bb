package fsm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/incrd/incrd/internal/rows"
	"github.com/incrd/incrd/internal/serial"
	"github.com/incrd/incrd/snowflake"
)

const (
	// borrowMarginMs exceeds how far ahead of the clock a generator can have run.
	borrowMarginMs = int64((snowflake.MaxWait + snowflake.MaxLead + 4*time.Second) / time.Millisecond)
	// skipRows is how many counters Skip changes at a time.
	skipRows = 1 << 14
)

// ApplyUncertain applies an entry that may never have been committed. Whatever
// it raises stays raised, but no counter ends lower or is lost.
func (s *Store) ApplyUncertain(index, term uint64, data []byte) error {
	before := map[string]record{}
	if _, err := s.apply(index, term, data, before); err != nil {
		return err
	}
	s.edit(func(t *txn) {
		for _, key := range slices.Sorted(maps.Keys(before)) {
			old, c := before[key], t.peek([]byte(key))
			if !c.exists || c.value < old.value {
				c.value, c.period = old.value, max(c.period, old.period)
				c.marks |= old.marks
				c.raisedTo, c.past = max(c.raisedTo, old.raisedTo), cmp.Or(c.past, old.past)
			}
			if old.deadlineMs == 0 || c.deadlineMs != 0 && c.deadlineMs < old.deadlineMs {
				c.deadlineMs = old.deadlineMs
			}
			t.save(&c)
		}
	})
	return nil
}

// edit changes the store outside the log.
func (s *Store) edit(change func(*txn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Do(func(tx *rows.Tx) {
		change(s.newTxn(tx, s.state.NowMs))
		tx.Put(stateRow, s.state.encode())
	})
	s.publish()
}

// Skip turns an old copy into the start of a new cluster, whose log begins
// after index 1. It moves everything past what the old cluster may have issued
// between the copy and now: each counter by n, and generators and dates by
// the time. It calls progress with the number of counters done.
func (s *Store) Skip(n int64, now time.Time, progress func(done int64)) {
	ageMs := max(now.UnixMilli()-s.State().NowMs, 0)
	nowMs := s.State().NowMs + ageMs
	for more := true; more; {
		s.edit(func(t *txn) {
			t.dropSurvey()
			more = t.purgeSome() || t.refitSome()
		})
	}
	var done int64
	for from, more := "", true; more; progress(done) {
		s.edit(func(t *txn) {
			var keys []string
			t.rows.Scan(counterTable, from, func(row string, _ []byte) bool {
				keys, from = append(keys, row[len(counterTable):]), row+"\x00"
				return len(keys) < skipRows
			})
			for _, key := range keys {
				t.skipCounter([]byte(key), n, ageMs)
			}
			done, more = done+int64(len(keys)), len(keys) == skipRows
		})
	}
	s.edit(func(t *txn) {
		t.skipGenerators(ageMs)
		t.state.Applied, t.state.Lease, t.state.LeadMs = 1, 0, 0
		t.state.floor = addSaturating(t.state.floor, n)
		t.state.NowMs, t.state.clockFloorMs = nowMs, max(t.state.clockFloorMs, nowMs)+borrowMarginMs
	})
}

func (t *txn) skipCounter(key []byte, n, ageMs int64) {
	c := t.peek(key)
	c.value = addSaturating(c.value, n)
	// The old cluster may have renewed the deadline, so its clock stands still.
	if c.deadlineMs != 0 {
		c.deadlineMs = addSaturating(c.deadlineMs, ageMs)
	}
	// The old cluster may have begun the current period. Numbering goes on from
	// the skipped value, and restarts with the next one.
	if c.period != 0 {
		atMs := t.nowMs + ageMs + borrowMarginMs
		offset := int64(14 * 60 * 60) // no zone is further east
		if zone, err := serial.LoadZone(c.rule.Zone); err == nil {
			offset = serial.Offset(zone, atMs)
		}
		t.skipPeriods(&c, c.rule.template.Period(atMs, offset), n)
	}
	t.save(&c)
}

// skipGenerators keeps each generator's lead over the clock, which is large
// if the clock once stepped back.
func (t *txn) skipGenerators(ageMs int64) {
	for _, g := range t.catalog.Generators() {
		if g.Pool.Count > 0 {
			g.leased = true // perhaps since the copy
			t.saveGenerator(g)
		}
	}
	for _, g := range t.positioned() {
		lead := time.Duration(ageMs+borrowMarginMs) * time.Millisecond
		t.savePosition(g, record{value: g.Ahead(t.position(g).value, lead)})
	}
}
