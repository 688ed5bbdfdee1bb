package planner

import (
	"cmp"
	"math"

	"github.com/incrd/incrd/fsm/op"
)

// A touch is what an entry does to one counter.
type touch struct {
	key                 []byte
	taken               int64
	wantsLease, sliding bool
	// writes means that the entry has more than reads of the counter.
	writes bool
	// followed means that the cache has followed all of the entry's operations on the counter, and needs no answer.
	followed bool
	// followedIDs is how many IDs the followed operations ask for. taken counts those of the others.
	followedIDs int64
	// refusedIDs is how many of all those IDs the store has refused.
	refusedIDs int64
}

// touches has the counters of one entry. The planner keeps one for all rounds, so that the map need not grow anew.
type touches struct {
	list   []touch
	places map[string]int // in list
	// text has the keys' bytes, since a script reuses a key's bytes for its next command.
	text []byte
}

func (ts *touches) reset() {
	if len(ts.list) > maxRoundOps { // one huge block must not pin its memory
		*ts = touches{}
	}
	clear(ts.places)
	clear(ts.list)
	ts.list, ts.text = ts.list[:0], nil // the round's operations may still point into the text
}

func (ts *touches) has(key []byte) bool {
	_, ok := ts.places[string(key)]
	return ok
}

// of returns a counter's touch, and whether it is new.
func (ts *touches) of(key []byte) (t *touch, first bool) {
	if last := len(ts.list) - 1; last >= 0 && string(ts.list[last].key) == string(key) {
		return &ts.list[last], false
	}
	if place, ok := ts.places[string(key)]; ok {
		return &ts.list[place], false
	}
	if ts.places == nil {
		ts.places = map[string]int{}
	}
	start := len(ts.text)
	ts.text = append(ts.text, key...)
	ts.places[string(key)], ts.list = len(ts.list), append(ts.list, touch{key: ts.text[start:]})
	return &ts.list[len(ts.list)-1], true
}

// touch gives back the unused IDs within an operation's scope, so that the operation sees exact values.
func (d *draft) touch(o *op.Op) {
	d.round.dated = d.round.dated || o.Kind.Dated()
	scope := o.Kind.Scope()
	if scope == op.OneCounter {
		d.touchCounter(o)
		return
	}
	d.planner.cache.GiveBack(scope, o.Key)
	if o.Kind == op.KindSnowflake {
		d.planner.cache.Seed(o)
	}
	d.reshaped = d.reshaped || reshapes(o)
}

func reshapes(o *op.Op) bool {
	return !o.Kind.Reads() && !o.Kind.Scriptable() && o.Kind != op.KindScript
}

func (d *draft) touchCounter(o *op.Op) {
	t, first := d.planner.touches.of(o.Key)
	t.writes = t.writes || !o.Kind.Reads()
	if first || t.followed {
		t.followed = d.planner.cache.Follow(o)
		if t.followed {
			t.wantsLease, t.followedIDs = true, t.followedIDs+o.IDs() // Follow has ruled out an overflow
			return
		}
		d.planner.cache.GiveBack(op.OneCounter, o.Key)
	}
	switch n := o.IDs(); {
	case n > 0:
		t.wantsLease, t.taken = true, t.taken+min(d.planner.spent(o), math.MaxInt64-t.taken)
		t.sliding = t.sliding || o.Slides()
	case o.Kind == op.KindExpire:
		t.sliding = true
		t.wantsLease = t.wantsLease || d.planner.cache.Knows(o.Key)
	case o.Kind == op.KindWatch:
		// With a range lease, the key would change without a change of its version in the store.
		t.wantsLease = false
	}
}

// spent is how many IDs an operation adds to its key's rate.
func (p *Planner) spent(o *op.Op) int64 {
	switch {
	case o.Kind != op.KindRange:
	case o.Has(op.LocalOnly):
		return 0 // the node reports these IDs as it issues them
	case o.Has(op.RuleSized):
		return cmp.Or(p.cfg.Store.Rule(o.Key).Step, o.IDs())
	}
	return o.IDs()
}

// appendLeases asks for a range lease on each key that the entry takes IDs from.
func (d *draft) appendLeases(ops []op.Op) []op.Op {
	for _, t := range d.planner.touches.list {
		if !t.wantsLease || t.followed || d.planner.cache.Drains(t.key) {
			continue
		}
		o, admitted := d.planner.cache.Lease(t.key, t.taken)
		if !admitted {
			continue
		}
		if t.sliding {
			o = o.With(op.Sliding)
		}
		ops = append(ops, o)
	}
	return ops
}
