package issuer

import (
	"log/slog"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/snowflake"
)

const (
	// The log names the counter that runs out first, since the metrics name no key.
	counterWarning  = 30 * 24 * time.Hour
	counterReminder = 10 * time.Minute

	widthRemedy = "longer IDs may not fit their column; widen {n:width}, or set a MAX"

	generatorWarning  = 365 * 24 * time.Hour
	generatorReminder = 24 * time.Hour

	// LeadTolerance is the lead of the store's time that two leaders with good clocks can cause.
	LeadTolerance = 2 * time.Second
	leadReminder  = 10 * time.Minute
)

// warnings logs counters that are about to run out and a store whose time is wrong. The fields say when each was last logged.
type warnings struct {
	log                         *slog.Logger
	ofCounter, ofWidth, ofCache time.Time
	ofLead                      time.Time // zero while the store's time has no lead
	ofGenerators                map[string]time.Time
}

func newWarnings(log *slog.Logger) *warnings {
	return &warnings{log: log, ofGenerators: map[string]time.Time{}}
}

func (w *warnings) give(forecast *cache.Forecast, nowMs int64) {
	if forecast.SpendRate > 1/counterWarning.Seconds() && time.Since(w.ofCounter) >= counterReminder {
		w.ofCounter = time.Now()
		message := "a counter runs out within 30 days at its present rate; raise its MAX or move to a new key"
		if forecast.OfWidth {
			message = "a counter outgrows the width of its FORMAT within 30 days at its present rate, and " + widthRemedy
		}
		w.log.Warn(message, "key", op.Quote(forecast.Key), "time_left", time.Duration(1/forecast.SpendRate)*time.Second)
	}
	if forecast.NearWidth != "" && time.Since(w.ofWidth) >= counterReminder {
		w.ofWidth = time.Now()
		w.log.Warn("less than a tenth is left until a counter outgrows the width of its FORMAT, and "+widthRemedy,
			"key", op.Quote([]byte(forecast.NearWidth)))
	}
	if forecast.Overflows > 0 && time.Since(w.ofCache) >= counterReminder {
		w.ofCache = time.Now()
		w.log.Warn("more keys are in use than the cache holds, and the others need a commit for each ID; give the nodes more memory", "keys", forecast.Keys)
	}
	for name, endMs := range forecast.EndsMs {
		if endMs-nowMs < generatorWarning.Milliseconds() && time.Since(w.ofGenerators[name]) >= generatorReminder {
			w.ofGenerators[name] = time.Now()
			w.log.Warn("a Snowflake generator runs out within a year; move to one with a later EPOCH or more time bits",
				"generator", name, "runs_out", snowflake.FormatTime(endMs))
		}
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
