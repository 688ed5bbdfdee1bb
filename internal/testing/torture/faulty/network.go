package faulty

import (
	"bytes"
	"context"
	"net"
	"slices"
	"time"
)

const (
	chunkBytes = 16 << 10
	// queuedChunks stands for a socket's buffer: once it is full, writes block.
	queuedChunks = 64
	// linger is how long the data of a closed connection may still be delivered.
	linger = 10 * time.Second
)

// dial returns one end of a pipe, which honours deadlines and Close whatever
// the faults, and relays the other end to the peer. As with TCP, a partition
// loses nothing: data arrives late, even after its sender has given up.
func (w *World) dial(ctx context.Context, addr string) (net.Conn, error) {
	to := func(s *Settings) bool { return slices.Contains(s.BlockTo, addr) }
	from := func(s *Settings) bool { return slices.Contains(s.BlockFrom, addr) }
	if !w.hold(ctx.Done(), BlockedTraffic, func(s *Settings) bool { return to(s) || from(s) }) {
		return nil, ctx.Err()
	}
	peer, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go w.relay(far, peer, to)
	go w.relay(peer, far, from)
	return near, nil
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
