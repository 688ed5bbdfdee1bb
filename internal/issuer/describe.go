package issuer

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/raftnode"
)

// A Description is what SEQ.INFO says of a counter.
type Description struct {
	Rule rule.Rule
	// Value is exact, but need not be an ID that anyone got. Reserved is what the value would be after a crash.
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
	// Remaining is how many IDs are left, in the present period if numbering restarts.
	Remaining int64

	// current is what the next ID counts on from. It differs from Value once the counter's period is over.
	current int64
	// restartsIn is as in a rule.Pace.
	restartsIn float64
}

// A Describer adds the present time to the leader's answers about counters. It is safe for concurrent use.
type Describer struct {
	node  node
	zones *zones
}

// NewDescriber is for scripts, which have no Issuer.
func NewDescriber(node *raftnode.Node, log *slog.Logger) Describer {
	return Describer{node, newZones(log)}
}

func (dr Describer) moment() fsm.Moment {
	return fsm.Moment{NowMs: max(dr.node.Now().UnixMs, dr.node.Store().State().NowMs), ZoneOffset: dr.zones.offset}
}

// Describe reads the result of an op.KindInfo that found its key.
func (dr Describer) Describe(key []byte, res *op.Result) Description {
	info, usage, now := fsm.DecodeInfo(res.Text), res.Usage(), dr.moment()
	d := Description{
		Rule: info.Rule, Value: usage.Value, Reserved: info.Value, Step: usage.RangeSize, Rate: usage.Rate,
		Lent: info.Lent, LentToClients: info.Lent && !info.Loans.NodesOnly, RaisedTo: info.Loans.Floor,
		Held: info.Held, Database: info.Database, current: usage.Value,
	}
	if info.Rule.Step > 0 {
		d.Step = info.Rule.Step
	}
	untilNextPeriod := now.UntilNextPeriod(&d.Rule)
	if d.Rule.Dated() {
		// The answer lacks the counter's period, which this node's store has. If the two have different values, the
		// counter has just been used, and so is in the present period.
		if standing, live := dr.node.Store().Standing(key, now); live && standing.Stored == d.Value {
			d.current, untilNextPeriod = standing.Value, standing.UntilNextPeriod
		}
	}
	d.restartsIn = min(untilNextPeriod, now.UntilDeadline(info.DeadlineMs))
	_, d.Remaining = d.Rule.Following(d.current)
	return d
}

func (d *Description) pace() rule.Pace { return rule.Pace{Rate: d.Rate, RestartsIn: d.restartsIn} }

// Lasts is the seconds until the counter has issued so many IDs. It is +Inf if the counter is idle, or restarts sooner.
func (d *Description) Lasts(ids int64) float64 { return d.pace().Lasts(ids) }

// Width reports false unless the rule has a width that the counter can outgrow.
func (d *Description) Width() (rule.Width, bool) { return d.Rule.Width(d.current) }

// Outlook says when the counter runs out.
func (d *Description) Outlook() rule.Outlook { return d.Rule.Outlook(d.current, d.pace()) }

// Warning returns the warning of SEQ.INFO, or the empty string. is may be nil, as in a script, which never uses a
// node's own ranges.
func (d *Description) Warning(is *Issuer, key []byte) string {
	var warnings []string
	if width, _ := d.Width(); width.Nearly {
		warnings = append(warnings, fmt.Sprintf("numbers above %d outgrow the width of the FORMAT, and may not fit their column; "+
			"widen {n:width}, or set a MAX", width.Last))
	}
	if is != nil && d.Rule.Mode == rule.Local && is.LacksPlace(key) {
		warnings = append(warnings, fmt.Sprintf("this node has its limit of %d local keys, so it keeps no range of this one, and "+
			"cannot serve it without a quorum; give MODE local to fewer keys", MaxLocalKeys))
	}
	return strings.Join(warnings, ". Also, ")
}
