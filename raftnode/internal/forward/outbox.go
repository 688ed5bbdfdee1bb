package forward

import (
	"net"
	"sync"
	"time"
)

// An outbox gathers frames from many goroutines, so that one write sends all the frames queued since the last write.
type outbox struct {
	wake chan struct{}

	mu     sync.Mutex // guards the fields below
	queued []byte
	closed bool
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

// put queues a frame, and reports false if the outbox is full.
func (o *outbox) put(frame []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queued) > maxFrameBytes {
		return false
	}
	if len(o.queued) == 0 {
		o.signal()
	}
	o.queued = append(o.queued, frame...)
	return true
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// close makes drain return after sending what is queued.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
}

func (o *outbox) drain(conn net.Conn, timeout time.Duration) error {
	var sending []byte
	for closed := false; !closed; {
		<-o.wake
		o.mu.Lock()
		sending, o.queued, closed = o.queued, sending[:0], o.closed
		o.mu.Unlock()
		_ = conn.SetWriteDeadline(time.Now().Add(timeout)) // if this fails, so does the write
		if _, err := conn.Write(sending); err != nil {
			return err
		}
		if cap(sending) > keptBufferBytes {
			sending = nil
		}
	}
	return nil
}
