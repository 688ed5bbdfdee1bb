package cache

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func TestAWrongShardCostsNoCommitNoPositionAndNoPace(t *testing.T) {
	b := newBench(t)
	// At this count a request that is paced waits for seconds.
	wrong := op.Snowflake(flake.Key, 20_000_000)
	if err := wrong.SetShard([]byte("3")); err != nil {
		t.Fatal(err)
	}
	g := b.generatorNamed(flake.Key)
	before := *g
	var res op.Result
	var delay time.Duration
	if answer := b.Serve(&wrong, &res, &delay); answer != Served || res.Cause() != op.Invalid {
		t.Fatalf("got the answer %d and %+v", answer, res)
	}
	if !b.Pace(&wrong, &delay) || delay != 0 || *g != before {
		t.Fatalf("the delay is %v, and the generator went from %+v to %+v", delay, before, *g)
	}
}
