package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// newStandby prepares a standby for a cluster, whose Nodes stay the voters.
func newStandby(t *testing.T, c *testcluster.Cluster, opts testcluster.Options) *testcluster.Node {
	standby := testcluster.NewNode(t, "far", opts)
	standby.Join, standby.Standby = c.Nodes[0].Join, true
	return standby
}

// awaitStandby waits until a standby is ready, and requires that it has no vote beside three voters.
func awaitStandby(t *testing.T, standby *testcluster.Node) {
	t.Helper()
	awaitWeb(t, standby, "GET /readyz", http.StatusOK)
	table := testcluster.MustCLI(t, "status", "--addr", standby.Addr)
	if !regexp.MustCompile(`(?m)^far +standby +no `).MatchString(table) || strings.Count(table, " yes ") != 3 {
		t.Fatalf("want three voters and a standby:\n%s", table)
	}
	testcluster.Eventually(t, "a survey to find the standby up to date", func() error {
		if table := testcluster.MustCLI(t, "status", "--addr", standby.Addr); !strings.Contains(table, "the standby far was up to date") {
			return errors.New(table)
		}
		return nil
	})
}

func TestStandbyForwardsAndNeverVotes(t *testing.T) {
	t.Parallel()
	c := testcluster.New(t, 3, unhurried)
	standby := newStandby(t, c, unhurried)
	for _, node := range c.Nodes {
		node.Join = append(node.Join, standby.PeerAddr)
	}
	failsInOneLine(t, []string{"init", "--addr", standby.Start().Addr}, "a standby founds no cluster")
	leader := c.Found().Leader()
	awaitStandby(t, standby)
	standby.AwaitInfo("raft_role", "standby")
	awaitSeries(t, leader, map[string]float64{"raft_voters": 3, "raft_standbys": 1, "raft_standbys_reachable": 1})
	failsInOneLine(t, []string{"transfer", "far", "--addr", standby.Addr}, "far is a standby")
	if sentinels := do(t, clientWith(t, leader.SentinelAddr, "", nil), "SENTINEL SENTINELS incrd"); strings.Count(sentinels, "runid") != 2 {
		t.Fatalf("want the other two voters' Sentinel ports, got %s", sentinels)
	}

	// It is told of no raise, so it must hold no range.
	far := standby.Client()
	expect(t, far, "SEQ.RULE SET local MODE local", "OK")
	expect(t, far, "INCR local", "1")
	expect(t, leader.Client(), "SEQ.RANGE local 5", "[2 6 1]")
	expect(t, far, "INCR local", "7")

	stream := streamOrders(t, append(c.Others(leader), standby)...)
	makeLeader(t, c.Others(leader)[0])
	stream.flowsThrough(standby)
	standby.Stop()
	standby.Standby = false
	refusesToStart(t, standby, "this node is a standby", "start it with --standby")
	standby.Standby = true
	awaitStandby(t, standby.Start())
	stream.flowsThrough(standby)

	leader.Stop()
	leader.Standby = true
	refusesToStart(t, leader, "this node is a voter", "start it without --standby")

	// Two voters of three are a majority without it, frozen as it is.
	stream.endsUnique()
	standby.Signal(syscall.SIGSTOP)
	stream = streamOrders(t, c.Others(leader)...)
	second, third := c.Others(leader)[0], c.Others(leader)[1]
	awaitLag := func(above bool) {
		t.Helper()
		testcluster.Eventually(t, fmt.Sprint("the lag to be above 2 s: ", above), func() error {
			if lag := scrapeSeries(t, second)["standby_lag_seconds"]; lag > 2 != above {
				return fmt.Errorf("it is %v s", lag)
			}
			return nil
		})
	}
	awaitSeries(t, second, map[string]float64{"raft_standbys": 1, "raft_standbys_reachable": 0})
	awaitLag(true)
	stream.flowsThrough(second, third)
	standby.Signal(syscall.SIGCONT)
	awaitLag(false)
	stream.endsUnique()

	// One voter and the standby are none.
	third.Kill()
	second.AwaitInfo("raft_leader", "")
	mentions(t, do(t, second.Client(), "SET orders 1000000"), "LOADING")
}

func TestStandbyNeedsJoin(t *testing.T) {
	t.Parallel()
	node := testcluster.NewNode(t, "far", testcluster.Options{})
	node.Standby = true
	refusesToStart(t, node, "--standby needs --join")
}
