package resp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// These are Redis's defaults.
const (
	slowThreshold   = 10 * time.Millisecond
	maxSlowEntries  = 128
	defaultSlowPage = 10
)

// A slowLog has the latest batches whose operations took slowThreshold or more. An entry has only command names, a
// counter's key and a token's name, so no secret can appear.
type slowLog struct {
	mu      sync.Mutex  // guards all below
	entries []slowEntry // newest first
	nextID  int64
}

type slowEntry struct {
	id         int64
	at         time.Time
	took       time.Duration
	words      []string
	addr, name string
}

func slowLogCommand() command {
	return container("SLOWLOG", "Shows this node's slow requests",
		command{name: "GET", arity: -2, flags: admin, syntax: "[count]", summary: "Lists the latest slow requests", run: runSlowLogGet},
		command{name: "LEN", arity: 2, flags: admin, summary: "Counts the slow requests that are kept", run: func(c *conn, _ [][]byte) {
			c.Integer(int64(len(c.server.slow.all())))
		}},
		command{name: "RESET", arity: 2, flags: admin, summary: "Forgets the slow requests", run: func(c *conn, _ [][]byte) {
			c.server.slow.reset()
			c.OK()
		}},
	)
}

func (l *slowLog) add(entry slowEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.id = l.nextID
	l.nextID++
	l.entries = slices.Insert(l.entries[:min(len(l.entries), maxSlowEntries-1)], 0, entry)
}

func (l *slowLog) all() []slowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

func (l *slowLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

// logSlowBatch names the token in a last word, since clients expect an entry to have Redis's six fields.
func (c *conn) logSlowBatch(took time.Duration) {
	words := c.summary()
	if c.token != "" {
		name := cmp.Or(c.server.cfg.Node.Store().Reach(c.token).Name, c.label.tokenName, c.token.ID())
		words = append(words, "(token "+name+")")
	}
	c.server.slow.add(slowEntry{at: time.Now(), took: took, words: words, addr: c.RemoteAddr().String(), name: c.label.name})
}

// summary describes a batch by the first command that has operations, that command's first key, and the names of the
// other commands.
func (b *batch) summary() (words []string) {
	var others []string
	more := 0
	for i := 0; i < len(b.replies); i++ {
		r := &b.replies[i]
		i += max(int(r.inner)-1, 0) // a block counts as its EXEC
		switch {
		case r.from == r.to:
		case words == nil:
			words = []string{r.command.name}
			if o := &b.ops[r.from]; o.Kind.OnCounter() {
				words = append(words, shorten(o.Key))
			}
		default:
			more++
			if !slices.Contains(others, r.command.name) {
				others = append(others, r.command.name)
			}
		}
	}
	if more > 0 {
		words = append(words, fmt.Sprintf("... (%d more commands: %s)", more, strings.Join(others, ", ")))
	}
	return words
}

func shorten(key []byte) string {
	if len(key) <= echoBytes {
		return string(key)
	}
	return fmt.Sprintf("%s... (%d more bytes)", key[:echoBytes], len(key)-echoBytes)
}

func runSlowLogGet(c *conn, args [][]byte) {
	wanted, ok := int64(defaultSlowPage), true
	if len(args) == 3 {
		wanted, ok = wire.ParseInt(args[2])
	}
	if len(args) > 3 {
		c.fail(op.Error(fmt.Sprintf("ERR unknown subcommand or wrong number of arguments for '%s'. Try SLOWLOG HELP.", args[1])))
		return
	} else if !ok || wanted < -1 {
		c.fail(op.Error("ERR count should be greater than or equal to -1"))
		return
	}
	entries := c.server.slow.all()
	if wanted >= 0 {
		entries = entries[:min(wanted, int64(len(entries)))]
	}
	c.Array(len(entries))
	for _, entry := range entries {
		c.Array(6)
		c.Integer(entry.id)
		c.Integer(entry.at.Unix())
		c.Integer(entry.took.Microseconds())
		c.Strings(entry.words)
		c.Bulk(entry.addr)
		c.Bulk(entry.name)
	}
}
