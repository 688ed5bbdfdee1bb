package ledger

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// This file places a stray: an ID that the database has, and no entry does.

// An extent is what a ledger's kept entries cover.
type extent struct {
	// oldest is nil if the ledger has no entry.
	oldest       *entry
	lastPosition int64
	// lowest has the first kept number of each period.
	lowest map[string]int64
}

func (x *extent) include(e *entry) {
	if x.oldest == nil {
		x.oldest = e
	}
	if _, known := x.lowest[orEmpty(e.Period)]; !known {
		x.lowest[orEmpty(e.Period)] = e.First
	}
	x.lastPosition = e.Position
}

// beginsAfter reports whether a number is from before the ledger began, or may have lost its entry to age. The ledger
// must have an entry.
func (x *extent) beginsAfter(period string, number int64) bool {
	if lowest, known := x.lowest[period]; known {
		return number < lowest
	}
	// If the oldest entry was dated back with AT, the period in which it was written may have had entries before it.
	written := strings.ReplaceAll(x.oldest.Time[:len("2006-01-02")], "-", "")
	return period < orEmpty(x.oldest.Period) || x.oldest.Position > 1 && strings.HasPrefix(written, period)
}

type place int

// The places of a stray.
const (
	nowhere place = iota
	inOtherPeriod
	inSkipped
	beforeEntries
)

// locate asks the key of a stray's row or, if the query gives no keys, each key until one can place the ID.
func (j *join) locate(ctx context.Context, m *match) (place, error) {
	keys := j.keys
	if !j.byID {
		if keys = []string{m.key}; j.extents[m.key] == nil {
			return nowhere, nil
		}
	}
	for _, key := range keys {
		if found, err := j.locateIn(ctx, key, m.id); found != nowhere || err != nil {
			return found, err
		}
	}
	return nowhere, nil
}

func (j *join) locateIn(ctx context.Context, key, id string) (place, error) {
	decoded := redis.NewMapStringInterfaceCmd(ctx, "SEQ.DECODE", key, id)
	if err := j.client.Process(ctx, decoded); isRefusal(err) {
		return nowhere, nil // the key's FORMAT writes no such ID
	} else if err != nil {
		return nowhere, err
	}
	number, _ := decoded.Val()["number"].(int64)
	period, _ := decoded.Val()["period"].(string)
	switch kept := j.extents[key]; {
	case !j.hasPeriod(period):
		return inOtherPeriod, nil
	case kept.oldest == nil:
		return j.locateWithoutEntries(ctx, key, period, number)
	case kept.beginsAfter(period, number):
		return beforeEntries, nil
	}
	found := redis.NewMapStringInterfaceCmd(ctx, "SEQ.LOOKUP", key, id)
	if err := j.client.Process(ctx, found); err != nil || found.Val()["state"] != "skipped" {
		return nowhere, unlessNull(err)
	}
	return inSkipped, nil
}

// locateWithoutEntries goes by the key's value, which says nothing of periods that the key has left.
func (j *join) locateWithoutEntries(ctx context.Context, key, period string, number int64) (place, error) {
	value, err := j.client.Get(ctx, key).Int64()
	if err != nil || period == "" && number > value {
		return nowhere, unlessNull(err)
	}
	return beforeEntries, nil
}

func unlessNull(err error) error {
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}
