package wire

import (
	"net"
	"sync"
	"time"
)

const (
	// MaxBacklogBytes bounds a client's queued replies. Above the bound, the client's commands wait until the client
	// reads.
	MaxBacklogBytes = 16 << 20
	// StallTimeout is how long a client may take to read one chunk of its queued replies, before being closed.
	StallTimeout = time.Minute
	// ChunkBytes is the size of the parts in which a long reply is built and queued.
	ChunkBytes = 64 << 10
)

// A queuedWriter is a connection whose Write never blocks. Bytes that the socket does not take at once are queued, so a
// client may send a long pipeline before reading anything. The queue sits below TLS, because TLS cannot resume a
// partial write.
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
	w := &queuedWriter{direct: newDirect(conn), charge: charge}
	w.drained.L = &w.mu
	return w
}

func (w *queuedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rest := p
	if w.backlog == 0 && w.err == nil {
		rest, w.err = w.writeSome(p)
	}
	if w.err != nil {
		return 0, w.err
	}
	if len(rest) > 0 {
		if w.backlog == 0 {
			go w.drain()
		}
		w.enqueue(rest)
	}
	return len(p), nil
}

func (w *queuedWriter) enqueue(p []byte) {
	w.backlog += len(p)
	w.charge(len(p))
	for len(p) > 0 {
		if n := len(w.queue); n == 0 || len(w.queue[n-1]) == ChunkBytes {
			w.queue = append(w.queue, nil)
		}
		last := &w.queue[len(w.queue)-1]
		n := min(len(p), ChunkBytes-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

func (w *queuedWriter) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 {
		chunk := w.queue[0]
		w.queue[0], w.queue = nil, w.queue[1:]
		if w.err == nil {
			w.mu.Unlock()
			_ = w.SetWriteDeadline(time.Now().Add(StallTimeout)) // if this fails, so does the write
			_, err := w.Conn.Write(chunk)
			_ = w.SetWriteDeadline(time.Time{})
			if err != nil {
				_ = w.Close()
			}
			w.mu.Lock()
			w.err = err
		}
		w.backlog -= len(chunk)
		w.charge(-len(chunk))
		w.drained.Broadcast()
	}
}

// waitBelow waits until at most limit bytes are unsent.
func (w *queuedWriter) waitBelow(limit int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.backlog > limit {
		w.drained.Wait()
	}
	return w.err
}

func (w *queuedWriter) unsent() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.backlog
}
