package simulation

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// The weather is what sets one schedule apart from others.
type weather struct {
	// calm schedules have only what an operator plans, so they may skip no number.
	calm bool
	// latency is the usual bound on a message or a write. With stalls, some take a thousand times as long.
	latency       time.Duration
	stalls, lossy bool
	// requestGap and faultGap bound the time between two requests, and two faults.
	requestGap, faultGap time.Duration
	// skew bounds how far a wall clock is from the truth.
	skew time.Duration
	// With leaps, all clocks go wrong together. Expiry then promises nothing, so no key has a deadline.
	leaps  bool
	limits cache.Limits
	// lull is set while requests come minutes apart, so that hours pass in few events.
	lull   bool
	mended bool
}

func (w *world) pickWeather() weather {
	calm := w.oneIn(6)
	return weather{
		calm: calm, stalls: !calm && w.oneIn(2), lossy: !calm && w.oneIn(2), leaps: !calm && w.oneIn(5),
		latency:    pick(w, 200*time.Microsecond, 2*time.Millisecond, 10*time.Millisecond),
		requestGap: pick(w, 10*time.Millisecond, 30*time.Millisecond, 100*time.Millisecond),
		faultGap:   pick(w, 300*time.Millisecond, time.Second, 3*time.Second),
		skew:       pick(w, 0, 0, maxSkew),
		limits:     cache.Limits{Keys: pick(w, 1, 3, 100, 100), KeyBytes: 1000, RoundLeases: pick(w, 1, 100), RoundLookUps: pick(w, 1, 100)},
	}
}

// delay is how long something takes that is usually done within a time.
func (w *world) delay(usual time.Duration) time.Duration {
	if w.weather.stalls && w.oneIn(300) {
		return w.upTo(pick(w, electionTimeout, 3*leaseLength))
	}
	return w.upTo(usual)
}

// interval is the time until a timer fires again. Timers may always be late, and in a lull they are.
func (w *world) interval(usual time.Duration) time.Duration {
	if w.weather.lull {
		return w.upTo(2 * time.Minute)
	}
	return usual/2 + w.upTo(usual)
}

func (w *world) scheduleFaults() {
	w.after(w.interval(w.weather.faultGap), func() {
		if w.weather.mended {
			return
		}
		victim := w.leader()
		if victim == nil || w.oneIn(4) {
			victim = pick(w, w.nodes...)
		}
		fault := pick(w, w.handOver, w.handOver, w.upgrade, w.compact, w.stepClock)
		if !w.weather.calm && !w.oneIn(3) {
			fault = pick(w, w.crash, w.crash, w.pause, w.pauseForHours, w.isolate, w.isolate, w.elect)
		}
		if w.weather.leaps && w.oneIn(3) {
			fault = w.leap
		}
		if victim.running() && !w.weather.lull {
			fault(victim)
		}
		w.scheduleFaults()
	})
}

func (w *world) handOver(n *node) {
	if n.tenure != nil {
		w.note("handover", "from %s", n.name)
		n.tenure.resign(pick(w, w.nodes...))
	}
}

func (w *world) upgrade(n *node) {
	if w.maxFormat < dataformat.Newest() && n.tenure != nil {
		w.maxFormat = dataformat.Newest()
		n.tenure.resign(nil)
	}
}

func (w *world) compact(n *node) {
	w.note("snapshot", "%s", n.name)
	n.takeSnapshot()
}

func (w *world) stepClock(n *node) {
	n.stepClock()
	w.note("clock step", "%s is off by %v", n.name, n.skew)
}

// elect deposes a leader that has done nothing wrong.
func (w *world) elect(*node) { pick(w, w.nodes...).campaign() }

// replace lets another node win at once, or leaves that to the timers.
func (w *world) replace() {
	if w.oneIn(2) {
		w.after(w.upTo(5*time.Millisecond), func() { w.elect(nil) })
	}
}

func (w *world) outage() time.Duration {
	return w.upTo(pick(w, 10*time.Millisecond, 2*leaseLength, 2*leaseLength, 2*leaderWait))
}

func (w *world) crash(n *node) {
	n.crash()
	w.replace()
	w.after(w.outage(), func() { w.restart(n) })
}

func (w *world) restart(n *node) {
	if n.process == nil {
		w.note("restart", "%s", n.name)
		n.start()
	}
}

func (w *world) pause(n *node) {
	w.note("pause", "%s", n.name)
	n.paused = true
	w.replace()
	w.after(w.outage(), n.resume)
}

// pauseForHours catches a node with a request in flight, if it can. The others go
// on, and forget the request's results.
func (w *world) pauseForHours(n *node) {
	if w.counts["long pause"] > 0 {
		return
	}
	w.takeGapless(n)
	w.after(w.upTo(4*w.weather.latency), func() {
		if !n.running() || w.weather.mended {
			return
		}
		w.note("long pause", "%s", n.name)
		n.paused = true
		w.after(time.Second, func() { w.weather.lull = !w.weather.mended })
		w.after(time.Second+w.upTo(pick(w, 20*time.Minute, 3*time.Hour)), func() {
			w.weather.lull = false
			w.after(2*time.Minute*time.Duration(w.random.IntN(2)), n.resume)
		})
	})
}

func (w *world) isolate(n *node) {
	w.note("partition", "%s", n.name)
	side := w.counts["partition"]
	cutOff := []*node{n}
	if w.oneIn(3) {
		cutOff = append(cutOff, pick(w, w.nodes...))
	}
	for _, n := range cutOff {
		n.side = side
	}
	w.replace()
	w.after(w.outage(), func() {
		w.note("heal", "%s", n.name)
		for _, n := range slices.DeleteFunc(cutOff, func(n *node) bool { return n.side != side }) {
			n.side = 0
		}
	})
}

// mend ends all faults.
func (w *world) mend() {
	w.note("mend", "")
	w.weather.mended, w.weather.lull, w.weather.stalls, w.weather.lossy = true, false, false, false
	for _, n := range w.nodes {
		n.side = 0
		w.restart(n)
		n.resume()
	}
}
