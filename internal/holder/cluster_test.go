package holder

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/snowflake"
)

const length = 30 * time.Second

var errDown = errors.New("no node served")

// A script is what a test's cluster and clock do.
type script struct {
	settings snowflake.Generator
	// leadMs is added to the store's time, and lieMs also to the reply to TIME.
	leadMs, lieMs int64
	floorMs       int64
	// down fails each call, and deaf loses each window that is granted.
	down, deaf bool
	// The holder's clock has run at rate since it showed reading, at readAt.
	rate    float64
	reading time.Duration
	readAt  time.Time
}

// A rig is a holder in virtual time, with a cluster that grants each worker's windows in a row.
type rig struct {
	*Holder
	t    *testing.T
	last int64

	mu sync.Mutex // guards all below
	script
	untilMs       map[int64]int64
	received      []Window
	looks, leases int
}

func newRig(t *testing.T, layout string) *rig {
	time.Sleep(time.Until(time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)))
	settings, err := snowflake.Parse(layout)
	if err != nil {
		t.Fatal(err)
	}
	settings.Worker, settings.EpochMs = 2, min(settings.EpochMs, 1.7e12)
	r := &rig{t: t, script: script{settings: settings, rate: 1, readAt: time.Now()}, untilMs: map[int64]int64{}}
	r.Holder = New(t.Context(), r, r.read, length)
	t.Cleanup(r.Close)
	return r
}

func (s *script) now() time.Duration {
	return s.reading + time.Duration(s.rate*float64(time.Since(s.readAt)))
}

func (r *rig) read() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now()
}

func (r *rig) change(change func(*script)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script.reading, r.readAt = r.now(), time.Now()
	change(&r.script)
}

func (r *rig) TimeMs(context.Context) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.looks++
	if r.down {
		return 0, errDown
	}
	return time.Now().UnixMilli() + r.leadMs + r.lieMs, nil
}

func (r *rig) Lease(_ context.Context, lengthMs int64) (Window, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leases++
	g, nowMs := r.settings, time.Now().UnixMilli()+r.leadMs
	tick := func(ms int64) int64 { return g.TimeAt(g.PositionAt(ms)) }
	w := Window{Generator: g, FromMs: tick(max(nowMs, r.floorMs, r.untilMs[g.Worker]))}
	w.UntilMs = tick(min(w.FromMs+lengthMs+g.UnitMs-1, nowMs+horizon.Milliseconds()))
	if w.UntilMs <= w.FromMs {
		return Window{}, errors.New("its worker has reached the horizon, so it would get another")
	}
	r.untilMs[g.Worker] = w.UntilMs
	if r.deaf {
		return Window{}, errDown
	}
	r.received = append(r.received, w)
	return w, nil
}

func (r *rig) counts() (looks, leases int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.looks, r.leases
}

// try requires any ID to rise and to lie in a window that was received. It
// returns how far the ID's time is ahead of the real one.
func (r *rig) try() (lead time.Duration, _ error) {
	r.t.Helper()
	id, err := r.Next(r.t.Context())
	if err != nil {
		return 0, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	parts, _ := r.settings.Decode(id)
	if !slices.ContainsFunc(r.received, func(w Window) bool {
		return w.Worker == parts.Worker && w.FromMs <= parts.TimestampMs && parts.TimestampMs < w.UntilMs
	}) {
		r.t.Fatalf("OUTSIDE ITS WINDOWS: %+v", parts)
	} else if id <= r.last {
		r.t.Fatalf("ID REPEATED OR WENT BACK: %d came after %d", id, r.last)
	}
	r.last = id
	return time.Until(time.UnixMilli(parts.TimestampMs)), nil
}

// expect requires an ID whose lead lies between two bounds.
func (r *rig) expect(least, most time.Duration) {
	r.t.Helper()
	if lead, err := r.try(); err != nil || lead < least || lead > most {
		r.t.Fatalf("got a lead of %v and the error %v, want from %v to %v", lead, err, least, most)
	}
}

// keepTrying asks for an ID every 10 ms for some time, and returns the last error.
func (r *rig) keepTrying(d time.Duration) (last error) {
	r.t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if _, err := r.try(); err != nil {
			last = err
		}
	}
	return last
}
