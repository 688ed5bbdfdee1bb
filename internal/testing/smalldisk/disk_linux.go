package smalldisk

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// Enter runs the test again in a mount namespace. There it returns a
// folder and a function that sets the folder's free space; here it returns "".
func Enter(t *testing.T) (dir string, leaveFree func(bytes uint64)) {
	const inside = "SMALL_TEST_DISK"
	if dir = os.Getenv(inside); dir == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inside+"="+t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		if cmd.Process == nil || bytes.Contains(out, []byte("--- SKIP")) {
			t.Skipf("no namespace with a small disk: %v\n%s", err, out)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return "", nil
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256m"); err != nil {
		t.Skip(err)
	}
	return dir, func(bytes uint64) {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(dir, &disk); err != nil {
			t.Fatal(err)
		}
		size := (disk.Blocks-disk.Bfree)*uint64(disk.Bsize) + bytes
		if err := syscall.Mount("", dir, "", syscall.MS_REMOUNT, "size="+strconv.FormatUint(size, 10)); err != nil {
			t.Fatal(err)
		}
	}
}
