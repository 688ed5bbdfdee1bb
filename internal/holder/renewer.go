package holder

import (
	"fmt"
	"time"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/snowflake"
)

const (
	// horizon is how far beyond its time the cluster leases.
	horizon = 10 * time.Minute
	// toleranceMs is how far the times of two nodes may differ.
	toleranceMs = 2000
	// MaxLength keeps a window, and what is left of the one before, within the horizon.
	MaxLength = horizon / 2
)

// A renewal is one look at the cluster's time, and a lease if one is due.
type renewal struct {
	done chan struct{}
	err  error
}

func newRenewal() *renewal { return &renewal{done: make(chan struct{})} }

// A renewer keeps a Holder in windows. It runs on real timers, so that no Clock can make it spin, and decides by the
// cluster's time, so that none can make it lease what it does not need.
type renewer struct {
	*Holder
	// latest is the window that came last.
	latest Window
	// gains counts the looks in a row at which the Clock had run far ahead.
	gains int
	// After windows that were of no use, it asks for no more before restUntil.
	rest      time.Duration
	restUntil time.Time
	complaint error
}

// run looks six times in a window's length, and leases when less than two thirds
// are left. So half a window is in hand when the next is asked for.
func (r *renewer) run() {
	defer close(r.ended)
	var due <-chan time.Time
	for {
		select {
		case <-r.wanted:
		case <-due:
		case <-r.life.Done():
			return
		}
		due = time.After(r.length / 6)
		err := r.renew()
		if r.life.Err() != nil {
			return
		}
		r.finish(err)
		// At the horizon, a second lease within a tick would use up another worker.
		sleep.For(r.life, max(r.length/100, time.Duration(r.latest.UnitMs)*time.Millisecond))
	}
}

func (r *renewer) finish(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewal.err = err
	close(r.renewal.done)
	r.renewal = newRenewal()
}

func (r *renewer) renew() error {
	nowMs, err := r.cluster.TimeMs(r.life)
	if err != nil {
		return err
	}
	lengthMs := r.length.Milliseconds()
	gainMs, leftMs, reachedMs := r.setTime(nowMs)
	r.gains++
	if gainMs <= lengthMs+toleranceMs {
		r.gains = 0
	}
	switch {
	case r.gains > 1:
		return fmt.Errorf("incrd: this machine's clock races: it has again gained on the cluster's, by %d ms; repair it", gainMs)
	case leftMs >= lengthMs*2/3:
		return nil
	case reachedMs > nowMs+horizon.Milliseconds()+toleranceMs:
		return fmt.Errorf("incrd: this generator's IDs have reached %s, but the cluster's time is back at %s, so no window can make them rise; "+
			"wait, or make a new generator, whose IDs will be lower", snowflake.FormatTime(reachedMs), snowflake.FormatTime(nowMs))
	case time.Now().Before(r.restUntil):
		return r.complaint
	}
	// A new worker's windows may lie below the IDs so far, and have to catch up.
	lengthMs += max(reachedMs-max(r.latest.UntilMs, nowMs), 0)
	window, err := r.cluster.Lease(r.life, min(lengthMs, horizon.Milliseconds()))
	if err != nil {
		return err
	}
	return r.accept(window)
}

// setTime returns how far the holder's time was ahead, how long the windows still last, and the time of the latest ID.
func (r *renewer) setTime(nowMs int64) (gainMs, leftMs, reachedMs int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	gainMs = r.nowMs() - nowMs
	r.originMs -= gainMs
	return gainMs, r.stock.leftMs(nowMs), r.stock.lastMs
}

// accept stocks a window. One that is of no use may follow a pause or a change of
// worker. If more do, the rests between them grow until they outlast the windows.
func (r *renewer) accept(w Window) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = w
	r.stock.add(w)
	nowMs := r.nowMs()
	switch {
	case r.stock.leftOfMs(w, nowMs) > 0:
		r.rest = 0
		return nil
	case r.rest == 0:
		r.rest = r.length / 100
		return nil
	}
	r.rest = min(2*r.rest, r.length)
	r.restUntil = time.Now().Add(r.rest)
	r.complaint = fmt.Errorf("incrd: the cluster grants windows that end by %s, but this generator is already at %s; "+
		"check this machine's clock, and the cluster's with SEQ.CLOCK", snowflake.FormatTime(w.UntilMs), snowflake.FormatTime(max(nowMs, r.stock.lastMs)))
	return r.complaint
}
