package resp

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// maxBufferedBytes bounds all clients' buffers together, beyond the small
	// input buffer that each has of its own.
	maxBufferedBytes = 256 << 20
	// largeCommandSlots is how many commands of over maxBatch arguments run at once.
	// Each takes up to 40 times its size on the wire, so the cap alone would act too late.
	largeCommandSlots = 2
)

// memory is the account of what a server's clients hold.
type memory struct {
	used atomic.Int64
	// crowded wakes shedLoad.
	crowded chan struct{}
	slots   chan struct{}
	// relief is signalled when used falls to the cap, and when clients are evicted.
	relief *sync.Cond
}

func newMemory() *memory {
	return &memory{crowded: make(chan struct{}, 1), slots: make(chan struct{}, largeCommandSlots), relief: sync.NewCond(new(sync.Mutex))}
}

func (m *memory) relieve() {
	m.relief.L.Lock()
	defer m.relief.L.Unlock()
	m.relief.Broadcast()
}

// charge counts memory that the client holds, or has let go of.
func (c *conn) charge(bytes int) {
	if bytes == 0 {
		return
	}
	m := c.server.memory
	c.held.Add(int64(bytes))
	switch used := m.used.Add(int64(bytes)); {
	case used > maxBufferedBytes && bytes > 0:
		select {
		case m.crowded <- struct{}{}:
		default:
		}
	case used <= maxBufferedBytes && used-int64(bytes) > maxBufferedBytes:
		m.relieve()
	}
}

// awaitRoom holds back a client with buffers while all together exceed the cap,
// or they would grow faster than shedLoad closes them. It reports false if the
// client has been evicted.
func (c *conn) awaitRoom() bool {
	m := c.server.memory
	if c.held.Load() > 0 && m.used.Load() > maxBufferedBytes {
		m.relief.L.Lock()
		for m.used.Load() > maxBufferedBytes && !c.evicted.Load() && c.server.stopping.Err() == nil {
			m.relief.Wait()
		}
		m.relief.L.Unlock()
	}
	return c.survives()
}

func (c *conn) survives() bool {
	if c.evicted.Load() {
		c.closing, c.broken = true, true
	}
	return !c.broken
}

// takeSlot takes one of the two slots for large commands, and reports false if
// the client was evicted while it waited.
func (c *conn) takeSlot() bool {
	if !c.hasSlot {
		c.server.memory.slots <- struct{}{}
		c.hasSlot = true
	}
	return c.survives()
}

func (c *conn) releaseSlot() {
	if c.hasSlot {
		<-c.server.memory.slots
		c.hasSlot = false
	}
}

// shedLoad closes the clients that hold the most memory whenever all together
// hold too much, so that they cannot harm the others.
func (s *Server) shedLoad() {
	defer s.memory.relieve()
	for {
		select {
		case <-s.memory.crowded:
		case <-s.stopping.Done():
			return
		}
		conns, held := s.allConns(), map[*conn]int64{}
		excess := int64(-maxBufferedBytes * 7 / 8)
		for _, c := range conns {
			if !c.evicted.Load() {
				held[c] = c.held.Load()
				excess += held[c]
			}
		}
		slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(held[b], held[a]) })
		closed := 0
		for ; closed < len(conns) && excess > 0; closed++ {
			c := conns[closed]
			excess -= held[c]
			c.evicted.Store(true)
			// Close waits until the client's own goroutines have run, which is slow in a flood.
			s.workers.Go(func() { _ = c.socket.Close() })
		}
		if closed > 0 {
			s.memory.relieve()
			s.cfg.Log.Warn("closed the clients with the largest buffers, since all together exceeded the limit",
				"clients", closed, "limit_mib", maxBufferedBytes>>20)
		}
	}
}
