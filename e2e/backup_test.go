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
