package consensus

import (
	"context"
	"net"
	"sync"
	"syscall"
	"time"
)

// pipes is a network in memory, on which a cluster can run in virtual time.
type pipes struct {
	mu    sync.Mutex // guards ports, and the fields of each
	ports map[string]*port
}

// A port is a node's place on the network.
type port struct {
	network  *pipes
	accepted chan net.Conn
	closed   chan struct{}
	// deaf loses all that others write to the connections that they have opened to it, and mute the reverse.
	deaf, mute bool
	// heard has the times of the writes that it has not lost.
	heard []time.Time
}

func newPipes() *pipes { return &pipes{ports: map[string]*port{}} }

// attach puts a node on the network.
func (p *pipes) attach(s *settings) {
	own := &port{network: p, accepted: make(chan net.Conn), closed: make(chan struct{})}
	p.locked(func() { p.ports[s.addr] = own })
	s.listen = func(string) (net.Listener, error) { return own, nil }
	s.connect = func(_ context.Context, addr string) (net.Conn, error) {
		var to *port
		p.locked(func() { to = p.ports[addr] })
		near, far := net.Pipe()
		select {
		case to.accepted <- far:
			return pipeEnd{near, own, to}, nil
		case <-to.closed:
			return nil, syscall.ECONNREFUSED
		}
	}
}

func (p *pipes) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *pipes) with(n *node, do func(*port)) { p.locked(func() { do(p.ports[n.settings.addr]) }) }

func (p *port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *port) Close() error {
	close(p.closed)
	return nil
}

func (*port) Addr() net.Addr { return nodeAddr("pipe") }

// A pipeEnd is the dialler's.
type pipeEnd struct {
	net.Conn
	from, to *port
}

func (e pipeEnd) Write(data []byte) (int, error) {
	var lost bool
	e.to.network.locked(func() {
		lost = e.from.mute || e.to.deaf
		if !lost {
			e.to.heard = append(e.to.heard, time.Now())
		}
	})
	if lost {
		return len(data), nil
	}
	return e.Conn.Write(data)
}
