package resp

import (
	"path"
	"sync"
)

type message struct{ channel, text string }

// A mailbox keeps messages back while a client's commands are handled. Otherwise
// one could land inside a reply, or ahead of the reply to SUBSCRIBE.
type mailbox struct {
	mu      sync.Mutex
	held    bool
	waiting []message
}

func (c *conn) holdMessages() {
	c.mailbox.mu.Lock()
	defer c.mailbox.mu.Unlock()
	c.mailbox.held = true
}

func (c *conn) releaseMessages() {
	c.mailbox.mu.Lock()
	defer c.mailbox.mu.Unlock()
	for _, m := range c.mailbox.waiting {
		c.deliver(m)
	}
	c.mailbox.held, c.mailbox.waiting = false, nil
}

func (s *Server) publish(channel, text string) {
	m := message{channel, text}
	for _, c := range s.allConns() {
		c.mailbox.mu.Lock()
		if c.mailbox.held {
			c.mailbox.waiting = append(c.mailbox.waiting, m)
		} else {
			c.deliver(m)
		}
		c.mailbox.mu.Unlock()
	}
}

// deliver never waits for a subscriber. One that has stopped reading is closed
// instead, and so asks afresh. The caller holds the mailbox's lock.
func (c *conn) deliver(m message) {
	w := writer{resp3: c.resp3}
	if _, ok := c.subscriptions.names[toChannel][m.channel]; ok {
		w.push(3)
		w.bulk("message")
		w.field(m.channel, m.text)
	}
	for pattern := range c.subscriptions.names[toPattern] {
		if ok, _ := path.Match(pattern, m.channel); ok {
			w.push(4)
			w.field("pmessage", pattern)
			w.field(m.channel, m.text)
		}
	}
	switch {
	case len(w.out) == 0:
	case c.socket.unsent() > chunkBytes:
		_ = c.socket.Close()
	default:
		_, _ = c.stream.Write(w.out) // its own goroutine meets any error too
	}
}
