package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
)

// A calendar names the period of a time, as one rule's ledgers show it. The names of a rule sort as its periods do.
type calendar func(time.Time) string

// calendarOf reads a key's rule when it is first needed.
func (j *join) calendarOf(ctx context.Context, key string) (calendar, error) {
	info := redis.NewMapStringInterfaceCmd(ctx, "SEQ.INFO", key)
	if err := j.client.Process(ctx, info); unlessNull(err) != nil {
		return nil, err
	}
	pattern, exists := info.Val()["rule"].(string)
	if !exists {
		return func(time.Time) string { return "" }, nil // a missing key has had no period
	}
	if j.calendars[pattern] == nil {
		rules := redis.NewMapStringInterfaceSliceCmd(ctx, "SEQ.RULE", "LIST")
		if err := j.client.Process(ctx, rules); err != nil {
			return nil, err
		}
		for _, fields := range rules.Val() {
			listed, _ := fields["pattern"].(string)
			j.calendars[listed] = newCalendar(func(name string) string { text, _ := fields[name].(string); return text })
		}
	}
	if j.calendars[pattern] == nil {
		return nil, fmt.Errorf("cannot read the rule of %s; check again, with the incrd of the cluster's release", op.Quote(key))
	}
	return j.calendars[pattern], nil
}

// newCalendar returns nil for a rule that it cannot read. Periods depend on neither the secret nor the site, so any will do.
func newCalendar(setting func(name string) string) calendar {
	r, err := rule.Listed(site.Numbered(0), true, "", setting)
	if err != nil {
		return nil
	}
	zone, err := serial.LoadZone(r.Zone)
	if err != nil {
		return nil
	}
	return func(at time.Time) string {
		return r.Template.Name(r.Template.Period(at.UnixMilli(), serial.Offset(zone, at.UnixMilli())))
	}
}
