package serial

import (
	_ "embed"
	"fmt"
	"path"
	"strings"
	"sync"
)

// zoneList has the names in time/tzdata, which cannot list them itself. They are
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

// builtInName gives the built-in zone that a name means on a host that has it as
// a file: one with the folders posix and right, or whose file names ignore case.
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
