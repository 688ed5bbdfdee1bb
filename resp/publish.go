package resp

import (
	"path"
	"sync"

	"github.com/incrd/incrd/resp/internal/wire"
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

// deliver closes a subscriber that has stopped reading, which then asks afresh.
// The caller holds the mailbox's lock.
func (c *conn) deliver(m message) {
	w := wire.Writer{RESP3: c.RESP3}
	if _, ok := c.subscriptions.names[toChannel][m.channel]; ok {
		w.Push(3)
		w.Bulk("message")
		w.Field(m.channel, m.text)
	}
	for pattern := range c.subscriptions.names[toPattern] {
		if ok, _ := path.Match(pattern, m.channel); ok {
			w.Push(4)
			w.Field("pmessage", pattern)
			w.Field(m.channel, m.text)
		}
	}
	if len(w.Out) > 0 {
		c.Deliver(w.Out)
	}
}
