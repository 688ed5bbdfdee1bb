package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// An orderStream takes IDs of one key through some nodes, and reconnects to those that restart.
type orderStream struct {
	t       *testing.T
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex // guards the fields below
	ids      []int64
	byNode   map[string]int
	problems []string
}

func streamOrders(t *testing.T, nodes ...*testcluster.Node) *orderStream {
	ctx, stop := context.WithCancel(t.Context())
	s := &orderStream{t: t, stop: stop, byNode: map[string]int{}}
	t.Cleanup(s.workers.Wait)
	for _, node := range slices.Concat(nodes, nodes) {
		client, name := node.Client(), node.Name
		s.workers.Go(func() {
			// A request in flight is never cancelled, or its ID would seem skipped.
			for last := int64(0); ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
				id, err := client.Incr(context.Background(), "orders").Result()
				s.mu.Lock()
				if errors.As(err, new(redis.Error)) || err == nil && id <= last {
					s.problems = append(s.problems, fmt.Sprintf("%s answered %d, %v after %d", name, id, err, last))
				} else if err == nil {
					s.ids, last = append(s.ids, id), id
					s.byNode[name]++
				}
				s.mu.Unlock()
			}
		})
	}
	s.flowsThrough(nodes...)
	return s
}

// flowsThrough waits until each node has served more IDs.
func (s *orderStream) flowsThrough(nodes ...*testcluster.Node) {
	s.t.Helper()
	served := func(node *testcluster.Node) int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.byNode[node.Name]
	}
	for _, node := range nodes {
		before := served(node)
		testcluster.Eventually(s.t, "IDs through "+node.Name, func() error {
			if served(node) < before+20 {
				return errors.New("too few have come")
			}
			return nil
		})
	}
}

// flowsPastRestart restarts one node, as a step of a rolling restart does.
func (s *orderStream) flowsPastRestart(c *testcluster.Cluster, node *testcluster.Node) {
	s.t.Helper()
	node.Stop()
	s.flowsThrough(c.Others(node)...)
	node.Start()
	awaitVoters(s.t, c.Nodes...)
	s.flowsThrough(node)
}

// endsUnique stops the stream, and requires no error reply and no repeated ID.
func (s *orderStream) endsUnique() {
	s.t.Helper()
	s.stop()
	s.workers.Wait()
	if len(s.problems) > 0 {
		s.t.Fatalf("%d bad replies, the first: %s", len(s.problems), s.problems[0])
	}
	slices.Sort(s.ids)
	if repeats := len(s.ids) - len(slices.Compact(slices.Clone(s.ids))); repeats > 0 {
		s.t.Fatalf("%d IDs were repeated", repeats)
	}
}

// endsUnbroken also requires every number from 1 on.
func (s *orderStream) endsUnbroken() {
	s.t.Helper()
	s.endsUnique()
	for i, id := range s.ids {
		if id != int64(i+1) {
			s.t.Fatalf("the numbers from %d to %d were skipped", i+1, id-1)
		}
	}
}
