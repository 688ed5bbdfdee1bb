package fsm

var appliedOverflow = failed("ERR applied increment would overflow")

// Bounds limit the value that an OpIncrWithin may leave.
type Bounds struct {
	Lower, Upper int64
	// Saturate takes a counter to the bound that it would pass. Otherwise it stays as it is.
	Saturate bool
}

// incrWithin only chooses an amount. incr applies it, and so it obeys every rule that INCRBY does.
func (t *txn) incrWithin(op *Op, c *counter) Result {
	if c.rule.template.Dated() {
		return c.refuseDated()
	}
	if failure, ok := t.admit(op, c); !ok {
		return failure
	}
	n, res := op.Bounds().fit(c.rule, c.value, op.delta())
	if res.Code != Pending {
		return res
	}
	if deadlineMs, changes := op.DeadlineAfterIncr(t.nowMs, c.deadlineMs); changes {
		if failure := t.checkDeadline(c, deadlineMs); deadlineMs != 0 && failure.Code == Failed {
			return failure
		}
		c.deadlineMs = deadlineMs
	}
	res = t.incr(new(IncrOp(op.Key, n)), c)
	if res.Code == Failed {
		return res
	}
	if t.expired(c) {
		t.remove(c)
	}
	return res.WithApplied(n)
}

// DeadlineAfterIncr gives the deadline that an OpIncrWithin sets in place of
// current, and whether it sets one. 0 is none.
func (op *Op) DeadlineAfterIncr(nowMs, current int64) (int64, bool) {
	if op.Has(KeepTTL) || op.Has(IfMissing) && current != 0 {
		return current, false
	}
	return op.deadline(nowMs), true
}

// Slides reports whether the operation would move a deadline each time that it is repeated.
func (op *Op) Slides() bool {
	return op.Kind == OpIncrWithin && op.Has(Relative) && !op.Has(IfMissing)
}

// fit returns how many steps a counter moves when n are asked for, or else the result.
// The rule's MAX is no bound here: to pass that is an error.
func (b Bounds) fit(rule *Rule, value, n int64) (int64, Result) {
	idsUpTo := func(limit int64) int64 {
		_, count := rule.followingUpTo(value, limit)
		return count
	}
	stepsDownTo := func(limit int64) uint64 { return uint64(value-limit) / uint64(rule.Increment) }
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
		return n, Result{}
	case !b.Saturate:
		return 0, number(value)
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
		return 0, number(value)
	}
	return n, Result{}
}
