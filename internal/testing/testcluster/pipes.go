package testcluster

import (
	"context"
	"net"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// InVirtualTime runs a test of nodes in this process. Time passes only while all of them wait, so a
// busy machine causes no election and no timeout.
func InVirtualTime(t *testing.T, test func(t *testing.T, network *Pipes)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))) // a bubble begins before any Snowflake's epoch
		t.Cleanup(func() { time.Sleep(time.Minute) })                        // it must outlast its sleepers
		test(t, new(Pipes))
	})
}

// Pipes is a network in memory, which lets virtual time pass as sockets do not. The zero value is ready for use.
type Pipes struct {
	listeners sync.Map // from an address to its *pipeListener
}

// Listen opens a port.
func (p *Pipes) Listen(addr string) net.Listener {
	l := &pipeListener{accepted: make(chan net.Conn), closed: make(chan struct{})}
	p.listeners.Store(addr, l)
	return l
}

// Dial connects to a port.
func (p *Pipes) Dial(ctx context.Context, addr string) (net.Conn, error) {
	found, ok := p.listeners.Load(addr)
	if !ok {
		return nil, syscall.ECONNREFUSED
	}
	l := found.(*pipeListener)
	near, far := net.Pipe()
	select {
	case l.accepted <- far:
		return near, nil
	case <-l.closed:
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type pipeListener struct {
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }
