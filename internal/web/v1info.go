package web

import (
	"math"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// A counterInfo has the fields of SEQ.INFO. A nil part leaves out its fields.
type counterInfo struct {
	Value       int64   `json:"value,string"`
	Reserved    int64   `json:"reserved,string"`
	Step        int64   `json:"step,string"`
	Mode        string  `json:"mode"`
	Rule        string  `json:"rule"`
	Rate        float64 `json:"rate"`
	Remaining   int64   `json:"remaining,string"`
	SecondsLeft *int64  `json:"exhausted_in_seconds,string"`
	Lent        bool    `json:"lent"`
	Paused      bool    `json:"paused"`
	Held        bool    `json:"held"`
	Tally       bool    `json:"tally"`
	Database    uint8   `json:"database,omitempty"`
	SecretID    string  `json:"secret_id,omitempty"`
	Warning     string  `json:"warning,omitempty"`
	*localInfo
	*widthInfo
}

type localInfo struct {
	LentToClients bool   `json:"lent_to_clients"`
	RaisedTo      *int64 `json:"raised_to,string"`
}

type widthInfo struct {
	WidthRemaining   int64  `json:"width_remaining,string"`
	WidthSecondsLeft *int64 `json:"width_exhausted_in_seconds,string"`
}

func serveInfo(c *call) error {
	res, err := c.run(op.Op{Kind: op.KindInfo, Key: c.key})
	if err != nil {
		return err
	} else if res.Code == op.Missing { // not counted as a refusal, since SEQ.INFO gives null
		return refusalProblem(op.Refuse(op.NotCreated, "no counter has the key "+op.Quote(c.key)+"; it is unused, or has expired or been deleted"))
	}
	d := c.Issuer.Describe(c.key, &res)
	info := counterInfo{
		Value: d.Value, Reserved: d.Reserved, Step: d.Step, Mode: d.Rule.Mode.String(), Rule: jsonText(d.Rule.Pattern), Rate: d.Rate,
		Remaining: d.Remaining, SecondsLeft: wholeSeconds(d.Lasts(d.Remaining)),
		Lent: d.Lent, Paused: d.Rule.Paused(), Held: d.Held, Tally: d.Rule.Tally(),
		Database: d.Database, SecretID: d.Rule.SecretID(), Warning: d.Warning(c.Issuer, c.key),
	}
	if d.Rule.Mode == rule.Local {
		info.localInfo = &localInfo{LentToClients: d.LentToClients}
		if d.RaisedTo != math.MinInt64 {
			info.RaisedTo = &d.RaisedTo
		}
	}
	if width, padded := d.Width(); padded {
		info.widthInfo = &widthInfo{width.Left, wholeSeconds(d.Lasts(width.Left))}
	}
	writeObject(c, info)
	return nil
}

// wholeSeconds is null for a time that never ends.
func wholeSeconds(forecast float64) *int64 {
	if seconds, finite := rule.WholeSeconds(forecast); finite {
		return &seconds
	}
	return nil
}
