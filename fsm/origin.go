package fsm

import (
	"bytes"
	"fmt"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

// This file decides where a missing counter starts. In Redis that is always 0. Here a rule's START, a site or a floor
// may put the start higher, and the numbers below it belong to an earlier system, another site or a lost cluster. So a
// caller that might assume 0 must either learn the real value or be refused.

// floor is the value above which the counter would start if new, or 0. After a restore, the lost cluster may have
// created the key, and taken it as far as the restore's skip beyond its START.
func (t *txn) floor(c *counter) int64 {
	switch {
	case c.rule.WaivesFloor(t.state.floors), c.rule.Tally(), t.state.restore.open && t.state.restore.holds(c):
		return 0
	case t.state.restore.skipped > 0:
		return max(t.state.floor, codec.AddSaturating(c.rule.Origin(), t.state.restore.skipped))
	default:
		return t.state.floor
	}
}

// origin is the value that a new key, or a new period, counts up from.
func (t *txn) origin(c *counter) int64 {
	if floor := t.floor(c); !c.exists && floor > 0 {
		return max(c.rule.Origin(), floor)
	}
	return c.rule.Origin()
}

func (t *txn) setFloor(o *op.Op) op.Result {
	floor := max(o.Value(), 0)
	if floor > t.state.Site.Share().Last {
		return refuseFloor(floor, t.state.Site)
	}
	t.state.setFloor(floor)
	t.state.restore.skipped = min(t.state.restore.skipped, floor)
	if floor == 0 {
		t.state.restore = restoreState{}
	}
	return op.Number(floor)
}

func (c *counter) refuseToCreate() op.Result {
	return refusal(op.NotCreated, "no such counter %[1]s; create it with SEQ.RAISE %[1]s <its last ID>", op.Quote(c.key))
}

// admit decides whether an operation may take IDs from a counter, and gives a missing counter its starting value.
func (t *txn) admit(o *op.Op, c *counter) op.Result {
	if t.format >= dataformat.V3 && c.rule.Hides(o) {
		if c.rule.ShowsSite() {
			return c.refuseBareNumber()
		}
		return refusal(op.WrongCommand, "%[1]s has a {code} FORMAT, whose numbers this route would reveal; take its IDs with SEQ.NEXT %[1]s", op.Quote(c.key))
	}
	if c.exists {
		return t.checkGrowth(c, o.IDs() > 0)
	}
	if c.rule.Explicit || o.Has(op.IfPresent) {
		return c.refuseToCreate()
	}
	if res := t.checkSerialized(c); res.Code != op.OK {
		return res
	}
	c.value = t.origin(c)
	if t.format >= dataformat.V3 && o.Has(op.AfterRead) && c.value != 0 && !c.rule.Tally() && !t.held(c) {
		return c.refuseToStartAt(c.value)
	}
	return t.checkGrowth(c, true)
}

// checkFirstValue is checkSet for a missing counter, from data format 3 on. The hard case is a value below the start.
//
// A value of 0 or less is nobody's ID, only a seed for the next INCR, so the key silently gets the start instead. A
// caller may use a positive value as an ID. With NX, the caller is told that the key exists, as if another client had
// been first, and the Code is Aborted. NX with a deadline is refused, since the key may be a lock that nobody would
// ever win.
func (t *txn) checkFirstValue(o *op.Op, c *counter) (int64, op.Result) {
	if res := t.checkSerialized(c); res.Code != op.OK {
		return 0, res
	}
	value, start := o.Value(), t.origin(c)
	if o.Has(op.IfMissing) && value > 0 && t.floor(c) > 0 {
		start = max(start, codec.AddSaturating(value, t.state.restore.skipped)) // the lost cluster may have had the same seed
	}
	switch {
	case start <= 0 || value >= start || c.rule.Tally():
		return value, success
	case o.Has(op.AfterRead):
	case value <= 0 || !o.Has(op.IfMissing) && c.rule.Rewind == rule.RewindIgnore:
		return start, success
	case o.Has(op.IfMissing) && o.Kind == op.KindSet && o.DeadlineMs() == 0:
		return start, op.Result{Code: op.Aborted}
	case !o.Has(op.IfMissing) && c.rule.Rewind == rule.RewindAllow:
		return value, success
	}
	return 0, c.refuseToStartAt(start)
}

// refuseToStartAt advises a raise. Unless the key is gapless, the raise goes one past the start, because some callers,
// such as Redisson's RIdGenerator, use the value that they read as their next ID.
func (c *counter) refuseToStartAt(start int64) op.Result {
	raiseTo := start
	if c.rule.Mode != rule.Gapless {
		raiseTo = codec.AddSaturating(start, 1)
	}
	reason := fmt.Sprintf("%[1]s is missing but would count on from %[2]d, because of its START, its site or a restore, "+
		"and this caller could take lower numbers for its IDs; create it first: SEQ.RAISE %[1]s %[3]d", op.Quote(c.key), start, raiseTo)
	if !c.rule.MeansIDs() {
		reason += "; or " + tallyAdvice(c)
	}
	return refusal(op.StartsHigher, "%s", reason)
}

// JavaString begins a key as Spring's default RedisTemplate writes it. A length of two bytes and the name follow.
const JavaString = "\xac\xed\x00\x05t"

// checkSerialized refuses to create a key that begins with JavaString and so misses the rule meant for the plain name.
func (t *txn) checkSerialized(c *counter) op.Result {
	rest, serialized := bytes.CutPrefix(c.key, []byte(JavaString))
	if t.format < dataformat.V3 || !serialized || len(rest) < 2 || c.rule.Pattern != rule.Default.Pattern || t.catalog.Rule(rest[2:]) == c.rule {
		return success
	}
	return refusal(op.NotCreated, "%[1]s is the key %[2]s as Java serializes it, so the rule %[3]s would miss it; use StringRedisTemplate, "+
		"or give it a rule of its own: SEQ.RULE SET %[1]s", op.Quote(c.key), op.Quote(rest[2:]), op.Quote(t.catalog.Rule(rest[2:]).Pattern))
}
