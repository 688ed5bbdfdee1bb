// Package testcluster runs real incrd processes on loopback, for tests and benchmarks.
package testcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
)

const module = "github.com/incrd/incrd/"

// T is the part of testing.TB that this package needs, so that programs can use it too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

var builds struct {
	sync.Mutex
	dir   string
	paths map[string]string
}

// Build compiles a main package of this module, once per process, and returns
// the binary. It has the race detector if this process does. Call RemoveBuilds at the end.
func Build(t T, pkg string) string {
	t.Helper()
	builds.Lock()
	defer builds.Unlock()
	if path, ok := builds.paths[pkg]; ok {
		return path
	}
	if builds.dir == "" {
		dir, err := os.MkdirTemp("", "incrd-build-")
		if err != nil {
			t.Fatalf("%v", err)
		}
		builds.dir, builds.paths = dir, map[string]string{}
	}
	path := filepath.Join(builds.dir, filepath.Base(pkg))
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if out, err := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-o", path, module+pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	builds.paths[pkg] = path
	return path
}

// Incrd returns the incrd binary.
func Incrd(t T) string {
	t.Helper()
	return Build(t, "cmd/incrd")
}

// RemoveBuilds deletes what Build has made.
func RemoveBuilds() {
	builds.Lock()
	defer builds.Unlock()
	_ = os.RemoveAll(builds.dir) // it is in the temporary folder
	builds.dir, builds.paths = "", nil
}
