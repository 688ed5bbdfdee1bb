package serial

import (
	"archive/zip"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestOnlyNamesThatEveryHostHasAreAccepted(t *testing.T) {
	for _, name := range []string{"UTC", "Asia/Shanghai", "Asia/Calcutta", "Etc/GMT+8", "America/Argentina/Buenos_Aires"} {
		if err := CheckZone(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "Local", "localtime", "posixrules", "./localtime", "posix/", "Asia", "SystemV/EST5", "tzdata.zi", "UTC\nZulu"} {
		if err := CheckZone(name); err == nil || !strings.Contains(err.Error(), "an IANA name") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestOneHostsSpellingIsRefusedButLoadsEverywhere(t *testing.T) {
	for _, name := range []string{"posix/Asia/Shanghai", "right/Asia/Shanghai", "asia/shanghai", "POSIX/ASIA/SHANGHAI", "./Asia//Shanghai"} {
		if err := CheckZone(name); err == nil || !strings.HasSuffix(err.Error(), "use Asia/Shanghai") {
			t.Errorf("%q: got %v", name, err)
		}
		if zone, err := LoadZone(name); err != nil || zone.String() != "Asia/Shanghai" {
			t.Errorf("%q loads as %v, %v", name, zone, err)
		}
	}
}

// time/tzdata is made from this archive. A later Go may have more names.
func TestEveryListedZoneIsBuiltIn(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	for name := range strings.FieldsSeq(zoneList) {
		if _, err := fs.Stat(archive, name); err != nil || CheckZone(name) != nil {
			t.Errorf("%s: %v, %v", name, err, CheckZone(name))
		}
	}
}
