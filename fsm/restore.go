package fsm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

const (
	// clockMarginMs allows for the lost cluster's clocks being a little ahead of the restoring machine's.
	clockMarginMs = 4000
	// borrowMarginMs exceeds how far ahead of the clock a generator can have run.
	borrowMarginMs = int64((snowflake.MaxWait+snowflake.MaxLead)/time.Millisecond) + clockMarginMs
	// skipRows is how many counters Recover changes at a time.
	skipRows = 1 << 14
)

// ApplyUncertain applies, for a restore, an entry that may never have been committed. Clients may have seen its IDs, so
// whatever the entry raises stays raised. But the lost cluster may also have gone on without the entry, so no counter
// ends lower, expires sooner or is lost. hold is Recovery.Hold.
func (s *Store) ApplyUncertain(index, term uint64, data []byte, hold []string) error {
	if err := s.hold(hold); err != nil {
		return err
	}
	before := map[string]record{}
	if _, err := s.apply(index, term, data, before); err != nil {
		return err
	}
	s.edit(func(t *txn) {
		for _, key := range slices.Sorted(maps.Keys(before)) {
			old, c := before[key], t.peek([]byte(key))
			if c.createdVersion != old.createdVersion && old.history != "" { // the entry has dropped the key, and may have made it anew
				c.keepSpans(append(old.readHistory().spans, span{old.period, old.period, old.value})...)
			}
			// A held key that has only moved on to a later period has the old value in its history, and must not jump.
			movedOn := c.createdVersion == old.createdVersion && c.period > old.period && c.history != "" && t.state.restore.holds(&c)
			if !c.exists || c.value < old.value && !movedOn {
				if c.period < old.period {
					c.keepSpans(span{c.period, c.period, c.value}) // the entry has followed a reset of the clock
				}
				c.value, c.period = old.value, max(c.period, old.period)
				if c.rule.Shared() { // the entry may have changed the rule too
					c.value = max(c.value, c.rule.Share().Origin)
				}
				c.flags |= old.flags
				c.createdMs, c.database, c.held, c.carriedOver = old.createdMs, old.database, old.held, true
				c.raisedTo, c.history = max(c.raisedTo, old.raisedTo), cmp.Or(c.history, old.history)
				t.recordSkip(&c, c.value, reasonRestore)
			}
			if old.deadlineMs == 0 || c.deadlineMs != 0 && c.deadlineMs < old.deadlineMs {
				c.deadlineMs = old.deadlineMs
			}
			t.quota.Token = old.creator
			t.save(&c)
		}
	})
	return nil
}

func (s *Store) hold(texts []string) (err error) {
	s.edit(func(t *txn) { err = t.state.restore.hold(texts) })
	return err
}

// edit changes the store outside the log.
func (s *Store) edit(change func(*txn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Do(func(tx *storage.Tx) {
		change(s.newTxn(tx, s.state.NowMs))
		tx.Put(stateRow, s.state.encode())
	})
	s.publish()
}

// A Recovery says how a restored copy becomes a new cluster.
type Recovery struct {
	// Skip is how far every counter jumps. Now is a time by which the lost cluster had stopped.
	Skip int64
	Now  time.Time
	// Hold has the patterns of keys to hold besides the gapless ones.
	Hold []string
	// Seed is for a copy from before data format 3, which has no seed.
	Seed op.Seed
	// Progress is told the number of counters done.
	Progress func(done int64)
}

// Recovered counts the keys that need an operator, and names the first few of each kind.
type Recovered struct {
	// Held counts the keys that wait for a raise, and PastMax the keys that the skip has left without an ID.
	Held, PastMax         int64
	SomeHeld, SomePastMax []string
	// Expiring counts the keys with a deadline that have jumped. Some may be limiters.
	Expiring int64
	// Unmatched has the patterns to hold that no key has matched.
	Unmatched []string
}

func noteKey(count *int64, some *[]string, key string) {
	const named = 20
	*count++
	if len(*some) < named {
		*some = append(*some, key)
	}
}

func (s *Store) finishWork() {
	for more := true; more; {
		s.edit(func(t *txn) {
			t.dropSurvey()
			more = t.purgeSome() || t.refitSome()
		})
	}
}

// Recover turns an old copy into the start of a new cluster, in the newest data format and with a log that begins after
// index 1. Everything moves past what the lost cluster may have issued since the copy: each counter by the skip, unless
// the counter is held or a tally, and generators and dates by the time that has passed.
func (s *Store) Recover(r Recovery) (recovered Recovered, err error) {
	ageMs := max(r.Now.UnixMilli()-s.State().NowMs, 0)
	nowMs := s.State().NowMs + ageMs
	s.finishWork()
	s.edit(func(t *txn) { t.activate(dataformat.Newest(), r.Seed, site.None) })
	if err := s.hold(r.Hold); err != nil {
		return recovered, err
	}
	recovered.Unmatched = slices.Clone(r.Hold)
	var done int64
	for from, more := "", true; more; r.Progress(done) {
		s.edit(func(t *txn) {
			t.nowMs = nowMs
			var keys [][]byte
			t.rows.Scan(counterTable, from, func(row, _ []byte) bool {
				keys, from = append(keys, row[len(counterTable):]), string(row)+"\x00"
				return len(keys) < skipRows
			})
			for _, key := range keys {
				c := t.peek(key)
				// The lost cluster may have renewed the deadline, so the key keeps the time that it had left.
				if c.deadlineMs != 0 {
					c.deadlineMs = codec.AddSaturating(c.deadlineMs, ageMs)
				}
				recovered.add(t, &c, r.Skip)
				t.save(&c)
			}
			done, more = done+int64(len(keys)), len(keys) == skipRows
		})
	}
	s.edit(func(t *txn) {
		t.skipGenerators(ageMs)
		t.state.Applied, t.state.Lease, t.state.LeadMs = 1, 0, 0
		t.state.setFloor(codec.AddSaturating(t.state.floor, r.Skip))
		t.state.NowMs, t.state.clockFloorMs = nowMs, max(t.state.clockFloorMs, nowMs)+borrowMarginMs
		t.state.restore.open, t.state.restore.skipped = true, codec.AddSaturating(t.state.restore.skipped, r.Skip)
	})
	return recovered, nil
}

// add holds a counter or makes it jump, and updates the counts. A tally stays unchanged.
func (r *Recovered) add(t *txn, c *counter, skip int64) {
	switch {
	case c.rule.Tally():
	case c.held || t.state.restore.holds(c):
		c.held = true
		c.disownBefore(t.lastLostPeriod(c) + 1)
		r.Unmatched = slices.DeleteFunc(r.Unmatched, func(text string) bool { return patterns.Parse(text).Matches(c.name()) })
		noteKey(&r.Held, &r.SomeHeld, c.name())
	default:
		r.Expiring += codec.Bit(c.deadlineMs != 0)
		if t.skipCounter(c, skip) {
			noteKey(&r.PastMax, &r.SomePastMax, c.name())
		}
	}
}

// recoverFormerTally gives a tally that becomes a sequence the hold or the skip that a restore has spared it. The lost
// cluster may have made the same change after the copy, and issued IDs from there.
func (t *txn) recoverFormerTally(c *counter, next *rule.Rule) {
	sequence := *c
	sequence.rule = next
	switch restore := &t.state.restore; {
	case !restore.open:
	case restore.holds(&sequence):
		c.held = true
	default:
		c.value = max(codec.AddSaturating(c.value, restore.skipped), t.floor(&sequence))
	}
}

// skipCounter makes a counter jump by n, and reports whether the jump used up the counter's remaining IDs.
func (t *txn) skipCounter(c *counter, n int64) (spent bool) {
	_, before := c.rule.Following(c.value)
	if c.deadlineMs != 0 || c.period != 0 {
		c.value = max(c.value, c.rule.Origin()) // the key may have restarted since, at a higher START
	}
	c.value = codec.AddSaturating(c.value, n)
	// The lost cluster may have begun the present period. So numbering goes on from the skipped value, and restarts
	// only with the next period.
	if c.period != 0 {
		t.skipPeriods(c, t.lastLostPeriod(c), n)
		c.disownBefore(c.period)
	}
	_, after := c.rule.Following(c.value)
	return before > 0 && after == 0
}

// lastLostPeriod is the latest period that the lost cluster may have begun, or 0 for a counter without a period.
func (t *txn) lastLostPeriod(c *counter) serial.Period {
	if c.period == 0 {
		return 0
	}
	atMs := t.nowMs + borrowMarginMs
	offset := int64(14 * 60 * 60) // no zone is further east
	if zone, err := serial.LoadZone(c.rule.Zone); err == nil {
		offset = serial.Offset(zone, atMs)
	}
	return c.rule.Template.Period(atMs, offset)
}

// skipGenerators moves each generator on by the copy's age. That keeps any lead over a clock that once stepped back.
func (t *txn) skipGenerators(ageMs int64) {
	for _, g := range t.catalog.Generators() {
		if g.Pool.Count > 0 {
			g.Leased = true // perhaps since the copy
			t.saveGenerator(g)
		}
	}
	for _, g := range t.positionedSettings() {
		lead := time.Duration(ageMs+borrowMarginMs) * time.Millisecond
		t.savePosition(g, record{value: g.Ahead(t.position(g).value, lead)})
	}
}
