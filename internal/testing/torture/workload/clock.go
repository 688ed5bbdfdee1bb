package workload

import (
	"sync"
	"time"
)

// A skewedClock is a holder's clock, which can step and run at any rate. It starts stopped.
type skewedClock struct {
	mu sync.Mutex // guards all below
	// It has run at rate since it showed reading, at setAt.
	rate    float64
	reading time.Duration
	setAt   time.Time
}

func (c *skewedClock) at(now time.Time) time.Duration {
	return c.reading + time.Duration(c.rate*float64(now.Sub(c.setAt)))
}

func (c *skewedClock) now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at(time.Now())
}

func (c *skewedClock) set(step time.Duration, rate float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.reading, c.rate, c.setAt = c.at(now)+step, rate, now
}
