package testcluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
)

// ReleasedVersion is what a released binary calls its version.
const ReleasedVersion = "released"

// latestRelease is what scripts/released-source.sh takes in place of a format.
const latestRelease = "latest"

// noHistoryStatus is how scripts/released-source.sh ends if it lacks the commit.
const noHistoryStatus = 3

// Released returns the latest release's incrd. The test is skipped under -short. Without the
// repository's history it is also skipped, or fails if INCRD_REQUIRE_TOOLS is set.
func Released(t testing.TB) string {
	t.Helper()
	return releasedOrSkip(t, latestRelease)
}

// ReleaseOf is Released for the release of a data format.
func ReleaseOf(t testing.TB, format dataformat.Version) string {
	t.Helper()
	return releasedOrSkip(t, strconv.Itoa(int(format)))
}

func releasedOrSkip(t testing.TB, release string) string {
	t.Helper()
	FullOnly(t, "builds a release")
	binary, err := buildRelease(t, release)
	if err != nil {
		skipUnlessRequired(t, err.Error())
	}
	return binary
}

// BuildReleased builds the latest release's incrd from the repository's history,
// once per process. Its only error says why that history is not at hand.
func BuildReleased(t T) (string, error) {
	t.Helper()
	return buildRelease(t, latestRelease)
}

func buildRelease(t T, release string) (string, error) {
	t.Helper()
	source := t.TempDir()
	out, err := exec.Command(filepath.Join(moduleRoot(t), "scripts", "released-source.sh"), source, release).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noHistoryStatus {
		return "", errors.New(strings.TrimSpace(string(out)))
	} else if err != nil {
		t.Fatalf("unpacking the released source: %v\n%s", err, out)
	}
	return buildOnce(t, "incrd-release-"+release, func(binary string) { buildForRelease(t, source, binary, ReleasedVersion) }), nil
}

// BuildUnreleased builds the working tree's incrd with the settings of BuildReleased,
// and so without the race detector, for measurements and for tests of capacity.
func BuildUnreleased(t T) string {
	t.Helper()
	return buildOnce(t, "incrd-unreleased", func(binary string) { buildForRelease(t, moduleRoot(t), binary, "dev") })
}

// buildForRelease has the settings of make dist, and so shares its build cache.
// With -trimpath the cache also serves a source that is in a new folder each time.
func buildForRelease(t T, source, binary, version string) {
	t.Helper()
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w -X main.version="+version, "-o", binary, "./cmd/incrd")
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", filepath.Base(binary), err, out)
	}
}

func moduleRoot(t T) string {
	t.Helper()
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatalf("go env GOMOD: %v", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out)))
}
