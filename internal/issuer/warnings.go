package issuer

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/snowflake"
)

const (
	// The log names the counter that runs out first, since the metrics name no key.
	counterReminder = 10 * time.Minute
	// At the rate of one burst of requests, most widths would soon be outgrown. So the log waits for a use after steadyTime.
	steadyTime = 10 * time.Second

	maxRemedy   = "raise its MAX, or move to a new key and pause this one"
	widthRemedy = "longer IDs may not fit their column; widen {n:width}, or set a MAX"

	generatorWarning  = 365 * 24 * time.Hour
	generatorReminder = 24 * time.Hour

	// LeadTolerance is the lead of the store's time that two leaders with good clocks can cause.
	LeadTolerance = 2 * time.Second
	leadReminder  = 10 * time.Minute
)

// warnings logs counters that are about to run out and a store whose time is wrong. The fields say when each was last logged.
type warnings struct {
	log          *slog.Logger
	ofCounters   map[string]time.Time // by message
	ofCache      time.Time
	ofLead       time.Time // zero while the store's time has no lead
	ofGenerators map[string]time.Time
	// sightings has the counters of the latest forecast that need attention.
	sightings map[string]sighting
}

// A sighting says since when a counter has needed attention, and how many IDs it had left at the latest forecast.
type sighting struct {
	since     time.Time
	remaining int64
}

func newWarnings(log *slog.Logger) *warnings {
	return &warnings{log: log, ofCounters: map[string]time.Time{}, ofGenerators: map[string]time.Time{}}
}

// counterWarning is empty for a counter that needs no attention.
func counterWarning(o rule.Outlook) string {
	switch soon := o.Seconds < rule.Soon.Seconds(); {
	case o.Seconds == 0 && o.OfWidth:
		return "a counter outgrows the width of its FORMAT with its next ID, and " + widthRemedy
	case o.Seconds == 0:
		return "a counter has run out; " + maxRemedy
	case soon && o.OfWidth:
		return "a counter outgrows the width of its FORMAT within 30 days at its present rate, and " + widthRemedy
	case soon:
		return "a counter runs out within 30 days at its present rate; " + maxRemedy
	case o.NearlySpent && o.OfWidth:
		return "at most a tenth is left until a counter outgrows the width of its FORMAT, and " + widthRemedy
	case o.NearlySpent:
		return "a counter has at most a tenth of its IDs left; " + maxRemedy
	default:
		return ""
	}
}

func (w *warnings) give(forecast *cache.Forecast) {
	sightings := map[string]sighting{}
	for _, n := range forecast.Nearest {
		message := counterWarning(n.Outlook)
		if message == "" {
			break
		}
		last := w.sightings[n.Key]
		since := cmp.Or(last.since, time.Now())
		sightings[n.Key] = sighting{since, n.Remaining}
		steady := time.Since(since) >= steadyTime && n.Remaining < last.remaining
		if n.OfWidth && !n.NearlySpent && !steady || time.Since(w.ofCounters[message]) < counterReminder {
			continue
		}
		w.ofCounters[message] = time.Now()
		log := w.log.With("key", op.Quote(n.Key))
		if n.Seconds < rule.Soon.Seconds() {
			log = log.With("time_left", time.Duration(n.Seconds)*time.Second)
		}
		log.Warn(message, "remaining", n.Remaining)
	}
	w.sightings = sightings
	if forecast.Overflows > 0 && time.Since(w.ofCache) >= counterReminder {
		w.ofCache = time.Now()
		w.log.Warn("more keys are in use than the cache holds, and the others need a commit for each ID; give the nodes more memory", "keys", forecast.Keys)
	}
}

func (w *warnings) noteGenerators(generators []op.Generator, nowMs int64) {
	for _, g := range generators {
		if !g.InUse(nowMs) || g.EndMs()-nowMs >= generatorWarning.Milliseconds() || time.Since(w.ofGenerators[g.Name]) < generatorReminder {
			continue
		}
		w.ofGenerators[g.Name] = time.Now()
		message := "a Snowflake generator runs out within a year"
		if g.EndMs() <= nowMs {
			message = "a Snowflake generator has run out"
		}
		w.log.Warn(message+"; move to one with a later EPOCH or more time bits", "generator", g.Name, "runs_out", snowflake.FormatTime(g.EndMs()))
	}
}

func (w *warnings) noteLead(lead time.Duration) {
	switch {
	case lead > LeadTolerance && time.Since(w.ofLead) >= leadReminder:
		w.ofLead = time.Now()
		w.log.Warn("the store's time is ahead of the majority's, so dates and expiry are wrong; "+
			"once the clocks are right, run SEQ.CLOCK RESET", "lead", lead.Round(time.Second).String())
	case lead == 0 && !w.ofLead.IsZero():
		w.ofLead = time.Time{}
		w.log.Info("the store's time is the majority's again")
	}
}
