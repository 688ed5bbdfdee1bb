package snowflake

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func parsed(t *testing.T, layout string) Generator {
	t.Helper()
	g, err := Parse(layout)
	if err != nil {
		t.Fatalf("%s: %v", layout, err)
	}
	return g
}

// randomLayout has either order of worker and sequence, and mostly a shard.
func randomLayout(random *rand.Rand) string {
	fields := []string{"time:%[1]d,worker:%[2]d,seq:%[3]d,shard:%[4]d", "time:%[1]d,seq:%[3]d,worker:%[2]d,shard:%[4]d"}
	return fmt.Sprintf(fields[random.IntN(2)], 20+random.IntN(14), random.IntN(11), 1+random.IntN(10), random.IntN(11))
}

func TestTheShardHasTheLowestBits(t *testing.T) {
	g := parsed(t, "time:41,worker:4,seq:10,shard:8")
	if got, want := g.IDInShard(g.PositionAt(g.EpochMs+5)+3, 77), int64(5<<22|15<<18|3<<8|77); got != want {
		t.Fatalf("got %b, want %b", got, want)
	}
}

func TestShardedIDsRiseAndDecodeWhateverTheirShards(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		g := parsed(t, randomLayout(random))
		if again := parsed(t, g.String()); again != g {
			t.Fatalf("%+v is read back as %+v", g, again)
		}
		g.Worker = random.Int64N(g.MaxWorker() + 1)
		position, shard := random.Int64N(g.maxPosition()), random.Int64N(g.MaxShard()+1)
		id := g.IDInShard(position, shard)
		if got, ok := g.Decode(id); !ok || got != (Parts{g.TimeAt(position), g.Worker, position & mask(g.SeqBits), shard}) {
			t.Fatalf("%s: position %d in shard %d decodes as %+v", g, position, shard, got)
		}
		if next := g.IDInShard(position+1, 0); next <= id {
			t.Fatalf("%s: %d follows %d", g, next, id)
		}
		if above, ok := g.PositionAbove(id); ok && g.TimeAt(above) != g.TimeAt(position)+g.UnitMs {
			t.Fatalf("%s: the tick above %d is at %d", g, id, g.TimeAt(above))
		}
	}
}

func TestAShardNeverSpillsIntoOtherFields(t *testing.T) {
	for layout, tooLarge := range map[string]int64{"twitter": 1, "time:41,seq:10,shard:8": 256} {
		if g := parsed(t, layout); g.IDInShard(4, tooLarge) >= g.ID(5) {
			t.Errorf("%s: shard %d gives the ID of another position", layout, tooLarge)
		}
	}
}
