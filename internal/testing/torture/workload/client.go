package workload

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/history"
)

// patience outlasts every wait in the server, so a patient client hears the server's own verdict.
const patience = 30 * time.Second

// A Target is a node as its clients know it.
type Target struct {
	Name, Addr string
	Standby    bool
}

// A client is one connection at a time to one node. It never sends a command twice.
type client struct {
	Target
	timeout time.Duration
	// user names the token with which it connects, if any.
	user string
	conn redis.Conn
}

// A command is a name and its arguments.
type command []string

// A reply is what one command got.
type reply struct {
	value any
	err   error
}

// unsentError is the error of a command that never left the client.
type unsentError struct{ error }

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close() // the replies that matter have been read
		c.conn = nil
	}
}

// send runs a pipeline, and returns a reply for each command.
func (c *client) send(commands ...command) []reply {
	replies := make([]reply, len(commands))
	if c.conn == nil {
		options := []redis.DialOption{redis.DialConnectTimeout(c.timeout), redis.DialReadTimeout(c.timeout), redis.DialWriteTimeout(c.timeout)}
		if c.user != "" {
			options = append(options, redis.DialUsername(c.user), redis.DialPassword(tokenOf(c.user)))
		}
		conn, err := redis.Dial("tcp", c.Addr, options...)
		if err != nil {
			for i := range replies {
				replies[i].err = unsentError{err}
			}
			return replies
		}
		c.conn = conn
	}
	// A failure to send closes the connection, and so shows in every reply.
	for _, words := range commands {
		_ = c.conn.Send(words[0], redis.Args{}.AddFlat([]string(words[1:]))...)
	}
	_ = c.conn.Flush()
	for i := range replies {
		replies[i].value, replies[i].err = c.conn.Receive()
	}
	if c.conn.Err() != nil {
		c.close()
	}
	return replies
}

// A fate is what an error says about its command.
type fate int

const (
	unsent fate = iota
	// loading means that at most ordered numbers were skipped.
	loading
	maybe
	// unexpected is an error that no fault excuses.
	unexpected
)

func fateOf(err error) fate {
	var text redis.Error
	switch {
	case errors.As(err, new(unsentError)):
		return unsent
	case !errors.As(err, &text), strings.HasPrefix(string(text), "UNKNOWN "):
		return maybe
	case strings.HasPrefix(string(text), "LOADING "):
		return loading
	default:
		return unexpected
	}
}

// numbers reads a reply that is an ID or an array of them.
func (r reply) numbers() ([]int64, error) {
	if _, many := r.value.([]any); many {
		return redis.Int64s(r.value, nil)
	}
	n, err := redis.Int64(r.value, nil)
	return []int64{n}, err
}

// fieldsOf reads a map as text, with a null as the empty string.
func fieldsOf(value any) map[string]string {
	var words []string
	items, _ := redis.Values(value, nil) // another reply has no fields
	for _, item := range items {
		word, _ := redis.String(item, nil)
		if n, ok := item.(int64); ok {
			word = strconv.FormatInt(n, 10)
		}
		words = append(words, word)
	}
	fields := map[string]string{}
	for ; len(words) >= 2; words = words[2:] {
		fields[words[0]] = words[1]
	}
	return fields
}

// take sends a pipeline whose commands each ask for one ID or an array of them.
func (l *Load) take(c *client, commands ...command) *history.Take {
	t := &history.Take{Node: c.Name, IDs: make([]int64, 0, len(commands))}
	t.Call = l.Now()
	replies := c.send(commands...)
	t.Return = l.Now()
	for i, r := range replies {
		l.note(t, commands[i], r)
	}
	return t
}

func (l *Load) note(t *history.Take, sent command, r reply) {
	if r.err == nil {
		ids, err := r.numbers()
		if err != nil {
			l.surprise(t.Node, sent, err)
			return
		}
		t.IDs = append(t.IDs, ids...)
		return
	}
	if t.Error == "" {
		t.Error = r.err.Error()
	}
	switch fateOf(r.err) {
	case maybe:
		t.Maybe++
	case unexpected:
		l.surprise(t.Node, sent, r.err)
	case unsent, loading:
	}
}

func (l *Load) surprise(node string, sent command, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.record.Surprise == "" {
		l.record.Surprise = fmt.Sprintf("at %v, %s answered %s with: %v", l.Now(), node, strings.Join(sent, " "), err)
	}
}
