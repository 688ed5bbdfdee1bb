package snowflake

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// A Generator is a complete set of Snowflake settings.
//
// IDs are numbered by position: the time field followed by the sequence field, without the worker and the shard.
// Consecutive positions give rising IDs, and a full sequence carries into the time. So a generator is a counter of
// positions whose floor is the clock. A tick is one unit of the time field.
type Generator struct {
	Layout
	UnitMs, EpochMs, Worker int64
}

const (
	maxUnitMs = 1000
	// ownEpochMs is the start of 2025, the epoch of js53 and of custom layouts.
	ownEpochMs = 1735689600000
	// lastMs is the end of the year 9999, the last time that RFC 3339 can write.
	lastMs = 253402300799999
)

// Presets returns the well-known generators by name. Each has the highest worker of its layout, because generators in
// applications count their workers up from 0.
func Presets() map[string]Generator {
	preset := func(l Layout, unitMs, epochMs int64) Generator {
		return Generator{l, unitMs, epochMs, l.MaxWorker()}
	}
	return map[string]Generator{
		"twitter":   preset(Layout{TimeBits: 41, WorkerBits: 10, SeqBits: 12}, 1, 1288834974657),
		"discord":   preset(Layout{TimeBits: 41, WorkerBits: 10, SeqBits: 12}, 1, 1420070400000),
		"instagram": preset(Layout{TimeBits: 40, WorkerBits: 13, SeqBits: 10}, 1, 1314220021721),
		"sonyflake": preset(Layout{TimeBits: 39, WorkerBits: 16, SeqBits: 8, LowEnd: LowEnd{WorkerLast: true}}, 10, 1409529600000),
		"baidu":     preset(Layout{TimeBits: 28, WorkerBits: 22, SeqBits: 13}, 1000, 1463673600000),
		"js53":      preset(Layout{TimeBits: 41, WorkerBits: 2, SeqBits: 10}, 1, ownEpochMs),
	}
}

// Parse reads a preset's name or a list of fields, and fills in the defaults.
func Parse(layout string) (Generator, error) {
	layout = strings.ToLower(layout)
	if g, ok := Presets()[layout]; ok {
		return g, nil
	}
	l, err := parseLayout(layout)
	return Generator{l, 1, ownEpochMs, l.MaxWorker()}, err
}

// Validate returns an error that names the option at fault.
func (g Generator) Validate() error {
	if err := g.validate(); err != nil {
		return err
	}
	switch {
	case g.UnitMs < 1 || g.UnitMs > maxUnitMs:
		return fmt.Errorf("UNIT must be from 1 to %d milliseconds", maxUnitMs)
	case g.EpochMs < 0 || g.EpochMs > lastMs:
		return fmt.Errorf("EPOCH must be a time in Unix milliseconds, such as %d", ownEpochMs)
	case g.Worker < 0 || g.Worker > g.MaxWorker():
		return fmt.Errorf("WORKER must be from 0 to %d in this layout", g.MaxWorker())
	}
	return nil
}

// maxPosition is the position of the generator's last ID.
func (g Generator) maxPosition() int64 { return mask(g.TimeBits + g.SeqBits) }

// EndMs is when the time field runs out.
func (g Generator) EndMs() int64 {
	if mask(g.TimeBits) >= (lastMs-g.EpochMs)/g.UnitMs {
		return lastMs
	}
	return g.EpochMs + (mask(g.TimeBits)+1)*g.UnitMs
}

// PositionAt is the first position of the tick that contains ms, clamped to the generator's lifetime.
func (g Generator) PositionAt(ms int64) int64 {
	if ms >= g.EndMs() {
		return g.maxPosition()
	}
	return (max(ms-g.EpochMs, 0) / g.UnitMs) << g.SeqBits
}

// TimeAt is the time that the ID at a position shows.
func (g Generator) TimeAt(position int64) int64 {
	tick := position >> g.SeqBits
	if tick > (lastMs-g.EpochMs)/g.UnitMs {
		return lastMs
	}
	return g.EpochMs + tick*g.UnitMs
}

// Take returns the highest of count new positions, which lie after last and no earlier than the tick of nowMs. The bool
// is false if the layout has run out.
//
// A new tick starts at a random sequence number instead of 0. Otherwise nearly every ID of a quiet generator would land
// in the same shard. The start has at most ten random bits. So IDs spread evenly modulo a power of two up to 1,024, and
// only where the sequence is in the lowest bits.
func (g Generator) Take(last, nowMs, count int64, random uint16) (int64, bool) {
	if nowMs >= g.EndMs() {
		return 0, false
	}
	if floor := g.PositionAt(nowMs); floor > last {
		last = floor + int64(random)&mask(min(g.SeqBits, 10)) - 1
	}
	if last > g.maxPosition()-count {
		return 0, false
	}
	return last + count, true
}

// Ahead returns the position that lies a duration after another, rounded up to the end of a tick.
func (g Generator) Ahead(position int64, d time.Duration) int64 {
	return g.PositionAt(g.TimeAt(position)+d.Milliseconds()) | mask(g.SeqBits)
}

// Duration is how long the generator takes to make count IDs at its full rate.
func (g Generator) Duration(count int64) time.Duration {
	return time.Duration(math.Ceil(float64(count) * float64(g.UnitMs) * 1e6 / float64(uint64(1)<<g.SeqBits)))
}

// ID gives the ID at a position, in shard 0 if the layout has shards.
func (g Generator) ID(position int64) int64 { return g.IDInShard(position, 0) }

// IDInShard gives the ID at a position in a shard. It ignores the bits of the shard that the layout has no room for,
// since they would turn the ID into another position's.
func (g Generator) IDInShard(position, shard int64) int64 {
	id := position<<g.WorkerBits | g.Worker
	if !g.WorkerLast {
		id = (position>>g.SeqBits<<g.WorkerBits|g.Worker)<<g.SeqBits | position&mask(g.SeqBits)
	}
	return id<<g.ShardBits | shard&g.MaxShard()
}

// PositionAbove returns the start of the first tick whose IDs all exceed id, and false if there is none.
func (g Generator) PositionAbove(id int64) (int64, bool) {
	tick := id >> g.timeShift()
	return (tick + 1) << g.SeqBits, tick < mask(g.TimeBits)
}

// Parts are the fields of one ID.
type Parts struct{ TimestampMs, Worker, Sequence, Shard int64 }

// Decode splits an ID of any worker. It reports false if the ID does not fit the layout.
func (g Generator) Decode(id int64) (Parts, bool) {
	if id < 0 || id>>g.bits() != 0 {
		return Parts{}, false
	}
	p := Parts{Shard: id & g.MaxShard()}
	id >>= g.ShardBits
	p.TimestampMs = g.TimeAt(id >> g.WorkerBits)
	if g.WorkerLast {
		p.Worker, p.Sequence = id&g.MaxWorker(), id>>g.WorkerBits&mask(g.SeqBits)
	} else {
		p.Worker, p.Sequence = id>>g.SeqBits&g.MaxWorker(), id&mask(g.SeqBits)
	}
	return p, true
}

// FormatTime writes Unix milliseconds in RFC 3339, in UTC.
func FormatTime(ms int64) string {
	if ms%1000 == 0 {
		return time.UnixMilli(ms).UTC().Format(time.RFC3339)
	}
	return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z")
}
