package e2e

import (
	"fmt"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const createOrders = "SNOWFLAKE.CREATE orders LAYOUT time:41,worker:4,seq:10,shard:8"

func TestShardedIDsRiseOnEveryNodeAndThroughAFailover(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	leader := cluster.Leader()
	survivors := cluster.Others(leader)
	awaitFormat(dataformat.Newest(), cluster.Nodes...)
	configure(t, leader.Client(), createOrders)
	var last int64
	takeFrom := func(nodes []*testcluster.Node) {
		for shard := int64(255); shard >= 0; shard -= 5 {
			id := number(t, nodes[int(shard)%len(nodes)].Client(), fmt.Sprint("SNOWFLAKE orders SHARD ", shard))
			if id <= last || id%256 != shard {
				t.Fatalf("shard %d got %d after %d", shard, id, last)
			}
			last = id
		}
	}
	takeFrom(cluster.Nodes)
	leader.Kill()
	cluster.Leader()
	takeFrom(survivors)
	mentions(t, do(t, survivors[0].Client(), "SNOWFLAKE orders"), "give a SHARD from 0 to 255")
}

// The release of data format 2 would overlook both the layout's shard and the call's.
func TestNoShardReachesAnOlderLeader(t *testing.T) {
	t.Parallel()
	upgraded, old := startWithOneUpgraded(t, releaseOf(t, dataformat.V2))
	makeLeader(t, old)
	for _, command := range []string{createOrders, "SNOWFLAKE SHARD 1"} {
		mentions(t, do(t, upgraded.Client(), command), "needs data format 3")
	}
}
