package client_test

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/client"
)

func TestAShardedGeneratorIssuesOnlyWithAShard(t *testing.T) {
	name, c := keyOf(t), connect(t, client.Options{Addrs: addrs})
	send(t, shared, "SNOWFLAKE.CREATE", name, "LAYOUT", "time:41,worker:4,seq:10,shard:8")
	ids, err := c.SnowflakesInShard(t.Context(), name, 77, 2)
	if err != nil || len(ids) != 2 || ids[0]%256 != 77 || ids[1]%256 != 77 || ids[1] <= ids[0] {
		t.Fatalf("got %v, %v", ids, err)
	}
	if ids, err := c.Snowflakes(t.Context(), name, 1); err == nil || !strings.Contains(err.Error(), "give a SHARD") {
		t.Errorf("without a shard: got %v, %v", ids, err)
	}
	g := c.NewGenerator(name)
	if id, err := g.Next(t.Context()); err == nil || !strings.Contains(err.Error(), "leases no workers") || g.Close() != nil {
		t.Errorf("in process: got %v, %v", id, err)
	}
}
