package holder

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/incrd/incrd/snowflake"
)

// A Window is the right to make one worker's IDs with times from FromMs up to,
// but not including, UntilMs. Both are the starts of ticks.
type Window struct {
	snowflake.Generator
	FromMs, UntilMs int64
}

// ReadWindow checks a reply to SNOWFLAKE.LEASE, since IDs beyond what was granted would repeat.
func ReadWindow(reply map[string]string) (Window, error) {
	g, err := snowflake.Parse(reply["layout"])
	number := func(field string) int64 {
		n, bad := strconv.ParseInt(reply[field], 10, 64)
		err = cmp.Or(err, bad)
		return n
	}
	g.Worker, g.UnitMs, g.EpochMs = number("worker"), number("unit_ms"), number("epoch_ms")
	w := Window{g, number("from_ms"), number("until_ms")}
	if err != nil || g.Validate() != nil || g.Sharded() || w.FromMs < g.EpochMs || w.UntilMs <= w.FromMs ||
		(w.FromMs-g.EpochMs)%g.UnitMs != 0 || (w.UntilMs-g.EpochMs)%g.UnitMs != 0 {
		return Window{}, fmt.Errorf("incrd: the reply %v is not a worker's window", reply)
	}
	return w, nil
}

// A stock is the window in use, at most one more, and the latest ID. It reads no
// clock. Whatever times it is given, its IDs rise and lie within its windows.
type stock struct {
	current, spare Window
	// Once an ID has been made, these are the latest one, its position in current and its time.
	lastID, position, lastMs int64
	made                     bool
}

// take makes an ID that shows nowMs if it can, and otherwise the first later time that it may.
func (s *stock) take(nowMs int64, random uint16) (id int64, ok bool) {
	position, ok := s.current.next(s.position, nowMs, random)
	if !ok {
		spare := s.unspent(s.spare)
		position, ok = spare.next(-1, nowMs, random)
		if !ok {
			return 0, false
		}
		s.current, s.spare = spare, Window{}
	}
	s.position, s.made = position, true
	s.lastID, s.lastMs = s.current.ID(position), s.current.TimeAt(position)
	return s.lastID, true
}

// next returns the position that follows another, and false if the window has none left.
func (w *Window) next(position, nowMs int64, random uint16) (int64, bool) {
	if w.UntilMs <= w.FromMs {
		return 0, false
	}
	position, ok := w.Take(position, max(nowMs, w.FromMs), 1, random)
	return position, ok && w.TimeAt(position) < w.UntilMs
}

// unspent is the part of a window whose IDs all exceed the latest, which may be another worker's.
func (s *stock) unspent(w Window) Window {
	if !s.made || w == (Window{}) {
		return w
	}
	above, ok := w.PositionAbove(s.lastID)
	if !ok {
		return Window{}
	}
	w.FromMs = max(w.FromMs, w.TimeAt(above))
	return w
}

// add joins a window to one that it continues, or else makes it the spare.
func (s *stock) add(w Window) {
	for _, held := range []*Window{&s.spare, &s.current} {
		if held.Generator == w.Generator && held.UntilMs == w.FromMs {
			held.UntilMs = w.UntilMs
			return
		}
	}
	s.spare = w
}

// leftMs is how long the longer of its windows lasts at the full rate.
func (s *stock) leftMs(nowMs int64) int64 {
	return max(s.leftOfMs(s.current, nowMs), s.leftOfMs(s.spare, nowMs))
}

func (s *stock) leftOfMs(w Window, nowMs int64) int64 {
	w = s.unspent(w)
	return max(w.UntilMs-max(w.FromMs, nowMs), 0)
}
