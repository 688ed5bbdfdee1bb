package fsm

import (
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

const shardedLayout = "time:41,worker:4,seq:10,shard:8"

// inShard skips the check of SetShard, as a faulty front end might.
func inShard(name, shard string) op.Op {
	o := op.Snowflake([]byte(name), 1)
	o.Arg = []byte(shard)
	return o
}

func (h *harness) flakeInShard(name, shard string) int64 {
	h.t.Helper()
	o := inShard(name, shard)
	res := h.run(o)
	if res.Code != op.OK {
		h.t.Fatal(res.Text)
	}
	return op.DecodeSettings(res.Text).IDInShard(res.Flakes().Last, o.Shard())
}

func TestOnlyAShardLengthensTheSettings(t *testing.T) {
	const released = "290a0c0002828fe8c8824bfe0f"
	g := snowflake.Presets()["twitter"]
	if got := hex.EncodeToString(op.EncodeSettings(g)); got != released {
		t.Errorf("twitter is encoded as %s, and was released as %s", got, released)
	}
	g.TimeBits, g.ShardBits = 33, 8
	if got := op.DecodeSettings(string(op.EncodeSettings(g))); got != g {
		t.Errorf("%+v is read back as %+v", g, got)
	}
}

func TestTheStoreRefusesAWrongShardAndTakesNoPosition(t *testing.T) {
	h := newHarness(t)
	h.want(h.generatorOp("orders", "LAYOUT", shardedLayout), 0)
	first := h.flakeInShard("orders", "255")
	h.reopen()
	h.refused(inShard("orders", ""), "has a shard field; give a SHARD from 0 to 255")
	for _, shard := range []string{"256", "-1", "x", "9223372036854775808"} {
		h.refused(inShard("orders", shard), "has no shard "+shard+"; give a SHARD from 0 to 255")
	}
	h.refused(inShard("default", "0"), "leave SHARD out")
	if next := h.flakeInShard("orders", "0"); next != first+1 {
		t.Fatalf("%d follows %d", next, first)
	}
}

func TestShardsNeedFormat3(t *testing.T) {
	h := format1Harness(t)
	if res := h.run(inShard("default", "x")); res.Code != op.OK {
		t.Fatalf("format 1 ignores the argument, but gave %+v", res)
	}
	h.commit(1, activation(dataformat.V2))
	h.stops(entryIn(dataformat.V2, h.generatorOp("orders", "LAYOUT", shardedLayout)), "format 2 has no such operation")
	h.stops(entryIn(dataformat.V2, inShard("default", "0")), "format 2 has no such operation")
}

func TestANameKeepsRisingWhenItsShardFieldChanges(t *testing.T) {
	h := newHarness(t)
	h.want(h.generatorOp("a", "LAYOUT", "time:41,worker:10,seq:12"), 0)
	last := h.flake("a")
	h.want(h.generatorOp("a", "LAYOUT", shardedLayout, "WORKER", "0"), 0)
	if next := h.flakeInShard("a", "0"); next <= last {
		t.Fatalf("%d follows %d", next, last)
	}
	h.refused(h.generatorOp("a", "LAYOUT", "time:41,worker:4,seq:10,shard:7"), "lower")

	// The second layout needs about a second to pass the first position in its highest shard, and half that in shard 0.
	h.want(h.generatorOp("b", "LAYOUT", "time:40,seq:1,shard:10", "UNIT", "1000", "EPOCH", fmt.Sprint(h.now.UnixMilli())), 0)
	last = h.flakeInShard("b", "1023")
	unsharded := h.generatorOp("b", "LAYOUT", "time:40,seq:1", "EPOCH", fmt.Sprint(h.now.UnixMilli()))
	for range 12 {
		if h.run(unsharded).Code == op.OK {
			break
		}
		h.now = h.now.Add(100 * time.Millisecond)
	}
	if next := h.flake("b"); next <= last {
		t.Fatalf("%d follows %d", next, last)
	}
}

func TestAShardedLayoutLeasesNoWorkers(t *testing.T) {
	h := newHarness(t)
	h.refused(h.generatorOp("orders", "LAYOUT", shardedLayout, "POOL", "0", "3"), "cannot have a POOL")
	h.want(h.generatorOp("orders", "LAYOUT", shardedLayout), 0)
	h.refused(leaseOf("orders", "pod", time.Second), "SNOWFLAKE orders SHARD")

	h.want(h.generatorOp("app", "LAYOUT", "time:41,worker:4,seq:10", "POOL", "0", "3"), 0)
	h.window(leaseOf("app", "pod", time.Second), 0, 0, time.Second)
	h.refused(h.generatorOp("app", "LAYOUT", shardedLayout), "has leased workers")
}

func TestSitesKeepApartWithinOneShard(t *testing.T) {
	for site := range int64(16) {
		h := siteHarness(t, site, FormatLimits)
		h.accepts(op.Edits{Generators: []op.Op{h.generatorOp("orders", "LAYOUT", shardedLayout)}})
		g, _ := h.Generator([]byte("orders"))
		if parts, _ := g.Decode(h.flakeInShard("orders", "7")); parts.Worker != 15-site || parts.Shard != 7 {
			t.Errorf("site %d issued %+v", site, parts)
		}
	}
}
