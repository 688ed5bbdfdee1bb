package fsm

import (
	"bytes"
	"fmt"
)

// This file decides where a missing counter starts. In Redis that is always 0. Here a rule's START or
// a floor may put it higher, and the numbers below belong to an earlier system or a lost cluster.
// So a caller must either learn the real value, or be refused.

// origin is the value that a key counts up from, floors aside.
func (r *Rule) origin() int64 {
	if r.HasStart {
		return r.Start - 1
	}
	return 0
}

// floor is the value above which a counter starts if it is new, or 0. After a restore,
// the lost cluster may have created the key, and taken it up to the skip beyond its START.
func (t *txn) floor(c *counter) int64 {
	switch waived := c.rule.pause.waivedFloor; {
	case waived != 0 && waived == t.state.floors, c.rule.tally, t.state.restore.open && t.state.restore.holds(c):
		return 0
	case t.state.restore.skipped > 0:
		return max(t.state.floor, addSaturating(c.rule.origin(), t.state.restore.skipped))
	default:
		return t.state.floor
	}
}

// origin is the value that a new key, or a new period, counts up from.
func (t *txn) origin(c *counter) int64 {
	if c.exists {
		return c.rule.origin()
	}
	if floor := t.floor(c); floor > 0 {
		return max(c.rule.origin(), floor)
	}
	return c.rule.origin()
}

func (t *txn) setFloor(op *Op) Result {
	floor := max(op.value(), 0)
	t.state.setFloor(floor)
	t.state.restore.skipped = min(t.state.restore.skipped, floor)
	if floor == 0 {
		t.state.restore = restoreState{}
	}
	return number(floor)
}

func (c *counter) refuseToCreate() Result {
	return refusal(NotCreated, fmt.Sprintf("no such counter %[1]s; create it with SEQ.RAISE %[1]s <its last ID>", Quote(c.key)))
}

// admit lets an operation take IDs from a counter, and gives a missing one its first value, or refuses.
func (t *txn) admit(op *Op, c *counter) (Result, bool) {
	if t.format >= Format3 && c.rule.Hides(op) {
		return refusal(WrongCommand, fmt.Sprintf("%[1]s has a {code} FORMAT, whose numbers this route would reveal; take its IDs with SEQ.NEXT %[1]s", Quote(c.key))), false
	}
	if c.exists {
		return Result{}, true
	}
	if c.rule.Explicit || op.Has(IfPresent) {
		return c.refuseToCreate(), false
	}
	if res := t.checkSerialized(c); res.Code != OK {
		return res, false
	}
	c.value = t.origin(c)
	if t.format >= Format3 && op.Has(AfterRead) && c.value != 0 && !c.rule.tally && !t.held(c) {
		return c.refuseToStartAt(c.value), false
	}
	return Result{}, true
}

// checkFirstValue is checkSet for a missing counter, from format 3 on.
//
// A value of 0 or less is nobody's ID, but only a seed for the next INCR, so it quietly becomes the
// start. A caller may use a higher one as an ID. If it has asked with NX, it is told that the
// key exists, just as if another client had been first, and the Code is Aborted.
// With a deadline too it is refused, since that may be a lock, which nobody would ever win.
func (t *txn) checkFirstValue(op *Op, c *counter) (int64, Result) {
	if res := t.checkSerialized(c); res.Code != OK {
		return 0, res
	}
	value, start := op.value(), t.origin(c)
	if op.Has(IfMissing) && value > 0 && t.floor(c) > 0 {
		start = max(start, addSaturating(value, t.state.restore.skipped)) // the lost cluster may have had the same seed
	}
	switch {
	case start <= 0 || value >= start || c.rule.tally:
		return value, Result{Code: OK}
	case op.Has(AfterRead):
	case value <= 0 || !op.Has(IfMissing) && c.rule.Rewind == RewindIgnore:
		return start, Result{Code: OK}
	case op.Has(IfMissing) && op.Kind == OpSet && op.deadlineMs() == 0:
		return start, Result{Code: Aborted}
	case !op.Has(IfMissing) && c.rule.Rewind == RewindAllow:
		return value, Result{Code: OK}
	}
	return 0, c.refuseToStartAt(start)
}

// refuseToStartAt advises a raise that spends a number, where that leaves no gap to explain: some
// callers, such as Redisson's RIdGenerator, take the value that they read for their next ID.
func (c *counter) refuseToStartAt(start int64) Result {
	raiseTo := start
	if c.rule.Mode != Gapless {
		raiseTo = addSaturating(start, 1)
	}
	reason := fmt.Sprintf("%[1]s is missing but would count on from %[2]d, because of its START or a restore, "+
		"and this caller could take lower numbers for its IDs; create it first: SEQ.RAISE %[1]s %[3]d", Quote(c.key), start, raiseTo)
	if !c.rule.meansIDs() {
		reason += "; or " + wayToTally(c)
	}
	return refusal(StartsHigher, reason)
}

// JavaString begins a key as Spring's default RedisTemplate writes it. A length of two bytes and the name follow.
const JavaString = "\xac\xed\x00\x05t"

// checkSerialized refuses to create such a key if the rule that was meant for its name would miss it.
func (t *txn) checkSerialized(c *counter) Result {
	rest, serialized := bytes.CutPrefix(c.key, []byte(JavaString))
	if t.format < Format3 || !serialized || len(rest) < 2 || c.rule.Pattern != defaultRule.Pattern || t.catalog.Rule(rest[2:]) == c.rule {
		return Result{Code: OK}
	}
	return refusal(NotCreated, fmt.Sprintf("%[1]s is the key %[2]s as Java serializes it, so the rule %[3]s would miss it; use StringRedisTemplate, "+
		"or give it a rule of its own: SEQ.RULE SET %[1]s", Quote(c.key), Quote(rest[2:]), Quote([]byte(t.catalog.Rule(rest[2:]).Pattern))))
}
