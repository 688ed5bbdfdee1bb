package wire

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// MaxBufferedBytes bounds all clients' buffers together, beyond the small
	// input buffer that each has of its own.
	MaxBufferedBytes = 256 << 20
	// LargeCommandArgs is the most arguments of a command that needs no slot.
	LargeCommandArgs = 1024
	// largeCommandSlots is how many commands with more arguments run at once.
	// Each takes up to 40 times its size on the wire, so the cap alone would act too late.
	largeCommandSlots = 2
)

// Budget is the account of what a server's clients hold.
type Budget struct {
	// stopping ends every wait, and every client's reads.
	stopping context.Context
	used     atomic.Int64
	// crowded wakes shedLoad.
	crowded chan struct{}
	slots   chan struct{}
	// relief is signalled when used falls to the cap, and when clients are evicted.
	relief *sync.Cond
}

// NewBudget returns an empty budget for a server that runs until stopping ends.
func NewBudget(stopping context.Context) *Budget {
	return &Budget{stopping: stopping, crowded: make(chan struct{}, 1), slots: make(chan struct{}, largeCommandSlots), relief: sync.NewCond(new(sync.Mutex))}
}

// Used is how many bytes all clients are charged.
func (m *Budget) Used() int64 { return m.used.Load() }

func (m *Budget) wakeWaiters() {
	m.relief.L.Lock()
	defer m.relief.L.Unlock()
	m.relief.Broadcast()
}

// Charge counts memory that the client holds, or has let go of.
func (c *Conn) Charge(bytes int) {
	if bytes == 0 {
		return
	}
	m := c.budget
	c.charged.Add(int64(bytes))
	switch used := m.used.Add(int64(bytes)); {
	case used > MaxBufferedBytes && bytes > 0:
		select {
		case m.crowded <- struct{}{}:
		default:
		}
	case used <= MaxBufferedBytes && used-int64(bytes) > MaxBufferedBytes:
		m.wakeWaiters()
	}
}

// awaitRoom holds back a client with buffers while all together exceed the cap,
// or they would grow faster than shedLoad closes them. It reports false if the
// client has been evicted.
func (c *Conn) awaitRoom() bool {
	m := c.budget
	if c.charged.Load() > 0 && m.used.Load() > MaxBufferedBytes {
		m.relief.L.Lock()
		for m.used.Load() > MaxBufferedBytes && !c.evicted.Load() && m.stopping.Err() == nil {
			m.relief.Wait()
		}
		m.relief.L.Unlock()
	}
	return c.Survives()
}

// Charged is how many bytes the client is charged. Any goroutine may call it.
func (c *Conn) Charged() int64 { return c.charged.Load() }

// Evict has the connection run no more commands, and ends its wait for room. Any goroutine may call it.
func (c *Conn) Evict() {
	c.evicted.Store(true)
	c.budget.wakeWaiters()
}

// Evicted reports whether Evict has been called.
func (c *Conn) Evicted() bool { return c.evicted.Load() }

// Survives reports whether replies can still reach the client.
func (c *Conn) Survives() bool {
	if c.evicted.Load() {
		c.Closing, c.broken = true, true
	}
	return !c.broken
}

// TakeSlot takes one of the two slots for large commands, and reports false if
// the client was evicted while it waited.
func (c *Conn) TakeSlot() bool {
	if !c.hasSlot {
		c.budget.slots <- struct{}{}
		c.hasSlot = true
	}
	return c.Survives()
}

// ReleaseSlot lets go of the slot, if the connection has one.
func (c *Conn) ReleaseSlot() {
	if c.hasSlot {
		<-c.budget.slots
		c.hasSlot = false
	}
}

// ShedLoad closes the clients that hold the most memory whenever all together
// hold too much, so that they cannot harm the others.
func (m *Budget) ShedLoad(all func() []*Conn, log *slog.Logger) {
	var closers sync.WaitGroup
	defer closers.Wait()
	defer m.wakeWaiters()
	for {
		select {
		case <-m.crowded:
		case <-m.stopping.Done():
			return
		}
		conns, held := all(), map[*Conn]int64{}
		excess := int64(-MaxBufferedBytes * 7 / 8)
		for _, c := range conns {
			if !c.evicted.Load() {
				held[c] = c.charged.Load()
				excess += held[c]
			}
		}
		slices.SortFunc(conns, func(a, b *Conn) int { return cmp.Compare(held[b], held[a]) })
		closed := 0
		for ; closed < len(conns) && excess > 0; closed++ {
			c := conns[closed]
			excess -= held[c]
			c.evicted.Store(true)
			// Close waits until the client's own goroutines have run, which is slow in a flood.
			closers.Go(c.Close)
		}
		if closed > 0 {
			m.wakeWaiters()
			log.Warn("closed the clients with the largest buffers, since all together exceeded the limit",
				"clients", closed, "limit_mib", MaxBufferedBytes>>20)
		}
	}
}
