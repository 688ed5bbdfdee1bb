package fsm

import (
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// State is the store's own row. The row reaches the disk in the same transaction as the changes that it describes.
type State struct {
	// Applied is the index of the last log entry that the store reflects.
	Applied uint64
	// Lease is the length of the latest leader lease, or 0 after a release.
	Lease time.Duration
	// NowMs is the store's time. Only an op.KindClockReset moves the time back.
	NowMs int64
	// LeadMs is how far NowMs was ahead of the majority's time, as far as the leader knew.
	LeadMs int64
	Keys   int64
	// Deadlines describes the keys that expire. The field is not stored, but counted when the store opens.
	Deadlines Deadlines
	// Epoch counts the changes that make some of the nodes' ranges of local keys obsolete.
	Epoch int64
	// Format is the active data format.
	Format dataformat.Version
	// Site is the cluster's site, from data format 3 on.
	Site site.Site
	// GrownBytes adds up what has been added to the store's file, by estimate, and LoggedBytes what has been added to
	// the log. Both count from data format 3 on and never fall, so only their differences have a meaning.
	GrownBytes, LoggedBytes int64

	floor        int64 // new keys start above this value
	clockFloorMs int64 // set by a restore: no Snowflake may show an earlier time
	version      int64 // counts changes to counters
	onceRecords  int64
	// generation counts minutes with traffic, and the latest began at generationMs; see sessions.go.
	generation, generationMs int64
	clockResets              int64
	// floors counts how often the floor has been set, from data format 2 on.
	floors  int64
	restore restoreState
}

func (s *State) fields() []*int64 {
	fields := []*int64{
		(*int64)(&s.Lease), &s.NowMs, &s.Keys, &s.Epoch, &s.floor, &s.clockFloorMs,
		&s.version, &s.onceRecords, &s.generation, &s.generationMs,
	}
	if s.Format >= longerState {
		fields = append(fields, &s.LeadMs, &s.clockResets)
	}
	if s.Format >= dataformat.V3 {
		fields = append(fields, &s.GrownBytes, &s.LoggedBytes)
	}
	return fields
}

func (s *State) encode() []byte {
	b := codec.AppendUint(append(make([]byte, 0, 64), byte(s.Format)), s.Applied)
	for _, field := range s.fields() {
		b = codec.AppendInt(b, *field)
	}
	if s.floors != 0 || s.Format >= dataformat.V3 {
		b = codec.AppendInt(b, s.floors)
	}
	if s.Format >= dataformat.V3 {
		b = append(s.restore.append(b), byte(s.Site))
	}
	return b
}

func decodeState(data []byte) (State, error) {
	r := codec.NewReader(data)
	format := dataformat.Version(r.Byte())
	if format > dataformat.Newest() {
		return State{}, dataformat.NewerError{Format: uint64(format)}
	}
	s := State{Format: format, Applied: r.Uint()}
	for _, field := range s.fields() {
		*field = r.Int()
	}
	if format >= longerState && r.More() {
		s.floors = r.Int()
	}
	if format >= dataformat.V3 {
		s.restore, s.Site = readRestoreState(r), site.Site(r.Byte())
	}
	return s, r.Err()
}

func (s *State) setFloor(floor int64) {
	s.floor = floor
	if s.Format >= longerState {
		s.floors++
	}
}
