package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func outputIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// servesOnItsOwn runs a binary in an empty folder, with no environment and the default --data.
func servesOnItsOwn(t *testing.T, binary string) {
	t.Helper()
	node := testcluster.NewNode(t, "installed", testcluster.Options{})
	cmd := exec.Command(binary, "serve", "--listen", node.Addr, "--http", node.HTTPAddr)
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	outputIn(t, cmd.Dir, nil, binary, "init", "--data", "incrd-data")
	node.Process = testcluster.Spawn(t, cmd, node.Log)
	node.AwaitInfo("raft_role", "leader")
	expect(t, node.Client(), "SET userId 1", "OK")
	expect(t, node.Client(), "INCR userId", "2")
	page, err := fetchBody(t, "http://"+node.HTTPAddr+"/", nil)
	succeeds(t, err)
	mentions(t, page, "<title>")
	node.Stop()
	contentOf(t, filepath.Join(cmd.Dir, "incrd-data", "counters.db"))
}

// The two take turns, so that the second finds its packages compiled.
func TestInstalledBinariesServeOutsideTheCheckout(t *testing.T) {
	testcluster.FullOnly(t, "builds incrd as a release does")
	t.Parallel()
	t.Run("make dist", releaseArchiveServes)
	t.Run("go install", installedCopyServes)
}

// distBinary runs make dist for one platform, checks the archive's sum, and unpacks it.
func distBinary(t *testing.T, goos, goarch string) string {
	dist := t.TempDir()
	outputIn(t, "..", nil, testcluster.Tool(t, "make"), "dist", "VERSION=v0.0.0-test", "DIST="+dist, "PLATFORMS="+goos+"/"+goarch)
	archive := fmt.Sprintf("incrd_v0.0.0-test_%s_%s.tar.gz", goos, goarch)
	mentions(t, string(contentOf(t, filepath.Join(dist, "SHA256SUMS"))),
		fmt.Sprintf("%x  %s\n", sha256.Sum256(contentOf(t, filepath.Join(dist, archive))), archive))
	outputIn(t, dist, nil, "tar", "-xzf", archive)
	return filepath.Join(dist, "incrd")
}

func releaseArchiveServes(t *testing.T) {
	binary := distBinary(t, runtime.GOOS, runtime.GOARCH)
	mentions(t, outputIn(t, filepath.Dir(binary), nil, binary, "version"), "incrd v0.0.0-test (data format")
	servesOnItsOwn(t, binary)
}

func installedCopyServes(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	succeeds(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case !entry.IsDir() && ignoredByGit(t, entry.Name()):
			return nil
		case !entry.IsDir():
			return os.WriteFile(filepath.Join(clone, path), contentOf(t, filepath.Join("..", path)), 0o600)
		case ignoredByGit(t, entry.Name()):
			return fs.SkipDir
		default:
			return os.Mkdir(filepath.Join(clone, path), 0o700)
		}
	}))
	// With these settings the build shares its cache with make dist.
	outputIn(t, clone, []string{"GOBIN=" + bin, "CGO_ENABLED=0"}, "go", "install", "-trimpath", "./cmd/incrd")
	succeeds(t, os.RemoveAll(clone))
	servesOnItsOwn(t, filepath.Join(bin, "incrd"))
}

// ignoredByGit reports whether a clone would lack a file or folder of this name.
func ignoredByGit(t *testing.T, name string) bool {
	for pattern := range strings.FieldsSeq(".git\n" + string(contentOf(t, "../.gitignore"))) {
		if matched, _ := filepath.Match(strings.Trim(pattern, "/"), name); matched {
			return true
		}
	}
	return false
}
