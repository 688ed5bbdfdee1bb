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
	// WorkerLast puts the worker below the sequence, as Sonyflake does.
	WorkerLast bool
}

var errLayoutSyntax = errors.New("LAYOUT must be a preset (twitter, discord, instagram, sonyflake, baidu, js53) " +
	"or fields such as time:41,worker:10,seq:12, with time first and each field once")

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
		case "datacenter", "dc", "region", "machine", "node", "process", "shard":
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
	return l, l.validate()
}

func (l Layout) bits() int { return int(l.TimeBits) + int(l.WorkerBits) + int(l.SeqBits) }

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

// String gives the fields from the high bits to the low.
func (l Layout) String() string {
	if l.WorkerLast {
		return fmt.Sprintf("time:%d,seq:%d,worker:%d", l.TimeBits, l.SeqBits, l.WorkerBits)
	}
	return fmt.Sprintf("time:%d,worker:%d,seq:%d", l.TimeBits, l.WorkerBits, l.SeqBits)
}

func mask(bits uint8) int64 { return int64(uint64(1)<<bits - 1) }
