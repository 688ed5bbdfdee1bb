package bench

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A wire is a pipelined connection that costs the client far less than go-redis, which leaves the cores to the servers.
type wire struct {
	conn    net.Conn
	replies *bufio.Reader
	// queued holds the commands that exchange has yet to send, and pending counts them.
	queued  []byte
	pending int
}

// queue adds a command to the pipeline.
func (w *wire) queue(words ...string) {
	w.queued = append(strconv.AppendInt(append(w.queued, '*'), int64(len(words)), 10), "\r\n"...)
	for _, word := range words {
		w.queued = append(strconv.AppendInt(append(w.queued, '$'), int64(len(word)), 10), "\r\n"...)
		w.queued = append(append(w.queued, word...), "\r\n"...)
	}
	w.pending++
}

// exchange sends the queued commands, and fails unless each reply is an integer.
func (w *wire) exchange() error {
	if err := w.conn.SetDeadline(time.Now().Add(longTime)); err != nil {
		return err
	}
	if _, err := w.conn.Write(w.queued); err != nil {
		return err
	}
	for w.queued = w.queued[:0]; w.pending > 0; w.pending-- {
		if reply, err := w.replies.ReadSlice('\n'); err != nil {
			return err
		} else if reply[0] != ':' {
			return fmt.Errorf("the reply is %q", reply)
		}
	}
	return nil
}

// inParallel runs several copies of work at once, and returns their errors.
func inParallel(copies int, work func() error) error {
	var workers sync.WaitGroup
	errs := make([]error, copies)
	for i := range errs {
		workers.Go(func() { errs[i] = work() })
	}
	workers.Wait()
	return errors.Join(errs...)
}

// overWires runs work on each of several new connections at once.
func overWires(addr string, connections int, work func(*wire) error) error {
	return inParallel(connections, func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		return work(&wire{conn: conn, replies: bufio.NewReader(conn)})
	})
}

// bulkConnections is how many connections prepare or read many keys.
const bulkConnections = 8

// batches deals out the numbers from first up to end among the goroutines that range over it.
func batches(first, end int) iter.Seq2[int, int] {
	const size = 1024
	var dealt atomic.Int64
	return func(yield func(from, to int) bool) {
		for {
			from := first + int(dealt.Add(size)) - size
			if from >= end || !yield(from, min(from+size, end)) {
				return
			}
		}
	}
}

// incrementEach raises the keys that are numbered from first up to end, once for each spread. Under a
// spread of n, the amounts run evenly from 1 to n.
func incrementEach(b *testing.B, addr string, first, end int, name func(int) string, spreads ...int) {
	for _, spread := range spreads {
		work := batches(first, end)
		must(b, overWires(addr, bulkConnections, func(w *wire) error {
			for from, to := range work {
				for i := from; i < to; i++ {
					w.queue("INCRBY", name(i), strconv.Itoa(1+i%spread))
				}
				if err := w.exchange(); err != nil {
					return err
				}
			}
			return nil
		}))
	}
}
