package wire

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxBufferedBytes bounds all clients' buffers together. Each client's first ownInputBytes and OwnOutputBytes do not
	// count.
	MaxBufferedBytes = 256 << 20
	// LargeCommandArgs is the most arguments that a command may have without taking a slot.
	LargeCommandArgs = 1024
	// largeCommandSlots is how many large commands run at once. A parsed command takes up to 40 times its size on the
	// wire, so MaxBufferedBytes alone would act too late.
	largeCommandSlots = 2
)

// A Budget keeps the memory of a server's clients near MaxBufferedBytes. Each Conn charges the budget for input, work
// in progress, replies and session state. A charge never fails. Instead, while the total is over the limit, clients
// with a charge pause in awaitRoom, and ShedLoad evicts the largest. Memory that a client can do without is taken only
// after asking HasRoomFor, and replies that do not exist yet wait in Reserve, so neither causes an eviction.
type Budget struct {
	// stopping ends when the server stops. Waits for room and reads from clients then end too.
	stopping context.Context
	used     atomic.Int64
	// crowded wakes ShedLoad.
	crowded chan struct{}
	slots   chan struct{}
	// reservations has maxReservedBytes; see Reserve.
	reservations *semaphore.Weighted
	// relief is signalled when used falls to the limit, and when clients are evicted.
	relief *sync.Cond
}

// NewBudget returns an empty budget for a server that runs until stopping ends.
func NewBudget(stopping context.Context) *Budget {
	return &Budget{
		stopping: stopping, crowded: make(chan struct{}, 1), slots: make(chan struct{}, largeCommandSlots),
		reservations: semaphore.NewWeighted(maxReservedBytes), relief: sync.NewCond(new(sync.Mutex)),
	}
}

// Used is how many bytes all clients are charged.
func (b *Budget) Used() int64 { return b.used.Load() }

func (b *Budget) wakeWaiters() {
	b.relief.L.Lock()
	defer b.relief.L.Unlock()
	b.relief.Broadcast()
}

// Charge adds to the client's share of the budget. Negative bytes release memory.
func (c *Conn) Charge(bytes int) {
	if bytes == 0 {
		return
	}
	b := c.budget
	c.charged.Add(int64(bytes))
	switch used := b.used.Add(int64(bytes)); {
	case used > MaxBufferedBytes && bytes > 0:
		select {
		case b.crowded <- struct{}{}:
		default:
		}
	case used <= MaxBufferedBytes && used-int64(bytes) > MaxBufferedBytes:
		b.wakeWaiters()
	}
}

// Recharge changes the part of the client's charge that is recorded in part. Bytes below 0 count as 0.
func (c *Conn) Recharge(part *int, bytes int) {
	if bytes = max(bytes, 0); bytes != *part {
		c.Charge(bytes - *part)
		*part = bytes
	}
}

// HasRoomFor reports whether a charge would leave half of the budget free.
func (c *Conn) HasRoomFor(bytes int) bool {
	return c.budget.used.Load()+int64(bytes) <= MaxBufferedBytes/2
}

// awaitRoom pauses a client that has a charge, a slot or a reservation while the budget is exceeded. Buffers would
// otherwise grow faster than ShedLoad closes clients. The result is that of Survives.
func (c *Conn) awaitRoom() bool {
	b := c.budget
	if (c.hasSlot || c.reserved > 0 || c.charged.Load() > 0) && b.used.Load() > MaxBufferedBytes {
		b.relief.L.Lock()
		for b.used.Load() > MaxBufferedBytes && !c.evicted.Load() && b.stopping.Err() == nil {
			b.relief.Wait()
		}
		b.relief.L.Unlock()
	}
	return c.Survives()
}

// Charged returns the client's share of the budget, in bytes. Safe from any goroutine.
func (c *Conn) Charged() int64 { return c.charged.Load() }

// Evict stops the connection from running more commands, and ends its waits. The caller should also Close the
// connection. Safe from any goroutine.
func (c *Conn) Evict() {
	c.markEvicted()
	c.budget.wakeWaiters()
}

func (c *Conn) markEvicted() {
	c.evicted.Store(true)
	c.endWaits()
}

// Evicted reports whether Evict has been called.
func (c *Conn) Evicted() bool { return c.evicted.Load() }

// Survives reports whether replies can still reach the client. After an eviction, Survives also sets Closing.
func (c *Conn) Survives() bool {
	if c.evicted.Load() {
		c.Closing, c.broken = true, true
	}
	return !c.broken
}

// TakeSlot waits for a slot for a large command, unless the connection has one, and then for room. The result is that
// of Survives, since the client may be evicted during the wait.
func (c *Conn) TakeSlot() bool {
	if !c.hasSlot {
		c.Unreserve() // the slots' holders may be waiting for a reservation
		select {
		case c.budget.slots <- struct{}{}:
			c.hasSlot = true
		case <-c.unevicted.Done(): // or for the room that this client's end frees
		}
	}
	return c.awaitRoom()
}

// ReleaseSlot lets go of the slot, if the connection has one.
func (c *Conn) ReleaseSlot() {
	if c.hasSlot {
		<-c.budget.slots
		c.hasSlot = false
	}
}

// ShedLoad runs until the server stops. Whenever the budget is exceeded, ShedLoad closes the clients with the largest
// charges until the rest fit in 7/8 of the limit.
func (b *Budget) ShedLoad(all func() []*Conn, log *slog.Logger) {
	var closers sync.WaitGroup
	defer closers.Wait()
	defer b.wakeWaiters()
	for {
		select {
		case <-b.crowded:
		case <-b.stopping.Done():
			return
		}
		conns, charged := all(), map[*Conn]int64{}
		excess := int64(-MaxBufferedBytes * 7 / 8)
		for _, c := range conns {
			if !c.evicted.Load() {
				charged[c] = c.charged.Load()
				excess += charged[c]
			}
		}
		slices.SortFunc(conns, func(a, b *Conn) int { return cmp.Compare(charged[b], charged[a]) })
		closed := 0
		for ; closed < len(conns) && excess > 0; closed++ {
			c := conns[closed]
			excess -= charged[c]
			c.markEvicted()
			// Close waits until the client's own goroutines have run, which is slow in a flood.
			closers.Go(c.Close)
		}
		if closed > 0 {
			b.wakeWaiters()
			log.Warn("closed the clients with the largest buffers, since all together exceeded the limit",
				"clients", closed, "limit_mib", MaxBufferedBytes>>20)
		}
	}
}
