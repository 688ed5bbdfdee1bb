package issuer

import (
	"math"

	"github.com/incrd/incrd/fsm"
)

// rateScale is the unit of a rate in a result: thousandths of an ID per second.
const rateScale = 1000

// A Description is what SEQ.INFO says of a counter.
type Description struct {
	Rule fsm.Rule
	// Value is the last ID issued; Reserved is what a crash would make of it.
	Value, Reserved int64
	// Step is the size of the latest range lease, or 0 if there is none.
	Step int64
	Lent bool
	// Rate is in IDs per second.
	Rate float64
	// Remaining is how many IDs are left.
	Remaining int64
}

// Describe reads the result of an fsm.OpInfo that found its key.
func Describe(res *fsm.Result) Description {
	info := fsm.DecodeInfo(res.Text)
	d := Description{
		Rule: info.Rule, Value: res.N, Reserved: info.Value, Step: res.M, Lent: info.Lent, Rate: float64(res.K) / rateScale,
	}
	if info.Rule.Step > 0 {
		d.Step = info.Rule.Step
	}
	_, d.Remaining = info.Rule.Following(d.Value)
	return d
}

// SecondsLeft is the time until the counter runs out at its recent rate, or +Inf.
func (d *Description) SecondsLeft() float64 {
	switch {
	case d.Remaining == 0:
		return 0
	case d.Rate == 0:
		return math.Inf(1)
	default:
		return float64(d.Remaining) / d.Rate
	}
}

// describe adds to the store's account of a counter what only the leader knows.
func (l *leader) describe(op *fsm.Op, res *fsm.Result) {
	c := l.counters[string(op.Key)]
	if op.Kind != fsm.OpInfo || res.Code != fsm.OK || c == nil {
		return
	}
	if c.holder != 0 {
		res.N = c.value
	}
	if c.rule.Cached() {
		res.M = c.sizer.Size()
	}
	res.K = int64(min(c.recentRate()*rateScale, 1<<62))
}
