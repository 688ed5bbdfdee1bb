package serial

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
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

// Offset returns a zone's seconds east of UTC at a time, for a local clock that never goes back. While the zone repeats
// an hour, this clock stands still at the last second before the change.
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

// zoneList has the names in time/tzdata, which cannot list them itself. The names are
// those of the oldest Go that go.mod allows, so that every build has them all:
//
//	unzip -Z1 "$(go env GOROOT)/lib/time/zoneinfo.zip" | LC_ALL=C sort > zonenames.txt
//
//go:embed zonenames.txt
var zoneList string

var zonesByLowerCase = sync.OnceValue(func() map[string]string {
	zones := map[string]string{}
	for name := range strings.FieldsSeq(zoneList) {
		zones[strings.ToLower(name)] = name
	}
	return zones
})

// builtInName returns the built-in zone for a name as some hosts accept it: under posix/ or right/, or in any case.
func builtInName(name string) (string, bool) {
	file := path.Clean(strings.ToLower(name))
	builtIn, ok := zonesByLowerCase()[strings.TrimPrefix(strings.TrimPrefix(file, "posix/"), "right/")]
	return builtIn, ok
}

// CheckZone accepts only the exact name of a built-in zone, which every host has.
func CheckZone(name string) error {
	switch builtIn, ok := builtInName(name); {
	case !ok:
		return unknownZone(name)
	case builtIn != name:
		return fmt.Errorf("ZONE %.64q is a name that only some hosts know; use %s", name, builtIn)
	}
	return nil
}

func unknownZone(name string) error {
	return fmt.Errorf("ZONE %.64q is unknown; use an IANA name such as UTC or Asia/Shanghai", name)
}
