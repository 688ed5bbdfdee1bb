package history

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/snowflake"
)

// verdictIs requires an error with some text, or none if that is empty.
func verdictIs(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestWindowsOfOneWorkerMustNotOverlap(t *testing.T) {
	for name, c := range map[string]struct {
		window WorkerLease
		want   string
	}{
		"between":             {WorkerLease{"b", 1, 20, 30}, ""},
		"of another worker":   {WorkerLease{"b", 3, 10, 40}, ""},
		"one ms early":        {WorkerLease{"b", 1, 19, 30}, "overlap"},
		"one ms late":         {WorkerLease{"b", 1, 20, 31}, "overlap"},
		"within another":      {WorkerLease{"b", 1, 12, 13}, "overlap"},
		"twice to one holder": {WorkerLease{"a", 1, 10, 20}, "overlap"},
		"empty":               {WorkerLease{"b", 1, 25, 25}, "empty"},
	} {
		verdictIs(t, name, JudgeWindows([]WorkerLease{{"a", 1, 30, 40}, {"c", 2, 15, 35}, {"a", 1, 10, 20}, c.window}), c.want)
	}
}

func TestAnIDMustLieInAWindowOfItsHolder(t *testing.T) {
	g := snowflake.Presets()["twitter"]
	g.EpochMs = 0
	id := func(worker, ms int64) int64 { return ms<<22 | worker<<12 | 4095 }
	windows := []WorkerLease{{"a", 1, 10, 20}, {"b", 1, 20, 30}, {"a", 2, 40, 50}}
	for name, c := range map[string]struct {
		id   int64
		want string
	}{
		"at the end":        {id(1, 19), ""},
		"in its next":       {id(2, 40), ""},
		"before":            {id(1, 9), "no window"},
		"in another's":      {id(1, 20), "no window"},
		"of another worker": {id(2, 15), "no window"},
	} {
		s := &Stream{Takes: []*Take{{Node: "a", IDs: []int64{id(1, 10), c.id}}}}
		verdictIs(t, name, JudgeWithinWindows(s, windows, g), c.want)
	}
}

func TestStreamsMustShareNoID(t *testing.T) {
	stream := func(ids ...int64) *Stream { return &Stream{Takes: []*Take{{IDs: ids}}} }
	verdictIs(t, "apart", JudgeApart(stream(1, 3), stream(2, 4)), "")
	verdictIs(t, "shared", JudgeApart(stream(1, 3), stream(2, 3)), "3 was issued twice")
}
