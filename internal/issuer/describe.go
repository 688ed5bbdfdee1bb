package issuer

import (
	"fmt"
	"math"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// A Description is what SEQ.INFO says of a counter.
type Description struct {
	Rule rule.Rule
	// Value is the last ID issued; Reserved is the value that the key would have after a crash.
	Value, Reserved int64
	// Step is the size of the latest range lease, or 0 if there is none.
	Step int64
	// LentToClients leaves out the ranges that are known to have gone to nodes.
	Lent, LentToClients bool
	// Held means that the key waits for a raise, after a restore.
	Held bool
	// Database is the one that the key belongs to, or 0.
	Database uint8
	// RaisedTo is the value above which the nodes serve a local key from their ranges, or math.MinInt64.
	RaisedTo int64
	// Rate is in IDs per second.
	Rate float64
	// Remaining is how many IDs are left.
	Remaining int64
}

// Describe reads the result of an op.KindInfo that found its key.
func Describe(res *op.Result) Description {
	info, usage := fsm.DecodeInfo(res.Text), res.Usage()
	d := Description{
		Rule: info.Rule, Value: usage.Value, Reserved: info.Value, Step: usage.RangeSize, Rate: usage.Rate,
		Lent: info.Lent, LentToClients: info.Lent && !info.Loans.NodesOnly, RaisedTo: info.Loans.Floor,
		Held: info.Held, Database: info.Database,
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

// Warning returns the warning of SEQ.INFO, or the empty string. is may be nil, as in a script, which never uses a
// node's own ranges.
func (d *Description) Warning(is *Issuer, key []byte) string {
	var warnings []string
	if width, _ := d.Rule.Width(d.Value); width.Nearly {
		warnings = append(warnings, fmt.Sprintf("numbers above %d outgrow the width of the FORMAT, and may not fit their column; "+
			"widen {n:width}, or set a MAX", width.Last))
	}
	if is != nil && d.Rule.Mode == rule.Local && is.LacksPlace(key) {
		warnings = append(warnings, fmt.Sprintf("this node has its limit of %d local keys, so it keeps no range of this one, and "+
			"cannot serve it without a quorum; give MODE local to fewer keys", MaxLocalKeys))
	}
	return strings.Join(warnings, ". Also, ")
}

// An Outlook says when a counter runs out, at whichever comes first of its MAX and its width.
type Outlook struct {
	// Remaining is how many IDs are left within that limit.
	Remaining int64
	// Seconds is +Inf if the counter is not in use, or if its numbering restarts sooner.
	Seconds float64
	// OfWidth means that the limit is the width of its {n:width}, and not its MAX.
	OfWidth bool
}

// Outlook ignores a width that the counter has already outgrown, since the counter goes on issuing.
func (d *Description) Outlook() Outlook {
	if width, padded := d.Rule.Width(d.Value); padded && d.Value <= width.Last {
		if seconds, ends := width.SecondsLeft(d.Rate); ends {
			return Outlook{width.Left, seconds, true}
		}
	}
	seconds := d.SecondsLeft()
	if period := d.Rule.PeriodLength(); period > 0 && seconds > period.Seconds() {
		seconds = math.Inf(1)
	}
	return Outlook{Remaining: d.Remaining, Seconds: seconds}
}
