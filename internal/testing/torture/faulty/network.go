package faulty

import (
	"bytes"
	"context"
	"net"
	"slices"
	"time"

	"github.com/incrd/incrd/internal/sleep"
)

// NarrowBytesPerSecond is 10 Mbit/s.
const NarrowBytesPerSecond = 1_250_000

const (
	chunkBytes = 16 << 10
	// queuedChunks stands for a socket's buffer: once it is full, writes block.
	queuedChunks = 256
	// linger is how long the data of a closed connection may still be delivered.
	linger = 10 * time.Second
)

// awaitHandshake stands for TCP's, which needs one round trip.
func (w *World) awaitHandshake(ctx context.Context, addr string) error {
	blocked := func(s *Settings) bool { return slices.Contains(s.BlockTo, addr) || slices.Contains(s.BlockFrom, addr) }
	if w.hold(ctx.Done(), BlockedTraffic, blocked) {
		sleep.For(ctx, 2*w.state.Load().Delay)
	}
	return ctx.Err()
}

// interpose returns one end of a pipe, which honours deadlines and Close whatever the faults, and relays the other end
// to the peer. As with TCP, a partition loses nothing: data arrives late, even after its sender has given up.
func (w *World) interpose(peer net.Conn, addr string) net.Conn {
	near, far := net.Pipe()
	go w.relay(far, throttledConn{peer, w, addr}, func(s *Settings) bool { return slices.Contains(s.BlockTo, addr) })
	go w.relay(peer, far, func(s *Settings) bool { return slices.Contains(s.BlockFrom, addr) })
	return near
}

// A throttledConn takes turns with the others to the same address, while the link to that address is narrow.
type throttledConn struct {
	net.Conn
	world *World
	addr  string
}

func (c throttledConn) Write(p []byte) (int, error) {
	if w := c.world; slices.Contains(w.state.Load().Narrow, c.addr) {
		w.counts[ThrottledTraffic].Add(1)
		w.mu.Lock()
		wait := max(time.Until(w.busyUntil[c.addr]), 0) + time.Duration(len(p))*time.Second/NarrowBytesPerSecond
		w.busyUntil[c.addr] = time.Now().Add(wait)
		w.mu.Unlock()
		time.Sleep(wait)
	}
	return c.Conn.Write(p)
}

type chunk struct {
	data []byte
	due  time.Time
}

// relay carries one direction of a connection, and then closes its destination.
func (w *World) relay(src, dst net.Conn, blocked func(*Settings) bool) {
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	context.AfterFunc(ctx, func() { _ = dst.Close() })
	queue := make(chan chunk, queuedChunks)
	go func() {
		w.gather(ctx, src, queue)
		close(queue)
		time.AfterFunc(linger, giveUp)
	}()
	for c := range queue {
		if wait := time.Until(c.due); wait > 0 {
			w.counts[DelayedTraffic].Add(1)
			time.Sleep(wait)
		}
		if !w.hold(ctx.Done(), BlockedTraffic, blocked) {
			return
		}
		if _, err := dst.Write(c.data); err != nil {
			return
		}
	}
	// The end of the stream cannot cross a partition either.
	w.hold(ctx.Done(), BlockedTraffic, blocked)
}

func (w *World) gather(ctx context.Context, src net.Conn, queue chan<- chunk) {
	buffer := make([]byte, chunkBytes)
	for {
		n, err := src.Read(buffer)
		if err != nil {
			return
		}
		select {
		case queue <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(w.state.Load().Delay)}:
		case <-ctx.Done():
			return
		}
	}
}
