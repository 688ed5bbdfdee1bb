package wire

import (
	"net"
	"sync"
	"time"
)

const (
	// MaxBacklogBytes of unsent replies stop a client's commands until it reads.
	MaxBacklogBytes = 16 << 20
	// StallTimeout ends a client that leaves its replies unread for this long.
	StallTimeout = time.Minute
	ChunkBytes   = 64 << 10
)

// An queuedWriter is a connection whose Write never blocks. What the socket will not
// take at once is queued, so a client may send a long pipeline before it reads
// anything. It sits below TLS, which cannot resume a write that was cut short.
type queuedWriter struct {
	*direct
	charge func(bytes int)

	mu      sync.Mutex // guards all below
	drained sync.Cond
	queue   [][]byte
	backlog int // queued or being written; while above 0, drain is running
	err     error
}

func newQueuedWriter(conn net.Conn, charge func(int)) *queuedWriter {
	o := &queuedWriter{direct: newDirect(conn), charge: charge}
	o.drained.L = &o.mu
	return o
}

func (o *queuedWriter) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rest := p
	if o.backlog == 0 && o.err == nil {
		rest, o.err = o.writeSome(p)
	}
	if o.err != nil {
		return 0, o.err
	}
	if len(rest) > 0 {
		if o.backlog == 0 {
			go o.drain()
		}
		o.enqueue(rest)
	}
	return len(p), nil
}

func (o *queuedWriter) enqueue(p []byte) {
	o.backlog += len(p)
	o.charge(len(p))
	for len(p) > 0 {
		if n := len(o.queue); n == 0 || len(o.queue[n-1]) == ChunkBytes {
			o.queue = append(o.queue, nil)
		}
		last := &o.queue[len(o.queue)-1]
		n := min(len(p), ChunkBytes-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

func (o *queuedWriter) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		chunk := o.queue[0]
		o.queue[0], o.queue = nil, o.queue[1:]
		if o.err == nil {
			o.mu.Unlock()
			_ = o.SetWriteDeadline(time.Now().Add(StallTimeout)) // if this fails, so does the write
			_, err := o.Conn.Write(chunk)
			_ = o.SetWriteDeadline(time.Time{})
			if err != nil {
				_ = o.Close()
			}
			o.mu.Lock()
			o.err = err
		}
		o.backlog -= len(chunk)
		o.charge(-len(chunk))
		o.drained.Broadcast()
	}
}

// waitBelow waits until at most limit bytes are unsent.
func (o *queuedWriter) waitBelow(limit int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.backlog > limit {
		o.drained.Wait()
	}
	return o.err
}

func (o *queuedWriter) unsent() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog
}
