package e2e

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestAKilledBackupLeavesNoHiddenFile(t *testing.T) {
	t.Parallel()
	// A server that never answers holds the backup in mid-course.
	silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	succeeds(t, err)
	defer func() { _ = silent.Close() }()
	file := filepath.Join(t.TempDir(), "incrd.backup")
	backup := testcluster.Spawn(t, exec.Command(testcluster.Incrd(t), "backup", file, "--addr", silent.Addr().String()), new(testcluster.Log))
	succeeds(t, silent.SetDeadline(time.Now().Add(testcluster.Patience)))
	conn, err := silent.Accept()
	succeeds(t, err)
	defer func() { _ = conn.Close() }()
	backup.Kill()

	left, err := os.ReadDir(filepath.Dir(file))
	succeeds(t, err)
	for _, entry := range left {
		if partial, _ := filepath.Match("incrd.backup.*.partial", entry.Name()); !partial {
			t.Errorf("%s was left behind", entry.Name())
		}
	}
}

func TestBackupToStandardOutputMakesItsFilePrivateFirst(t *testing.T) {
	t.Parallel()
	// redirected starts a backup as a shell does for "> file" under a umask of 0.
	redirected := func(addr string) (*exec.Cmd, string) {
		file, err := os.Create(filepath.Join(t.TempDir(), "incrd.backup"))
		succeeds(t, err)
		defer func() { _ = file.Close() }()
		succeeds(t, file.Chmod(0o666))
		cmd := testcluster.Command(t, "backup", "-", "--addr", addr)
		cmd.Stdout = file
		succeeds(t, cmd.Start())
		return cmd, file.Name()
	}
	isPrivate := func(path string) {
		t.Helper()
		info, err := os.Stat(path)
		if succeeds(t, err); info.Mode().Perm() != 0o600 {
			t.Fatalf("the backup has the mode %v", info.Mode())
		}
	}

	silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	succeeds(t, err)
	defer func() { _ = silent.Close() }()
	held, path := redirected(silent.Addr().String())
	defer func() { _, _ = held.Process.Kill(), held.Wait() }()
	succeeds(t, silent.SetDeadline(time.Now().Add(testcluster.Patience)))
	conn, err := silent.Accept()
	succeeds(t, err)
	defer func() { _ = conn.Close() }()
	isPrivate(path)

	whole, path := redirected(testcluster.Alone(t, testcluster.Options{}).Addr)
	succeeds(t, whole.Wait())
	isPrivate(path)
	testcluster.MustCLI(t, restoreArgs(path, t.TempDir())...)
}
