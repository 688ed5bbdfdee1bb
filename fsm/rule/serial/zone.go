package serial

import (
	"slices"
	"time"
	_ "time/tzdata" // zones must work on a host without tzdata
)

// LoadZone finds the zone of a stored rule, which may have a name that CheckZone refuses.
func LoadZone(name string) (*time.Location, error) {
	if builtIn, ok := builtInName(name); ok {
		name = builtIn
	}
	zone, err := time.LoadLocation(name)
	// The last three differ from host to host.
	if err != nil || slices.Contains([]string{"", "Local", "localtime", "posixrules"}, name) {
		return nil, unknownZone(name)
	}
	return zone, nil
}

// Offset gives a zone's seconds east of UTC at a time, for a local clock that never
// goes back: while the zone repeats an hour, it stands at the last second before that.
func Offset(zone *time.Location, unixMs int64) int64 {
	at := time.UnixMilli(unixMs).In(zone)
	_, offset := at.Zone()
	began, _ := at.ZoneBounds()
	if began.IsZero() {
		return int64(offset)
	}
	last := began.Add(-time.Second)
	_, earlier := last.Zone()
	return max(int64(offset), last.Unix()+int64(earlier)-at.Unix())
}

// NextRepeat returns when a zone's clocks next go back, if they do within a year.
func NextRepeat(zone *time.Location, now time.Time) (time.Time, bool) {
	for at := now.In(zone); at.Before(now.AddDate(1, 0, 0)); {
		_, before := at.Zone()
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // Go ends a leap year's last stretch a day early
			end = at.Add(24 * time.Hour)
		}
		at = end
		if _, after := at.Zone(); after < before {
			return at, true
		}
	}
	return time.Time{}, false
}
