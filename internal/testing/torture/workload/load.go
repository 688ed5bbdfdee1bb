// Package workload is the clients of the fault suite. They record all that they see.
package workload

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/testing/history"
)

// A Kind is one workload. Its name is also that of its key and of its stream.
type Kind string

// The workloads.
const (
	Ordered   Kind = "ordered"
	Gapless   Kind = "gapless"
	Local     Kind = "local"
	Snowflake Kind = "snowflake"
	Once      Kind = "once"
	Pair      Kind = "pair"
	Mixed     Kind = "mixed"
	// Holders make Snowflakes in process, from worker leases. They need Prepare.
	Holders Kind = "holders"
	// Ledger takes, voids and skips the numbers of a key with a ledger. It needs Prepare.
	Ledger Kind = "ledger"
	// Hasty adds to the ordered stream from clients that give up soon and
	// reconnect. Only such clients have fresh requests waiting for a leader
	// that wakes from a pause.
	Hasty Kind = "hasty"
)

// All lists the workloads.
func All() []Kind {
	return []Kind{Ordered, Gapless, Local, Snowflake, Once, Pair, Holders, Ledger, Mixed, Hasty}
}

// A Record is what the clients of one cluster saw.
type Record struct {
	Streams map[Kind]*history.Stream
	Echoes  []history.Echo
	Lives   map[string]*history.Life
	Reigns  []history.Reign
	Windows []history.WorkerLease
	Ledger  history.Ledger
	// Surprise is the first reply that no fault excuses.
	Surprise string
}

// A Load is the clients of one cluster.
type Load struct {
	start    time.Time
	seed     uint64
	clients  atomic.Uint64
	requests atomic.Int64 // names ONCE requests
	mixedOps atomic.Int64
	// ledgerRequests names the ledger's ONCE requests, and booked is a number that it has lately issued.
	ledgerRequests, booked atomic.Int64
	// skewMs is the furthest that any node's clock has been set from the real time.
	skewMs atomic.Int64

	mu     sync.Mutex // guards the fields below
	record Record
	served map[service]int
}

type service struct {
	kind Kind
	node string
}

// New sets the workloads' rules through a node.
func New(through Target, seed uint64) (*Load, error) {
	l := &Load{
		start: time.Now(), seed: seed, served: map[service]int{},
		record: Record{Streams: map[Kind]*history.Stream{}, Lives: map[string]*history.Life{}},
	}
	var rules []command
	for pattern, mode := range map[string]history.Promise{
		"gapless": history.Gapless, "once": history.Gapless, "pair*": history.Gapless, gaplessLives + "*": history.Gapless,
		"local": history.Local,
	} {
		rules = append(rules, command{"SEQ.RULE", "SET", pattern, "MODE", string(mode)})
	}
	return l, setUp(through, rules)
}

// Prepare sets up the workloads that need more than a rule: Holders and Ledger.
func Prepare(through Target) error { return setUp(through, slices.Concat(pools, ledgerSetUp)) }

func setUp(through Target, commands []command) error {
	c := client{Target: through, timeout: patience}
	defer c.close()
	for i, r := range c.send(commands...) {
		if r.err != nil {
			return fmt.Errorf("%s: %w", commands[i], r.err)
		}
	}
	return nil
}

// Now reads the clock of the record.
func (l *Load) Now() time.Duration { return time.Since(l.start) }

// AllowSkew must be called before any node's clock is set that far from the real time.
func (l *Load) AllowSkew(skew time.Duration) {
	l.skewMs.Store(max(l.skewMs.Load(), skew.Abs().Milliseconds()))
}

// Record returns what has been seen. No client may be running.
func (l *Load) Record() *Record { return &l.record }

// Start runs a client of each kind on each node, until stop is called.
func (l *Load) Start(nodes []Target, kinds ...Kind) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	for _, kind := range kinds {
		for _, node := range nodes {
			w := &worker{
				Load: l, client: &client{Target: node, timeout: patience}, nodes: nodes,
				rand: rand.New(rand.NewPCG(l.seed, l.clients.Add(1))),
			}
			clients.Go(func() { w.run(ctx, kind) })
		}
	}
	if slices.Contains(kinds, Mixed) {
		clients.Go(func() { l.watchReigns(ctx, nodes) })
	}
	return func() { cancel(); clients.Wait() }
}

// Progress returns a check that passes once each kind has been served on each
// node some more times than it has now.
func (l *Load) Progress(times int, nodes []Target, kinds ...Kind) (check func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := maps.Clone(l.served)
	return func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, kind := range kinds {
			for _, node := range nodes {
				if s := (service{kind, node.Name}); l.served[s] < before[s]+times {
					return fmt.Errorf("%s has served %d of %d %s requests", node.Name, l.served[s]-before[s], times, kind)
				}
			}
		}
		return nil
	}
}

func (l *Load) add(kind Kind, promise history.Promise, t *history.Take, echoes ...history.Echo) (served bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.record.Streams[kind]
	if s == nil {
		s = &history.Stream{Name: string(kind), Promise: promise}
		l.record.Streams[kind] = s
	}
	s.Takes = append(s.Takes, t)
	l.record.Echoes = append(l.record.Echoes, echoes...)
	return t.Error == ""
}
