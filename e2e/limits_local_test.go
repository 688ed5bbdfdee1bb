package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestALocalKeyBeyondTheLimitOutlivesTheQuorum(t *testing.T) {
	if testing.Short() {
		t.Skip("keys take seconds to become idle")
	}
	t.Parallel()
	cluster := testcluster.Start(t, 2, steadyLeader)
	node := cluster.Leader()
	client, flood := node.Client(), resptest.Dial(t, node.Addr)
	configure(t, client, "SEQ.RULE SET * MODE local")
	expect(t, client, "INCR busy", "1")
	expect(t, client, "INCR busy", "2")
	resptest.Dial(t, cluster.Others(node)[0].Addr).Expect("INCR new", ":1")
	const round = 1024
	for first := 0; first < issuer.MaxLocalKeys; first += round {
		var request strings.Builder
		for i := range round {
			fmt.Fprintf(&request, "INCR once:%d\r\n", first+i)
		}
		flood.Send(request.String())
		for range round {
			flood.ExpectReply(":1")
		}
	}
	node.AwaitInfo("local_keys", fmt.Sprint(issuer.MaxLocalKeys))
	node.AwaitLog("its limit of local keys")
	mentions(t, webBody(t, node, "GET /metrics", http.StatusOK), "incrd_local_keys 65536", "incrd_local_evictions_total", "incrd_local_overflows_total")
	mentions(t, do(t, client, "SEQ.INFO new"), "warning:this node has its limit of 65536 local keys")

	var last int64
	testcluster.Eventually(t, "an idle key to give up its place", func() error {
		last = number(t, client, "INCR new")
		if info := do(t, client, "SEQ.INFO new"); strings.Contains(info, "warning") {
			return errors.New(info)
		}
		return nil
	})
	number(t, client, "INCR new") // waits for the range, if a busy machine has not fetched it yet
	cluster.Others(node)[0].Kill()
	node.AwaitInfo("raft_leader", "")
	expect(t, client, "INCR busy", "3")
	if id := number(t, client, "INCR new"); id <= last {
		t.Fatalf("%d follows %d", id, last)
	}
}
