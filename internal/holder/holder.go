// Package holder makes Snowflakes in process, within the windows of worker leases.
// It does no I/O: the Go client and the fault suite each bring a cluster and a clock.
package holder

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/incrd/incrd/snowflake"
)

// nap is the longest sleep of a call that waits for the pace. It sleeps because
// a timer would allocate, and naps so that it notices the end of its context.
const nap = 10 * time.Millisecond

// ErrClosed is the error of every call to Next once a Holder has ended.
var ErrClosed = errors.New("incrd: the generator is closed")

// A Cluster serves one holder of one generator. Each call must bound its own wait.
type Cluster interface {
	// TimeMs is the reply to TIME.
	TimeMs(ctx context.Context) (int64, error)
	// Lease is the reply to SNOWFLAKE.LEASE. It must never give a window twice.
	Lease(ctx context.Context, lengthMs int64) (Window, error)
}

// A Clock tells the time since any moment. It should be monotonic.
type Clock func() time.Duration

// A Holder makes rising IDs, and is safe for concurrent use.
//
// Its IDs show the cluster's time: it asks for that often, and its Clock only
// measures what has passed since. So a wrong wall clock has no effect. Nor does
// uniqueness rest on the Clock, since the stock alone decides what may be made.
type Holder struct {
	cluster Cluster
	clock   Clock
	// length is that of the windows that it asks for.
	length time.Duration

	life context.Context
	end  context.CancelFunc
	// wanted wakes the renewer, and ended is closed when that has returned.
	wanted, ended chan struct{}

	mu    sync.Mutex // guards all below, and is never held across a wait
	stock stock
	pace  snowflake.Pace
	// elapsed adds up the Clock's steps forward, the last of which led to reading.
	elapsed, reading time.Duration
	// originMs is the cluster's time at which elapsed was zero.
	originMs int64
	// renewal is the one that is under way, or else the next.
	renewal *renewal
}

// New returns a holder that leases windows of some length, from its first use until life ends or it is closed.
func New(life context.Context, cluster Cluster, clock Clock, length time.Duration) *Holder {
	h := &Holder{
		cluster: cluster, clock: clock, length: length, reading: clock(),
		wanted: make(chan struct{}, 1), ended: make(chan struct{}), renewal: newRenewal(),
	}
	h.life, h.end = context.WithCancel(life)
	go (&renewer{Holder: h}).run()
	return h
}

// Close ends the calls that wait, and returns once no more will be asked of the cluster.
func (h *Holder) Close() {
	h.end()
	<-h.ended
}

// Next returns an ID above all that the holder has returned. It waits if it has
// no window, or is being asked for more than its layout holds.
func (h *Holder) Next(ctx context.Context) (int64, error) {
	var began time.Time
	for {
		if h.life.Err() != nil {
			return 0, ErrClosed
		} else if err := ctx.Err(); err != nil {
			return 0, err
		}
		id, early, needed := h.take()
		switch {
		case early == 0 && needed == nil:
			return id, nil
		case began.IsZero():
			began = time.Now()
		case time.Since(began) > snowflake.MaxWait:
			return 0, fmt.Errorf("incrd: no ID could be made in %v; either more are wanted than the LAYOUT's sequence bits allow, "+
				"or this machine's clock stands still", snowflake.MaxWait)
		}
		if needed == nil {
			time.Sleep(min(max(early, time.Millisecond), nap))
		} else if err := h.await(ctx, needed); err != nil {
			return 0, err
		}
	}
}

// take makes an ID, or says how much too early it is for one, or which renewal it needs.
func (h *Holder) take() (id int64, early time.Duration, needed *renewal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	nowMs := h.nowMs()
	if early := h.pace.Debt(h.elapsed) - snowflake.MaxLead; early > 0 {
		return 0, early, nil
	}
	id, ok := h.stock.take(nowMs, uint16(rand.Uint32()))
	if !ok {
		return 0, 0, h.renewal
	}
	h.pace.Charge(h.elapsed, h.stock.current.Duration(1))
	return id, 0, nil
}

// nowMs moves elapsed on, and returns the cluster's time. The caller holds mu.
func (h *Holder) nowMs() int64 {
	reading := h.clock()
	h.elapsed += max(reading-h.reading, 0)
	h.reading = reading
	return h.originMs + h.elapsed.Milliseconds()
}

// await returns a renewal's error, or nil if Next should look again.
func (h *Holder) await(ctx context.Context, r *renewal) error {
	select {
	case h.wanted <- struct{}{}:
	default:
	}
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
	case <-h.life.Done():
	}
	return nil
}
