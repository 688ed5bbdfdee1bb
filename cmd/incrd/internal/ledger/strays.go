package ledger

import (
	"context"
	"errors"
	"time"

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

// beginsAfter reports whether a number is from before the ledger began, or may have lost its entry to age. began is the
// period in which the oldest entry was written, which AT makes later than that entry's own.
func (x *extent) beginsAfter(began, period string, number int64) bool {
	lowest, known := x.lowest[period]
	return period <= began && (!known || number < lowest)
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
	if !j.hasPeriod(period) {
		return inOtherPeriod, nil
	}
	if before, err := j.isBeforeEntries(ctx, key, period, number); before || err != nil {
		return beforeEntries, err
	}
	found := redis.NewMapStringInterfaceCmd(ctx, "SEQ.LOOKUP", key, id)
	if err := j.client.Process(ctx, found); err != nil || found.Val()["state"] != "skipped" {
		return nowhere, unlessNull(err)
	}
	return inSkipped, nil
}

// isBeforeEntries reports whether the key may have issued a number before its oldest entry, or at all if it has none.
func (j *join) isBeforeEntries(ctx context.Context, key, period string, number int64) (bool, error) {
	kept, present, began := j.extents[key], "", ""
	if period != "" {
		periodOf, err := j.calendarOf(ctx, key)
		if err != nil {
			return false, err
		}
		present, began = periodOf(j.began), periodOf(j.began)
		if kept.oldest != nil {
			written, _ := time.Parse(time.RFC3339, kept.oldest.Time) // the server wrote it so
			began = max(periodOf(written), orEmpty(kept.oldest.Period))
		}
	}
	if _, known := kept.lowest[period]; known || period != present {
		return kept.beginsAfter(began, period, number), nil
	}
	// Without an entry, only the key's value says how far the present period has come.
	value, err := j.client.Do(ctx, "SEQ.CURRENT", key).Int64()
	return kept.beginsAfter(began, period, number) && number <= value, err
}

func unlessNull(err error) error {
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}
