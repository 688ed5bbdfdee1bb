//go:build deploy && linux

// Package guest runs the deployment files in QEMU guests, by the commands that the manual prints, and cuts a node's
// power. The guests reach no network. make test-deploy builds the guest first.
package guest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	repository = "../../"
	// built is the folder that build-guest.sh fills.
	built = repository + ".tools/guest/"
	// patience bounds every wait. An emulated machine is many times slower than its host.
	patience = 15 * time.Minute
)

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	succeeds(t, err)
	return string(text)
}

// onHost runs a script in a folder of this machine. The script's arguments begin at $1.
func onHost(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", "set -o pipefail\n" + script, "bash"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+os.Getenv("PATH")+":/usr/sbin")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v: %s", script, err, out)
	}
}

// newClone copies the working tree, without the files that git ignores.
func newClone(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	onHost(t, repository, `git ls-files -z --cached --others --exclude-standard -- . ':!.tools' |
		tar -c --null --ignore-failed-read -T - | tar -x -C "$1"`, dir)
	return dir
}

// diskOf returns the image of a file system that has a folder's content.
func diskOf(t *testing.T, dir, size string) (image string) {
	t.Helper()
	image = filepath.Join(t.TempDir(), "disk.img")
	onHost(t, dir, `mke2fs -q -t ext4 -b 4096 -d . "$1" "$2"`, image, size)
	return image
}

func requireText(t *testing.T, output, want string) {
	t.Helper()
	if !strings.Contains(output, want) {
		t.Fatalf("%q is not in:\n%s", want, output)
	}
}
