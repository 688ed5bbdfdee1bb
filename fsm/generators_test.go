package fsm

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

func (h *harness) flake(name string) int64 {
	h.t.Helper()
	res := h.run(keyOp(op.KindSnowflake, name, 1))
	if res.Code != op.OK {
		h.t.Fatal(res.Text)
	}
	return op.DecodeSettings(res.Text).ID(res.Flakes().Last)
}

func create(name, preset string, change func(*snowflake.Generator)) op.Op {
	g := snowflake.Presets()[preset]
	change(&g)
	return op.Op{Kind: op.KindGeneratorSet, Key: []byte(name), Arg: op.EncodeSettings(g)}
}

func asIs(*snowflake.Generator) {}

func TestNamesWithTheSameSettingsShareOnePosition(t *testing.T) {
	h := newHarness(t)
	h.want(create("mine", "twitter", asIs), 0)
	if a, b, c := h.flake("default"), h.flake("twitter"), h.flake("mine"); a >= b || b >= c {
		t.Fatalf("got %d, %d, %d", a, b, c)
	}
}

func TestANameThatHasIssuedKeepsRising(t *testing.T) {
	h := newHarness(t)
	h.flake("twitter")
	h.want(create("default", "js53", asIs), 0) // it has not issued under its own name
	last := h.flake("default")
	for _, rising := range []op.Op{
		create("default", "twitter", asIs),
		create("default", "twitter", func(g *snowflake.Generator) { g.Worker = 0 }),
	} {
		h.want(rising, 0)
		next := h.flake("default")
		if next <= last {
			t.Fatalf("%d follows %d", next, last)
		}
		last = next
	}
	h.refused(create("default", "discord", asIs), "lower")
}

func TestALayoutThatRunsOutFails(t *testing.T) {
	h := newHarness(t)
	h.refused(keyOp(op.KindSnowflake, "baidu", 1), "ran out on 2024-11-20")
	h.refused(create("b", "baidu", asIs), "EPOCH")
	h.refused(create("b", "twitter", func(g *snowflake.Generator) { g.EpochMs = h.now.UnixMilli() + 1 }), "EPOCH")
	h.now = time.UnixMilli(snowflake.Presets()["twitter"].EndMs() - 1)
	if id := h.flake("twitter"); id < 0 {
		t.Fatal(id)
	}
	h.refused(keyOp(op.KindSnowflake, "twitter", 4096), "ran out")
}

func TestTheNextLeaderStartsAboveTheBound(t *testing.T) {
	h := newHarness(t)
	g := snowflake.Presets()["twitter"]
	reserved := new(h.run(op.Op{Kind: op.KindReserve, Key: op.EncodeSettings(g)})).Reservation()
	first := h.flake("twitter")
	h.run(op.GiveBackPositions(op.EncodeSettings(g), reserved.Served, reserved.GrantIndex))
	if second := h.flake("twitter"); first <= g.ID(reserved.Bound) || second <= first {
		t.Fatalf("%d and %d follow the bound %d", first, second, g.ID(reserved.Bound))
	}
}
