package snowflake

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// The vectors are the examples that each layout's own documentation gives.
func TestPublishedVectors(t *testing.T) {
	baiduExample := Generator{Layout{TimeBits: 29, WorkerBits: 21, SeqBits: 13}, 1000, 1474300800000, 0}
	for _, v := range []struct {
		g           Generator
		id          int64
		time        string
		worker, seq int64
	}{
		{Presets()["twitter"], 1541815603606036480, "2022-06-28T16:07:40.105Z", 378, 0},
		{Presets()["discord"], 175928847299117063, "2016-04-30T11:18:25.796Z", 32, 7},
		{Presets()["sonyflake"], 465233541865341384, "2023-06-15T12:00:00Z", 456, 123},
		{baiduExample, 180363646902239241, "2017-01-19T04:15:46Z", 4, 9},
	} {
		p, ok := v.g.Decode(v.id)
		if !ok || FormatTime(p.TimestampMs) != v.time || p.Worker != v.worker || p.Sequence != v.seq {
			t.Errorf("%d: got %s, %+v", v.id, FormatTime(p.TimestampMs), p)
		}
		if v.g.Worker = v.worker; v.g.ID(v.g.PositionAt(p.TimestampMs)+v.seq) != v.id {
			t.Errorf("%d does not encode back", v.id)
		}
	}
}

func TestImpossibleLayoutsAreNamed(t *testing.T) {
	for _, layout := range []string{
		"", "flickr", "time:41", "time:0,seq:4", "seq:12,time:41", "time:42,worker:10,seq:12", "time:41,seq:1,seq:2",
		"time:200,worker:100,seq:4", "time:41,seq:-1", "time:41,node:2,seq:3",
		"time:41,shard:8,seq:10", "shard:8,time:41,seq:10", "time:41,seq:10,shard:4,worker:4", "time:41,worker:5,seq:10,shard:8",
		"time:41,shard:8", "time:41,seq:4,shard:2,shard:2", "time:1,seq:1,shard:255",
	} {
		if _, err := Parse(layout); err == nil || !strings.Contains(err.Error(), "LAYOUT") {
			t.Errorf("%q: got %v", layout, err)
		}
	}
	l := Layout{TimeBits: 41, WorkerBits: 2, SeqBits: 10}
	for option, g := range map[string]Generator{"UNIT": {l, 0, 0, 0}, "EPOCH": {l, 1, -1, 0}, "WORKER": {l, 1, 0, 4}} {
		if err := g.Validate(); err == nil || !strings.Contains(err.Error(), option) {
			t.Errorf("%s: got %v", option, err)
		}
	}
}

func TestIDsRiseWhateverTheClockDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, layout := range []string{"twitter", "sonyflake", "js53", "time:62,seq:1", "time:1,seq:62", "time:20,seq:3,worker:40"} {
		g, err := Parse(layout)
		if err != nil || g.Validate() != nil {
			t.Fatal(layout, err)
		}
		var position, last int64
		for now := g.EpochMs; now < g.EndMs(); now += random.Int64N((g.EndMs()-g.EpochMs)/100+2) - (g.EndMs()-g.EpochMs)/400 {
			next, ok := g.Take(position, now, 1+random.Int64N(50), uint16(random.Uint32()))
			if !ok {
				continue
			}
			if id := g.ID(next); id <= last || layout == "js53" && id >= 1<<53 {
				t.Fatalf("%s: %d follows %d", layout, id, last)
			}
			position, last = next, g.ID(next)
		}
		if _, ok := g.Take(position, g.EndMs(), 1, 0); ok || last == 0 {
			t.Errorf("%s: issued after its end, or never", layout)
		}
	}
}

func TestQuietGeneratorsSpreadOverShards(t *testing.T) {
	const calls = 100_000
	random := rand.New(rand.NewPCG(2, 2))
	for _, preset := range []string{"twitter", "instagram", "js53"} {
		for _, count := range []int64{1, 2, 16, 1024} {
			g, position, firsts := Presets()[preset], int64(0), make([]int, 1024)
			for i := range int64(calls) {
				position, _ = g.Take(position, ownEpochMs+10*(i+1), count, uint16(random.Uint32()))
				firsts[g.ID(position-count+1)%1024]++
			}
			// Even modulo 1024 is even modulo 2 and 16 too. The mean is 98, give or take 10.
			if slices.Min(firsts) < 50 || slices.Max(firsts) > 150 {
				t.Errorf("%s, %d at a time: shards get from %d to %d", preset, count, slices.Min(firsts), slices.Max(firsts))
			}
		}
	}
}

func TestPaceHoldsBurstsToElapsedTime(t *testing.T) {
	var p Pace
	for _, step := range []struct {
		elapsed, cost, hold time.Duration
		ok                  bool
	}{
		{time.Minute, time.Second, 0, true},
		{time.Minute, 2 * time.Second, 2 * time.Second, true},
		{time.Minute, MaxWait, 0, false},
		{time.Minute + time.Second, time.Second, 2 * time.Second, true},
		{time.Hour, time.Second, 0, true},
	} {
		if hold, ok := p.Charge(step.elapsed, step.cost); hold != step.hold || ok != step.ok {
			t.Fatalf("%+v: got %v, %v", step, hold, ok)
		}
	}
	next := NewPace(0, p.Debt(time.Hour))
	if hold, _ := next.Charge(0, time.Millisecond); hold != time.Millisecond {
		t.Fatalf("a successor holds an ID for %v", hold)
	}
}
