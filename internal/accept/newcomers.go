package accept

import (
	"container/list"
	"time"
)

// NewcomerGrace is ample for a real client to finish TLS and authenticate.
const NewcomerGrace = time.Second

// Newcomers are a port's connections that have not yet shown a right to stay, in order of arrival. On a full port the
// oldest gives way to a new connection, so idle strangers cannot lock clients out. The zero value is empty, and is not
// safe for concurrent use.
type Newcomers[C comparable] struct {
	queue  list.List // of newcomer[C]
	places map[C]*list.Element
}

type newcomer[C comparable] struct {
	conn  C
	since time.Time
}

// Add makes a connection a newcomer. An existing newcomer keeps its place in the order.
func (g *Newcomers[C]) Add(conn C) {
	if g.places == nil {
		g.places = map[C]*list.Element{}
	}
	if g.places[conn] == nil {
		g.places[conn] = g.queue.PushBack(newcomer[C]{conn, time.Now()})
	}
}

// Remove does nothing unless the connection is a newcomer.
func (g *Newcomers[C]) Remove(conn C) {
	if place := g.places[conn]; place != nil {
		g.queue.Remove(place)
		delete(g.places, conn)
	}
}

// Len is the number of newcomers.
func (g *Newcomers[C]) Len() int { return len(g.places) }

// Displace removes the oldest newcomer of a full port, for the caller to close. A newcomer within NewcomerGrace is
// spared, unless newcomers have most of the places: a flood that keeps reconnecting would otherwise keep them all.
func (g *Newcomers[C]) Displace(places int) (conn C, ok bool) {
	if g.Len() == 0 {
		return conn, false
	}
	oldest, _ := g.queue.Front().Value.(newcomer[C])
	if time.Since(oldest.since) < NewcomerGrace && g.Len() <= places/2 {
		return conn, false
	}
	g.Remove(oldest.conn)
	return oldest.conn, true
}
