// Package snowflake has the layouts of time-ordered IDs and their arithmetic. It does no I/O and reads no clock.
package snowflake

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Layout divides the 63 low bits of an ID. Time always has the highest bits, so IDs rise with time.
type Layout struct {
	TimeBits, WorkerBits, SeqBits uint8
	LowEnd
}

// LowEnd says what lies below the sequence. It is a struct of its own because Go keeps only structs of up to four fields
// in registers, and a fifth in Layout costs SNOWFLAKE a tenth of its rate.
type LowEnd struct {
	// WorkerLast puts the worker below the sequence, as Sonyflake does.
	WorkerLast bool
	// ShardBits is the width of a number that the caller gives with each request, or 0. The shard has the lowest bits, so
	// IDs rise whatever their shards are, and all shards can share one position.
	ShardBits uint8
}

var errLayoutSyntax = errors.New("LAYOUT must be a preset (twitter, discord, instagram, sonyflake, baidu, js53) " +
	"or fields such as time:41,worker:10,seq:12, with time first and each field once")

var errShardNotLast = errors.New("LAYOUT must have shard last, as in time:41,worker:4,seq:10,shard:8, so that IDs rise across shards; " +
	"a number that is the same for every call belongs in worker")

// parseLayout reads a list of fields such as "time:41,worker:10,seq:12".
func parseLayout(text string) (Layout, error) {
	var l Layout
	var names []string
	for field := range strings.SplitSeq(text, ",") {
		name, digits, _ := strings.Cut(strings.TrimSpace(field), ":")
		bits, err := strconv.ParseUint(digits, 10, 8)
		if err != nil || slices.Contains(names, name) {
			return l, errLayoutSyntax
		}
		switch name {
		case "time":
			l.TimeBits = uint8(bits)
		case "worker":
			l.WorkerBits = uint8(bits)
			l.WorkerLast = bits > 0 && slices.Contains(names, "seq")
		case "seq":
			l.SeqBits = uint8(bits)
		case "shard":
			l.ShardBits = uint8(bits)
		case "datacenter", "dc", "region", "machine", "node", "process":
			return l, fmt.Errorf("LAYOUT has one worker field, and no %[1]s; join them into one: "+
				"%[1]s:5,worker:5 is worker:10, and %[1]s 3 with worker 7 is WORKER 103, which is 3 * 32 + 7", name)
		default:
			return l, errLayoutSyntax
		}
		names = append(names, name)
	}
	if names[0] != "time" {
		return l, errLayoutSyntax
	}
	if slices.Contains(names[:len(names)-1], "shard") {
		return l, errShardNotLast
	}
	return l, l.validate()
}

func (l Layout) bits() int { return int(l.TimeBits) + l.timeShift() }

// timeShift is how many bits lie below the time.
func (l Layout) timeShift() int { return int(l.WorkerBits) + int(l.SeqBits) + int(l.ShardBits) }

func (l Layout) validate() error {
	if l.TimeBits == 0 || l.SeqBits == 0 {
		return errors.New("LAYOUT needs at least one bit each of time and seq")
	}
	if l.bits() > 63 {
		return fmt.Errorf("LAYOUT has %d bits; use at most 63, so that IDs stay positive", l.bits())
	}
	return nil
}

// MaxWorker is the highest value of the worker field.
func (l Layout) MaxWorker() int64 { return mask(l.WorkerBits) }

// Sharded reports whether the layout has a shard field.
func (l Layout) Sharded() bool { return l.ShardBits > 0 }

// MaxShard is the highest value of the shard field.
func (l Layout) MaxShard() int64 { return mask(l.ShardBits) }

// String gives the fields from the high bits to the low.
func (l Layout) String() string {
	text := fmt.Sprintf("time:%d,worker:%d,seq:%d", l.TimeBits, l.WorkerBits, l.SeqBits)
	if l.WorkerLast {
		text = fmt.Sprintf("time:%d,seq:%d,worker:%d", l.TimeBits, l.SeqBits, l.WorkerBits)
	}
	if l.Sharded() {
		text += fmt.Sprintf(",shard:%d", l.ShardBits)
	}
	return text
}

func mask(bits uint8) int64 { return int64(uint64(1)<<bits - 1) }
