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
		c.Null()
		return
	}
	d := issuer.Describe(&results[0])
	seconds := d.SecondsLeft()
	local := d.Rule.Mode == rule.Local
	width, padded := d.Rule.Width(d.Value)
	secretID := d.Rule.SecretID()
	c.Map(9 + 2*count(local) + count(d.Rule.Paused()) + count(d.Held) + count(d.Rule.Tally()) + count(d.Database != 0) + count(secretID != "") +
		2*count(padded) + count(width.Nearly))
	c.IntField("value", d.Value)
	c.IntField("reserved", d.Reserved)
	c.IntField("step", d.Step)
	c.Field("mode", d.Rule.Mode.String())
	c.Field("rate", strconv.FormatFloat(d.Rate, 'f', -1, 64))
	c.OptionalField("exhausted_in_seconds", int64(min(seconds, 1<<62)), !math.IsInf(seconds, 1))
	c.IntField("remaining", d.Remaining)
	c.Field("lent", yesNo(d.Lent))
	c.Field("rule", d.Rule.Pattern)
	if local {
		c.Field("lent_to_clients", yesNo(d.LentToClients))
		c.OptionalField("raised_to", d.RaisedTo, d.RaisedTo != math.MinInt64)
	}
	if d.Rule.Paused() {
		c.Field("paused", "yes")
	}
	if d.Held {
		c.Field("held", "yes")
	}
	if d.Rule.Tally() {
		c.Field("tally", "yes")
	}
	if d.Database != 0 {
		c.IntField("database", int64(d.Database))
	}
	if secretID != "" {
		c.Field("secret_id", secretID)
	}
	if padded {
		seconds, ends := width.SecondsLeft(d.Rate)
		c.IntField("width_remaining", width.Left)
		c.OptionalField("width_exhausted_in_seconds", int64(min(seconds, 1<<62)), ends)
	}
	if width.Nearly {
		c.Field("warning", fmt.Sprintf("numbers above %d outgrow the width of the FORMAT, and may not fit their column; "+
			"widen {n:width}, or set a MAX", width.Last))
	}
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
