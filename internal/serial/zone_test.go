package serial

import (
	"testing"
	"time"
)

func TestTheLocalClockStandsStillInARepeatedHour(t *testing.T) {
	for name, repeated := range map[string]time.Duration{"America/New_York": time.Hour, "Australia/Lord_Howe": 30 * time.Minute, "Asia/Shanghai": 0, "UTC": 0} {
		zone, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		from := time.Date(2046, 1, 1, 0, 0, 0, 0, time.UTC)
		var latest int64
		var stood time.Duration
		for at := from; at.Year() == from.Year(); at = at.Add(10 * time.Minute) {
			offset := Offset(zone, at.UnixMilli())
			if _, plain := at.In(zone).Zone(); offset != int64(plain) {
				stood += 10 * time.Minute
			}
			if at.Unix()+offset < latest {
				t.Fatalf("%s goes back at %v", name, at)
			}
			latest = at.Unix() + offset
		}
		if _, repeats := NextRepeat(zone, from); stood != repeated || repeats != (repeated > 0) {
			t.Errorf("%s stands still for %v, want %v; NextRepeat says %v", name, stood, repeated, repeats)
		}
	}
}

func TestTheNextRepeatIsFoundAcrossTheEndOfALeapYear(t *testing.T) {
	zone, _ := LoadZone("Europe/Berlin")
	for _, year := range []int{2028, 2040} {
		if at, ok := NextRepeat(zone, time.Date(year, 11, 15, 0, 0, 0, 0, time.UTC)); !ok || at.Year() != year+1 || at.Month() != time.October {
			t.Errorf("after November %d: got %v, %v", year, at, ok)
		}
	}
}
