package resp

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/resptest"
)

const createOrders = "SNOWFLAKE.CREATE orders LAYOUT time:41,worker:4,seq:10,shard:8"

func idsIn(t *testing.T, reply resptest.Reply) (ids []int64) {
	t.Helper()
	if reply.Type != '*' {
		id, err := strconv.ParseInt(reply.Text, 10, 64)
		if err != nil {
			t.Fatalf("got %s, want an ID", reply)
		}
		return []int64{id}
	}
	for _, item := range reply.Items {
		ids = append(ids, idsIn(t, item)...)
	}
	return ids
}

func TestIDsBearTheirShardsAndRiseAcrossThem(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect(createOrders, "+OK")
	c.Expect("SNOWFLAKE.CREATE default LAYOUT time:41,worker:4,seq:10,shard:8", "+OK")
	const twice = `EVAL "return {redis.call('SNOWFLAKE', 'orders', 'SHARD', 200), redis.call('SNOWFLAKE', 'orders', 'SHARD', 100)}" 0`
	var last int64
	for range 2 { // a name's first call goes through the log, and the later ones through the cache
		for _, step := range []struct{ command, shards string }{
			{twice, "[200 100]"},
			{"SNOWFLAKE orders SHARD 255", "[255]"},
			{"snowflake orders shard 0 count 3", "[0 0 0]"},
			{"SNOWFLAKE orders COUNT 2 SHARD 9", "[9 9]"},
			{"SNOWFLAKE SHARD 8", "[8]"},
		} {
			var shards []int64
			for _, id := range idsIn(t, c.Do(resptest.Words(step.command)...)) {
				if id <= last {
					t.Fatalf("%s: %d follows %d", step.command, id, last)
				}
				last, shards = id, append(shards, id%256)
			}
			if fmt.Sprint(shards) != step.shards {
				t.Fatalf("%s gave the shards %v", step.command, shards)
			}
		}
	}
	c.Expect(fmt.Sprint("SNOWFLAKE.DECODE ", last, " orders"), `*["timestamp_ms" :… "worker" :15 "sequence" :… "time" "…" "shard" :8]`)
	c.Expect("SNOWFLAKE.DECODE 0 js53", `*["timestamp_ms" :1735689600000 "worker" :0 "sequence" :0 "time" "2025-01-01T00:00:00Z"]`)
	c.Expect("SNOWFLAKE.LIST", `*[…"orders" "layout" "time:41,worker:4,seq:10,shard:8"…`)
}

func TestAWrongShardIsRefusedWithItsRemedy(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect(createOrders, "+OK")
	c.Expect("SNOWFLAKE.CREATE slow LAYOUT time:41,seq:1,shard:1", "+OK")
	for range 2 { // by the store, and then by the cache
		c.Expect("SNOWFLAKE orders", "-REFUSED generator orders has a shard field; give a SHARD from 0 to 255")
		c.Expect("SNOWFLAKE orders SHARD 256 COUNT 2", "-REFUSED generator orders has no shard 256; give a SHARD from 0 to 255")
		c.Expect("SNOWFLAKE SHARD 0", "-REFUSED generator default has no shard field; leave SHARD out…")
		c.Expect("SNOWFLAKE slow COUNT 100000", "-REFUSED generator slow has a shard field…")
		c.Expect(`EVAL "return redis.call('SNOWFLAKE', 'orders')" 0`, "-REFUSED generator orders has a shard field…")
		for _, command := range []string{"SNOWFLAKE", "SNOWFLAKE orders SHARD 1", "SNOWFLAKE slow SHARD 1"} {
			idsIn(t, c.Do(resptest.Words(command)...))
		}
	}
	for _, shard := range []string{"-1", "x", `""`, "1.0", "+1", "9223372036854775808", "00000000000000000001"} {
		c.Expect("SNOWFLAKE orders SHARD "+shard, "-REFUSED SHARD must be an integer of 0 or more")
	}
	for _, options := range []string{"orders SHARD", "orders SHARD 1 SHARD 1", "orders COUNT 1 COUNT 1", "orders SHARD 1 COUNT", "COUNT", "COUNT 1 x"} {
		c.Expect("SNOWFLAKE "+options, "-ERR syntax error")
	}
	c.Expect("SNOWFLAKE.CREATE x LAYOUT time:41,shard:8,seq:10", "-REFUSED LAYOUT must have shard last…")
}

func TestAGeneratorMayBeNamedShard(t *testing.T) {
	_, dial := serveNode(t, dataformat.V2)
	c := dial()
	c.Expect("SNOWFLAKE.CREATE shard LAYOUT js53", "+OK")
	c.Expect("SNOWFLAKE shard", `"…"`)
	c.Expect("SNOWFLAKE shard COUNT 2", `*["…" "…"]`)
}

func TestShardsWaitForFormat3(t *testing.T) {
	_, dial := serveNode(t, dataformat.V2)
	c := dial()
	c.Expect(createOrders, "-REFUSED this command needs data format 3…")
	c.Expect("SNOWFLAKE SHARD 1", "-REFUSED this command needs data format 3…")
	c.Expect(`EVAL "return redis.call('SNOWFLAKE', 'SHARD', 1)" 0`, "-REFUSED …format…")
	c.Expect("SNOWFLAKE", `"…"`)
}

func TestSnowflakesAllocateNothing(t *testing.T) {
	cfg := nodeConfig(t)
	create, err := op.ParseGeneratorSet("orders", resptest.Words(createOrders)[2:])
	if err == nil {
		_, err = cfg.Issuer.One("", create)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"SNOWFLAKE", "SNOWFLAKE orders SHARD 200"} {
		// Among so many calls, the few commits round down to nothing.
		allocations, reply := allocationsOf(cfg, 9999, resptest.Encode(resptest.Words(command)...))
		if allocations != 0 || reply[0] != '$' {
			t.Errorf("%s: %v allocations for each, and the last was answered %q", command, allocations, reply)
		}
	}
}
