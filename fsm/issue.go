package fsm

import (
	"fmt"
	"math"
)

var overflow = refusal("increment or decrement would overflow")

func (c *counter) refuseDated() Result {
	return refusal(fmt.Sprintf("%s has a dated FORMAT, so its numbers restart; take them with SEQ.NEXT", Quote(c.key)))
}

func (c *counter) refuseToCreate() Result {
	return refusal(fmt.Sprintf("no such counter %[1]s; create it with SEQ.RAISE %[1]s <its last ID>", Quote(c.key)))
}

// origin is the value that a new key, or a new period, counts up from.
func (t *txn) origin(c *counter) int64 {
	origin := int64(0)
	if c.rule.HasStart {
		origin = c.rule.Start - 1
	}
	if !c.exists && t.state.floor > 0 {
		origin = max(origin, t.state.floor)
	}
	return origin
}

// admit gives a missing counter its first value, or refuses to create it.
func (t *txn) admit(op *Op, c *counter) (Result, bool) {
	if c.exists {
		return Result{}, true
	}
	if c.rule.Explicit || op.Has(IfPresent) {
		return c.refuseToCreate(), false
	}
	c.value = t.origin(c)
	return Result{}, true
}

// take advances the counter over at least need and at most want IDs, and
// returns the first of them and their number.
func (c *counter) take(want, need int64) (first, count int64, failure Result) {
	first, available := c.rule.Following(c.value)
	if available < need {
		if c.rule.Max == math.MaxInt64 {
			return 0, 0, overflow
		}
		return 0, 0, refusal(fmt.Sprintf("%[1]s would pass its MAX of %[2]d; raise that with SEQ.RULE SET %[1]s MAX <n>",
			Quote(c.key), c.rule.Max))
	}
	count = min(want, available)
	c.value = first + (count-1)*c.rule.Increment
	c.marks |= issued
	return first, count, Result{}
}

func (c *counter) issue() Issue {
	return Issue{Last: c.value, Step: c.rule.Increment, Local: c.rule.Mode == Local}
}

func (t *txn) incr(op *Op, c *counter) Result {
	if c.rule.template.Dated() {
		return c.refuseDated()
	}
	if failure, ok := t.admit(op, c); !ok {
		return failure
	}
	n := op.delta()
	if n <= 0 {
		return t.decr(n, c)
	}
	_, count, failure := c.take(n, n)
	if count == 0 {
		return failure
	}
	t.save(c)
	return c.issue().Result()
}

func (t *txn) decr(n int64, c *counter) Result {
	delta := n * c.rule.Increment
	value := c.value + delta
	if delta/c.rule.Increment != n || value > c.value {
		return overflow
	}
	if value < c.value && (c.exists || t.state.floor > 0) {
		if failure := c.checkRewind(); failure.Code == Failed {
			return failure
		}
	}
	c.value = value
	t.save(c)
	return number(value)
}

func (t *txn) next(op *Op, c *counter) Result {
	if op.Has(Once) {
		if res, answered := t.recallOnce(op); answered {
			return res
		}
	}
	if failure, ok := t.admit(op, c); !ok {
		return failure
	}
	if c.rule.Dated() {
		t.enterPeriod(c)
		c.deadlineMs = 0
	}
	_, count, failure := c.take(1, 1)
	if count == 0 {
		return failure
	}
	t.save(c)
	issue := c.issue()
	issue.Text = c.rule.template.Render(c.period, c.value)
	// If an entry was never committed, another request may have got its ID.
	if uncertain := t.before != nil; op.Has(Once) && !uncertain {
		t.recordOnce(op, issue)
	}
	return issue.Result()
}
