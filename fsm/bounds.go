package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

var appliedOverflow = failed("ERR applied increment would overflow")

// incrWithin only chooses the amount, and leaves the increment to incr, so every rule of INCRBY applies.
func (t *txn) incrWithin(o *op.Op, c *counter) op.Result {
	if c.rule.Dated() {
		return c.refuseDated()
	}
	if res := t.admit(o, c); res.Code != op.OK {
		return res
	}
	n, res := fitBounds(o.Bounds(), c.rule, c.value, o.Delta())
	if res.Code != op.Pending {
		return res
	}
	if n > t.maxCount() { // a counter that saturates at a lower bound takes more IDs than were asked for
		return op.Failure(t.quota.CountRefusal())
	}
	if deadlineMs, changes := o.DeadlineAfterIncr(t.nowMs, c.deadlineMs); changes {
		if failure := t.checkDeadline(c, deadlineMs); deadlineMs != 0 && failure.Code == op.Failed {
			return failure
		}
		c.deadlineMs = deadlineMs
	}
	res = t.incr(new(op.Incr(o.Key, n)), c)
	if res.Code == op.Failed {
		return res
	}
	if t.expired(c) {
		t.remove(c)
	}
	return res.WithApplied(n)
}

// fitBounds returns how many steps a counter moves when n are asked for, with a Pending result. Any other result is the
// operation's answer. The rule's MAX is not a bound here: passing MAX is an error.
func fitBounds(b op.Bounds, r *rule.Rule, value, n int64) (int64, op.Result) {
	idsUpTo := func(limit int64) int64 {
		_, count := r.FollowingUpTo(value, limit)
		return count
	}
	stepsDownTo := func(limit int64) uint64 { return uint64(value-limit) / uint64(r.Increment) }
	above := func(n int64) bool {
		if n > 0 {
			return n > idsUpTo(b.Upper)
		}
		return value > b.Upper && uint64(-n) <= stepsDownTo(b.Upper+1)
	}
	below := func(n int64) bool {
		if n > 0 {
			return value < b.Lower && n <= idsUpTo(b.Lower-1)
		}
		return value < b.Lower || uint64(-n) > stepsDownTo(b.Lower)
	}
	over, bound := above(n), b.Lower
	if over {
		bound = b.Upper
	}
	switch {
	case !over && !below(n):
		return n, op.Result{}
	case !b.Saturate:
		return 0, op.Number(value)
	case (bound-value < 0) != (bound < value):
		return 0, appliedOverflow
	case over && value <= bound:
		n = idsUpTo(bound)
	case over:
		n = -int64(stepsDownTo(bound+1)) - 1
	case value < bound:
		n = idsUpTo(bound-1) + 1
	default:
		n = -int64(stepsDownTo(bound))
	}
	if above(n) || below(n) { // no step of the stride lies between the bounds
		return 0, op.Number(value)
	}
	return n, op.Result{}
}
