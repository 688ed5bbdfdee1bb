package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestTinyidRoutes(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	for _, command := range []string{"SEQ.TOKEN ADD tok t*", "SET test 1", "SET other 1", "SET todd 0", "SEQ.RULE SET todd INCREMENT 2 OFFSET 1 STEP 10 MAX 30"} {
		expect(t, client, command, "OK")
	}
	const at, badToken = "/tinyid/id/", `{"data":null,"code":5,"message":"token is error"}`
	for _, step := range [][2]string{
		{"GET " + at + "nextId?bizType=test&token=tok", `{"data":[2],"code":200,"message":""}`},
		{"PUT " + at + "nextIdSimple?bizType=test&token=tok", "3"},
		{"POST " + at + "nextIdSimple?bizType=test token=tok&batchSize=3", "4,5,6"},
		{"GET " + at + "nextSegmentIdSimple?bizType=test&token=tok", "6,2006,10006,1,0"},
		{"GET " + at + "nextId?bizType=todd&token=tok&batchSize=3", `{"data":[1,3,5],"code":200,"message":""}`},
		{"GET " + at + "nextSegmentId?bizType=todd&token=tok", `{"data":{"maxId":25,"loadingId":9,"currentId":6,"delta":2,"remainder":1},"code":200,"message":""}`},
		{"POST " + at + "nextSegmentIdSimple?bizType=todd&token=tok", "26,26,29,2,1"},
		{"POST " + at + "nextSegmentIdSimple?bizType=todd&token=tok", ""},
	} {
		expectWeb(t, node, step[0], step[1])
	}
	for _, route := range []string{"GET " + at + "nextId", "GET " + at + "nextSegmentId"} {
		for _, query := range []string{"", "?bizType=test", "?token=tok", "?bizType=test&token=wrong", "?bizType=other&token=tok"} {
			expectWeb(t, node, route+query, badToken)
			expectWeb(t, node, route+"Simple"+query, "")
		}
		for _, key := range []string{"typo", "todd", strings.Repeat("t", 1025)} {
			mentions(t, webBody(t, node, route+"?token=tok&bizType="+key, http.StatusOK), `{"data":null,"code":6,"message":"REFUSED `)
			expectWeb(t, node, route+"Simple?token=tok&bizType="+key, "")
		}
	}
	play(t, client, "SEQ.RULE SET tax MODE gapless => OK\nINCR tax => 1")
	mentions(t, webBody(t, node, "GET "+at+"nextSegmentId?bizType=tax&token=tok", http.StatusOK), `"code":6`, "tax is gapless")
	expectWeb(t, node, "GET "+at+"nextIdSimple?bizType=tax&token=tok", "2")
	for _, size := range []string{"0", "-5", "1.5", "many"} {
		mentions(t, webBody(t, node, "GET "+at+"nextId?bizType=test&token=tok&batchSize="+size, http.StatusOK), `"code":6`, "batchSize")
	}
	expect(t, client, "MGET test other typo", "[10006 1 <nil>]")
	ids := strings.Split(webBody(t, node, "GET "+at+"nextIdSimple?bizType=test&token=tok&batchSize=99999999999999999999", http.StatusOK), ",")
	if len(ids) != 100_000 || ids[0] != "10007" || ids[len(ids)-1] != "110006" {
		t.Fatalf("the largest batch has %d IDs, from %s to %s", len(ids), ids[0], ids[len(ids)-1])
	}
	expectWeb(t, node, "POST "+at+"nextIdSimple/ bizType=test&token=tok", "110007")
}

// A tinyidClient follows Tinyid's Java client: it asks a random server for a
// segment without retrying, issues from it, and fetches the next at loadingId.
type tinyidClient struct {
	nodes         []*testcluster.Node
	current, next *tinyidSegment
}

type tinyidSegment struct{ current, loading, max, delta, remainder int64 }

func (c *tinyidClient) fetch() (*tinyidSegment, error) {
	reply, err := webRequest(c.nodes[rand.N(len(c.nodes))], "POST /tinyid/id/nextSegmentIdSimple?token=tok&bizType=orders")
	if err != nil {
		return nil, err
	}
	s := new(tinyidSegment)
	if _, err := fmt.Sscanf(reply.body, "%d,%d,%d,%d,%d", &s.current, &s.loading, &s.max, &s.delta, &s.remainder); err != nil {
		return nil, err
	}
	if s.current%s.delta != s.remainder {
		for s.current%s.delta != s.remainder {
			s.current++
		}
		s.current -= s.delta
	}
	return s, nil
}

func (c *tinyidClient) nextID() (id int64, err error) {
	for c.current == nil || c.current.current+c.current.delta > c.current.max {
		if c.current, c.next = c.next, nil; c.current == nil {
			if c.current, err = c.fetch(); err != nil {
				return 0, err
			}
		}
	}
	if c.current.current += c.current.delta; c.current.current >= c.current.loading && c.next == nil {
		c.next, _ = c.fetch() // a failure here is only logged, and the next ID tries again
	}
	return c.current.current, nil
}

func TestTinyidLeafAndRESPShareAKeyThroughALeaderCrash(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret"})
	for _, command := range []string{"SEQ.RULE SET orders INCREMENT 3 OFFSET 2 STEP 10", "SET orders 0", "SEQ.TOKEN ADD tok orders"} {
		expect(t, cluster.Nodes[0].Client(), command, "OK")
	}
	var callers []func() (int64, error)
	for _, node := range cluster.Nodes {
		plain := node.Client()
		callers = append(callers, (&tinyidClient{nodes: cluster.Nodes}).nextID,
			func() (int64, error) { return plain.Incr(t.Context(), "orders").Result() },
			func() (int64, error) {
				reply, _ := webRequest(node, "GET /api/segment/get/orders", bearerHeader("tok"))
				return strconv.ParseInt(reply.body, 10, 64)
			})
	}

	var mu sync.Mutex // guards seen and counts
	seen, counts := map[int64]bool{}, make([]int, len(callers))
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for i, call := range callers {
		workers.Go(func() {
			// The pause keeps the fast callers from starving the nodes on a small machine.
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				id, err := call()
				if err != nil {
					continue // its node is down
				}
				mu.Lock()
				if seen[id] || id%3 != 2 {
					t.Errorf("caller %d got %d, which is repeated or breaks the rule", i, id)
					stop()
				}
				seen[id] = true
				counts[i]++
				mu.Unlock()
			}
		})
	}
	// flow waits until each caller has had several segments' worth of IDs, except
	// the two that know only a node which is down.
	flow := func(down *testcluster.Node) {
		mu.Lock()
		clear(counts)
		mu.Unlock()
		testcluster.Eventually(t, "IDs for every caller", func() error {
			mu.Lock()
			defer mu.Unlock()
			for i, n := range counts {
				if n < 50 && (i%3 == 0 || cluster.Nodes[i/3] != down) && !t.Failed() {
					return fmt.Errorf("they have had %v", counts)
				}
			}
			return nil
		})
	}
	flow(nil)
	leader := cluster.Leader()
	leader.Kill()
	flow(leader)
	leader.Start()
	flow(nil)
}
