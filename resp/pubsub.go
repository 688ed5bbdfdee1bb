package resp

import (
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

const maxSubscriptionBytes = 64 << 10

var errSubscriptions = op.Refuse(op.OverLimit, "the connection's subscriptions exceed the limit of 64 KiB; unsubscribe from some")

// subscriptions are a connection's channels and patterns. Only the Sentinel
// port ever publishes, but some clients subscribe on the data port too.
type subscriptions struct {
	names [2]map[string]struct{} // by kind
	bytes int
	// removed counts the names taken out of each map since it was made.
	removed [2]int
}

type subscriptionKind int

const (
	toChannel subscriptionKind = iota
	toPattern
)

func subscriptionCommands() []command {
	const flags = forTokens | alone | whileSubscribed
	return []command{
		{name: "SUBSCRIBE", arity: -2, flags: flags, syntax: "channel...", summary: "Listens to channels", run: subscribe(toChannel, "subscribe")},
		{name: "PSUBSCRIBE", arity: -2, flags: flags, syntax: "pattern...", summary: "Listens to matching channels", run: subscribe(toPattern, "psubscribe")},
		{name: "UNSUBSCRIBE", arity: -1, flags: flags, syntax: "[channel...]", summary: "Stops listening", run: unsubscribe(toChannel, "unsubscribe")},
		{name: "PUNSUBSCRIBE", arity: -1, flags: flags, syntax: "[pattern...]", summary: "Stops listening", run: unsubscribe(toPattern, "punsubscribe")},
	}
}

func (s *subscriptions) count() int64 {
	return int64(len(s.names[toChannel]) + len(s.names[toPattern]))
}

// shrink copies a map that has lost most of its names. A map keeps its memory, and only the remaining names are charged.
func (s *subscriptions) shrink(kind subscriptionKind) {
	if s.removed[kind] > len(s.names[kind]) {
		s.names[kind], s.removed[kind] = maps.Collect(maps.All(s.names[kind])), 0
	}
}

// changeSubscription adds or removes one subscription, and writes the confirmation.
func (c *conn) changeSubscription(kind subscriptionKind, verb, name string, add bool) {
	s, size := &c.subscriptions, 0
	if _, has := s.names[kind][name]; add && !has {
		if s.names[kind] == nil {
			s.names[kind] = map[string]struct{}{}
		}
		s.names[kind][name], size = struct{}{}, len(name)+sliceBytes
	} else if !add && has {
		delete(s.names[kind], name)
		s.removed[kind]++
		size = -len(name) - sliceBytes
	}
	s.bytes += size
	c.Charge(size)
	c.Push(3)
	c.Field(verb, name)
	c.Integer(s.count())
}

func subscribe(kind subscriptionKind, verb string) func(*conn, [][]byte) {
	return func(c *conn, args [][]byte) {
		if c.subscriptions.bytes+sizeOf(args)+len(args)*sliceBytes > maxSubscriptionBytes {
			c.fail(errSubscriptions)
			return
		}
		c.protectFromEviction()
		for _, name := range args[1:] {
			c.changeSubscription(kind, verb, string(name), true)
		}
	}
}

func unsubscribe(kind subscriptionKind, verb string) func(*conn, [][]byte) {
	return func(c *conn, args [][]byte) {
		var names []string
		for _, name := range args[1:] {
			names = append(names, string(name))
		}
		if names == nil {
			names = slices.Sorted(maps.Keys(c.subscriptions.names[kind]))
		}
		for i := 0; i < len(names) && c.Spill(); i++ {
			c.changeSubscription(kind, verb, names[i], false)
		}
		c.subscriptions.shrink(kind)
		if len(names) == 0 {
			c.Push(3)
			c.Bulk(verb)
			c.Null()
			c.Integer(c.subscriptions.count())
		}
	}
}

type message struct{ channel, text string }

// A mailbox queues published messages while the client's commands are handled. Otherwise a message could land inside a
// reply, or ahead of the reply to SUBSCRIBE.
type mailbox struct {
	mu      sync.Mutex
	paused  bool
	waiting []message
}

func (c *conn) pauseMessages() {
	c.mailbox.mu.Lock()
	defer c.mailbox.mu.Unlock()
	c.mailbox.paused = true
}

func (c *conn) resumeMessages() {
	c.mailbox.mu.Lock()
	defer c.mailbox.mu.Unlock()
	for _, m := range c.mailbox.waiting {
		c.deliver(m)
	}
	c.mailbox.paused, c.mailbox.waiting = false, nil
}

func (s *Server) publish(channel, text string) {
	m := message{channel, text}
	for _, c := range s.allConns() {
		c.mailbox.mu.Lock()
		if c.mailbox.paused {
			c.mailbox.waiting = append(c.mailbox.waiting, m)
		} else {
			c.deliver(m)
		}
		c.mailbox.mu.Unlock()
	}
}

// deliver sends a message once for each matching subscription. A subscriber that has stopped reading is closed, and
// asks for the leader again on reconnecting. The caller holds the mailbox's lock.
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
