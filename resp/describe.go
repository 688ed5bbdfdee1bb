package resp

import (
	"fmt"
	"math"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/issuer"
)

func renderInfo(c *conn, _ []op.Op, results []op.Result) {
	if results[0].Code == op.Missing {
		c.null()
		return
	}
	d := issuer.Describe(&results[0])
	seconds := d.SecondsLeft()
	local := d.Rule.Mode == rule.Local
	width, padded := d.Rule.Width(d.Value)
	secretID := d.Rule.SecretID()
	c.mapOf(9 + 2*count(local) + count(d.Rule.Paused()) + count(d.Held) + count(d.Rule.Tally()) + count(d.Database != 0) + count(secretID != "") +
		2*count(padded) + count(width.Nearly))
	c.intField("value", d.Value)
	c.intField("reserved", d.Reserved)
	c.intField("step", d.Step)
	c.field("mode", d.Rule.Mode.String())
	c.field("rate", strconv.FormatFloat(d.Rate, 'f', -1, 64))
	c.optionalField("exhausted_in_seconds", int64(min(seconds, 1<<62)), !math.IsInf(seconds, 1))
	c.intField("remaining", d.Remaining)
	c.field("lent", yesNo(d.Lent))
	c.field("rule", d.Rule.Pattern)
	if local {
		c.field("lent_to_clients", yesNo(d.LentToClients))
		c.optionalField("raised_to", d.RaisedTo, d.RaisedTo != math.MinInt64)
	}
	if d.Rule.Paused() {
		c.field("paused", "yes")
	}
	if d.Held {
		c.field("held", "yes")
	}
	if d.Rule.Tally() {
		c.field("tally", "yes")
	}
	if d.Database != 0 {
		c.intField("database", int64(d.Database))
	}
	if secretID != "" {
		c.field("secret_id", secretID)
	}
	if padded {
		seconds, ends := width.SecondsLeft(d.Rate)
		c.intField("width_remaining", width.Left)
		c.optionalField("width_exhausted_in_seconds", int64(min(seconds, 1<<62)), ends)
	}
	if width.Nearly {
		c.field("warning", fmt.Sprintf("numbers above %d outgrow the width of the FORMAT, and may not fit their column; "+
			"widen {n:width}, or set a MAX", width.Last))
	}
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
