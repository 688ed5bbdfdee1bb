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
	dir    string
	byName map[string]*build
}

// A build has its own lock, so that a slow one holds up only the tests that need it.
type build struct {
	binary     string
	sync.Mutex // guards done, and the file until then
	done       bool
}

// Build returns the binary of a main package of this module. make test compiles the binaries once for
// all test packages, and names their folder in INCRD_TEST_BINARIES. Without that variable, Build compiles
// once per process, with the race detector if this process has it. Call RemoveBuilds at the end.
func Build(t T, pkg string) string {
	t.Helper()
	if dir := os.Getenv("INCRD_TEST_BINARIES"); dir != "" {
		return filepath.Join(dir, filepath.Base(pkg))
	}
	return buildOnce(t, filepath.Base(pkg), func(binary string) {
		info, _ := debug.ReadBuildInfo()
		race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		if out, err := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-o", binary, module+pkg).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", pkg, err, out)
		}
	})
}

// buildOnce returns the binary with a name, and has compile write it if there is none yet.
func buildOnce(t T, name string, compile func(binary string)) string {
	t.Helper()
	b := buildNamed(t, name)
	b.Lock()
	defer b.Unlock()
	if !b.done {
		compile(b.binary)
		b.done = true
	}
	return b.binary
}

func buildNamed(t T, name string) *build {
	t.Helper()
	builds.Lock()
	defer builds.Unlock()
	if builds.dir == "" {
		dir, err := os.MkdirTemp("", "incrd-build-")
		if err != nil {
			t.Fatalf("%v", err)
		}
		builds.dir, builds.byName = dir, map[string]*build{}
	}
	if builds.byName[name] == nil {
		builds.byName[name] = &build{binary: filepath.Join(builds.dir, name)}
	}
	return builds.byName[name]
}

// Incrd returns the incrd binary.
func Incrd(t T) string {
	t.Helper()
	return Build(t, "cmd/incrd")
}

// RemoveBuilds deletes the binaries that this package has built.
func RemoveBuilds() {
	builds.Lock()
	defer builds.Unlock()
	_ = os.RemoveAll(builds.dir) // it is in the temporary folder
	builds.dir, builds.byName = "", nil
}
