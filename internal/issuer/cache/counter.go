package cache

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/ranges"
)

// A rangeLease is the leader's right to serve the next left IDs after value. Without a grant, left is 0.
type rangeLease struct {
	value, left int64 // value is the last ID served
	// low is the number of IDs left at which to ask for more, or one of the states below.
	low        int64
	deadlineMs int64 // exact
	rule       *rule.Rule
}

const (
	// queued means that the counter is in the cache's refills.
	queued = -1
	// asked means that more IDs are on their way, or that there are no more.
	asked = -2
	// followed means that the rule allows no range lease, and that Follow keeps the value up to date.
	followed = -3
	// doubted means that the counter has no range lease, and that the store may have another value or rule for it.
	doubted = -4
	// gone means that the store no longer has the counter. It stays until the next census, so that a key which is
	// deleted and used again keeps its rate and the size of its ranges.
	gone = -5
)

// details has the fields of a counter that an INCR does not need.
type details struct {
	grantIndex int64 // of the entry that granted its range lease; 0 for none
	// storedDeadlineMs is the store's, which may be a little later than the exact deadline.
	storedDeadlineMs int64
	long             *[]byte // a key that does not fit its slot
	// talliedLeft minus left is how many IDs have been served that sizer and rate have not counted yet.
	talliedLeft int64
	sizer       ranges.Sizer
	rate        rate
}

func (l *rangeLease) expired(nowMs int64) bool { return l.deadlineMs != 0 && l.deadlineMs <= nowMs }

// serves reports whether the operation's database may use a counter as it is. Otherwise the store must
// refuse the operation, or record that the key now belongs to that database.
func (c *Cache) serves(k counter, o *op.Op) bool {
	return o.Database == 0 || o.Database == k.database || c.sharedKeys || k.database == 0 && o.Kind.Reads()
}

// serveCounter answers an operation on a counter that has a range lease. Kinds that are not listed go through the log.
func (c *Cache) serveCounter(k counter, o *op.Op, res *op.Result) Answer {
	if k.expired(c.now.UnixMs) || !c.serves(k, o) {
		return NeedsLog
	}
	switch o.Kind {
	case op.KindIncr, op.KindNext:
		return c.issue(k, o, res)
	case op.KindNextWith:
		if !o.FitsRange() {
			return NeedsLog
		}
		return c.issue(k, o, res)
	case op.KindIncrWithin:
		return c.takeWithin(k, o, res)
	case op.KindGet:
		*res = op.Reading{Value: k.value, DeadlineMs: k.deadlineMs, NowMs: c.now.UnixMs}.Result()
		return Served
	case op.KindSet:
		if !o.Has(op.IfMissing) {
			return NeedsLog
		}
		*res = op.Assignment{Old: k.value, Existed: true}.Result()
		return Served
	case op.KindExpire:
		return c.moveDeadline(k, o, res)
	case op.KindInfo:
		return NotLeased // the store gives its own value, and Describe adds the exact value
	case op.KindSpec, op.KindLookUp, op.KindLookUpRequest:
		return NotLeased // these do not depend on the value
	default:
		return NeedsLog
	}
}

// take moves a counter on by n IDs, or reports false.
func (c *Cache) take(k counter, n int64) bool {
	if n <= 0 || n > k.left {
		return false
	}
	k.value += n * k.rule.Increment
	k.left -= n
	if k.left <= k.low {
		c.queueRefill(k)
	}
	return true
}

func (c *Cache) issue(k counter, o *op.Op, res *op.Result) Answer {
	if o.Has(op.Once) || k.rule.Hides(o) || !c.take(k, o.IDs()) {
		return NeedsLog
	}
	if o.Kind.Formats() {
		*res = k.rule.IssueFor(o, k.value).Result()
	} else {
		res.SetIssue(k.value, k.rule.Increment)
	}
	return Served
}

// takeWithin serves an increment that stays within its bounds, or that is not applied because it would pass the upper bound.
func (c *Cache) takeWithin(k counter, o *op.Op, res *op.Result) Answer {
	n, bounds := o.IDs(), o.Bounds()
	first, available := k.rule.Following(k.value)
	if n == 0 || n > available {
		return NeedsLog
	}
	last := first + (n-1)*k.rule.Increment
	if last > bounds.Upper && !bounds.Saturate {
		*res = op.Issue{Last: k.value}.Result()
		return Served
	}
	deadlineMs, _ := o.DeadlineAfterIncr(c.now.UnixMs, k.deadlineMs)
	if last < bounds.Lower || last > bounds.Upper || !k.coversDeadline(deadlineMs) || c.issue(k, o, res) != Served {
		return NeedsLog
	}
	k.deadlineMs, *res = deadlineMs, res.WithApplied(n)
	return Served
}

// coversDeadline reports whether a deadline lies within the time that the store has leased.
func (k counter) coversDeadline(ms int64) bool {
	return ms == k.deadlineMs || k.deadlineMs != 0 && ms > k.deadlineMs && ms <= k.storedDeadlineMs
}

// moveDeadline serves an EXPIRE whose new deadline lies within the time that the store has leased.
func (c *Cache) moveDeadline(k counter, o *op.Op, res *op.Result) Answer {
	deadlineMs, applies := o.NewDeadline(c.now.UnixMs, k.deadlineMs)
	if k.deadlineMs == 0 || applies && !k.coversDeadline(deadlineMs) {
		return NeedsLog
	}
	if applies {
		k.deadlineMs = deadlineMs
	}
	*res = op.ChangedResult(applies)
	return Served
}
