package consensus

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// lossyPipes is a network in memory that can lose writes.
type lossyPipes struct {
	*testcluster.Pipes
	mu    sync.Mutex // guards ports, and the fields of each
	ports map[string]*port
}

// A port is a node's place on the network.
type port struct {
	// deaf loses all that others write to the connections that they have opened to it, and mute the reverse.
	deaf, mute bool
	// heard has the times of the writes that it has not lost.
	heard []time.Time
	// refused counts the dials that have found it closed.
	refused int
}

func (p *lossyPipes) at(addr string, do func(*port)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ports[addr] == nil {
		p.ports[addr] = new(port)
	}
	do(p.ports[addr])
}

func (n *node) withPort(do func(*port)) { n.settings.network.at(n.settings.addr, do) }

// dialler connects the node at an address to others.
func (p *lossyPipes) dialler(from string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, to string) (net.Conn, error) {
		conn, err := p.Dial(ctx, to)
		if err != nil {
			p.at(to, func(p *port) { p.refused++ })
			return nil, err
		}
		return pipeEnd{conn, p, from, to}, nil
	}
}

// A pipeEnd is the dialler's.
type pipeEnd struct {
	net.Conn
	network  *lossyPipes
	from, to string
}

func (e pipeEnd) Write(data []byte) (int, error) {
	var lost bool
	e.network.at(e.from, func(p *port) { lost = p.mute })
	e.network.at(e.to, func(p *port) {
		if lost = lost || p.deaf; !lost {
			p.heard = append(p.heard, time.Now())
		}
	})
	if lost {
		return len(data), nil
	}
	return e.Conn.Write(data)
}
