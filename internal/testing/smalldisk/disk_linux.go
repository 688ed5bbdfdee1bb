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
		t.Logf("%s", out)
		return "", nil
	}
	return dir, mount(t, dir, 256<<20)
}

// Add makes another disk of a size, for a test that has entered its namespace. The results are as for Enter.
func Add(t *testing.T, bytes uint64) (dir string, leaveFree func(bytes uint64)) {
	dir = t.TempDir()
	leaveFree = mount(t, dir, bytes)
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }) // or the folder could not be removed
	return dir, leaveFree
}

func mount(t *testing.T, dir string, bytes uint64) (leaveFree func(bytes uint64)) {
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+strconv.FormatUint(bytes, 10)); err != nil {
		t.Skip(err)
	}
	return func(bytes uint64) {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(dir, &disk); err != nil {
			t.Fatal(err)
		}
		size := (disk.Blocks-disk.Bfree)*uint64(disk.Frsize) + bytes
		if err := syscall.Mount("", dir, "", syscall.MS_REMOUNT, "size="+strconv.FormatUint(size, 10)); err != nil {
			t.Fatal(err)
		}
	}
}
