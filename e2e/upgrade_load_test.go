package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/workload"
)

var drainedKinds = []workload.Kind{workload.Ordered, workload.Gapless, workload.Local, workload.Snowflake, workload.Pair}

// A drainedLoad is clients of every kind on each node. A node's clients leave
// before it stops, as behind a load balancer, so no error and no gap has an excuse.
type drainedLoad struct {
	t    *testing.T
	load *workload.Load
	once *onceLoad
	// stops has a function for each node with clients, which returns once they have had their last replies.
	stops map[*testcluster.Node]func()
}

func startDrainedLoad(t *testing.T, nodes ...*testcluster.Node) *drainedLoad {
	t.Helper()
	load, err := workload.New(targetOf(nodes[0]), 1)
	succeeds(t, err)
	l := &drainedLoad{t: t, load: load, once: &onceLoad{t: t}, stops: map[*testcluster.Node]func(){}}
	for _, node := range nodes {
		l.admit(node)
	}
	return l
}

func targetOf(node *testcluster.Node) workload.Target {
	return workload.Target{Name: node.Name, Addr: node.Addr}
}

func (l *drainedLoad) admit(node *testcluster.Node) {
	stopKinds, stopOnce := l.load.Start([]workload.Target{targetOf(node)}, drainedKinds...), l.once.start(node)
	l.stops[node] = func() { stopKinds(); stopOnce() }
	l.t.Cleanup(l.stops[node])
}

func (l *drainedLoad) drain(node *testcluster.Node) {
	l.stops[node]()
	delete(l.stops, node)
}

// flows waits until every client has been served some more.
func (l *drainedLoad) flows() {
	l.t.Helper()
	const times = 10
	var checks []func() error
	for node := range l.stops {
		checks = append(checks, l.load.Progress(times, []workload.Target{targetOf(node)}, drainedKinds...), l.once.progress(times, node))
	}
	for _, check := range checks {
		testcluster.Eventually(l.t, "traffic", func() error {
			if l.t.Failed() {
				l.t.FailNow()
			}
			return check()
		})
	}
}

// endsUnbroken stops the clients. It requires no error, repeat or step back, and
// that they have received every number up to each counter's value.
func (l *drainedLoad) endsUnbroken() {
	l.t.Helper()
	nodes := slices.Collect(maps.Keys(l.stops))
	for _, node := range nodes {
		l.drain(node)
	}
	judgeTraffic(l.t, l.load, func(*history.Take) bool { return false })
	record, client := l.load.Record(), nodes[0].Client()
	succeeds(l.t, history.JudgeEchoes(record.Echoes))
	for key, kind := range map[string]workload.Kind{"ordered": workload.Ordered, "gapless": workload.Gapless, "pair:1": workload.Pair} {
		// As a gapless stream's, the judge says where the first gap is.
		unbroken := history.Stream{Name: key, Promise: history.Gapless, Takes: record.Streams[kind].Takes}
		succeeds(l.t, unbroken.Judge())
		expect(l.t, client, "GET "+key, fmt.Sprint(unbroken.Count()))
	}
	l.once.endsUnbroken(client)
}

// A onceLoad sends each ONCE request through one node, and repeats it through
// whichever comes next. Unlike the fault suite's, it retries no error.
type onceLoad struct {
	t        *testing.T
	requests atomic.Int64

	mu      sync.Mutex // guards the fields below
	answers []onceAnswer
}

type onceAnswer struct {
	request, id int64
	node        *testcluster.Node
}

func askOnce(client *redis.Client, request int64) *redis.Cmd {
	// A request in flight is never cancelled, or its ID would seem skipped.
	return client.Do(context.Background(), "SEQ.NEXT", "once", "ONCE", request)
}

func (l *onceLoad) start(node *testcluster.Node) (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	client := node.Client()
	var worker sync.WaitGroup
	worker.Go(func() {
		for ctx.Err() == nil {
			if err := l.askAndRepeat(client, node); err != nil {
				l.t.Errorf("ONCE through %s: %v", node.Name, err)
				return
			}
		}
	})
	return func() { cancel(); worker.Wait() }
}

func (l *onceLoad) askAndRepeat(client *redis.Client, node *testcluster.Node) error {
	request := l.requests.Add(1)
	id, err := askOnce(client, request).Int64()
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.answers = append(l.answers, onceAnswer{request, id, node})
	earlier := l.answers[max(len(l.answers)-2, 0)]
	l.mu.Unlock()
	return earlier.isRepeatedBy(askOnce(client, earlier.request))
}

func (a onceAnswer) isRepeatedBy(reply *redis.Cmd) error {
	id, err := reply.Int64()
	if err == nil && id != a.id {
		return fmt.Errorf("request %d got %d through %s, and now gets %d", a.request, a.id, a.node.Name, id)
	}
	return err
}

// progress returns a check that passes once a node has answered some more requests.
func (l *onceLoad) progress(times int, node *testcluster.Node) (check func() error) {
	answered := func() (n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, a := range l.answers {
			if a.node == node {
				n++
			}
		}
		return n
	}
	goal := answered() + times
	return func() error {
		if answered() < goal {
			return errors.New(node.Name + " has answered too few ONCE requests")
		}
		return nil
	}
}

// endsUnbroken requires the IDs to be 1 to n, and every request to get its own again.
func (l *onceLoad) endsUnbroken(client *redis.Client) {
	l.t.Helper()
	slices.SortFunc(l.answers, func(a, b onceAnswer) int { return int(a.id - b.id) })
	pipeline := client.Pipeline()
	var replies []*redis.Cmd
	for i, a := range l.answers {
		if a.id != int64(i+1) {
			l.t.Fatalf("ONCE gave %d through %s, where %d was due", a.id, a.node.Name, i+1)
		}
		replies = append(replies, pipeline.Do(l.t.Context(), "SEQ.NEXT", "once", "ONCE", a.request))
	}
	_, err := pipeline.Exec(l.t.Context())
	succeeds(l.t, err)
	for i, a := range l.answers {
		succeeds(l.t, a.isRepeatedBy(replies[i]))
	}
	expect(l.t, client, "GET once", fmt.Sprint(len(l.answers)))
}
