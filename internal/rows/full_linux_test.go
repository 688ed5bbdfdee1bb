package rows

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// onItsOwnDisk runs the test again in a mount namespace. There it returns a
// folder and a function that sets the folder's free space; here it returns "".
func onItsOwnDisk(t *testing.T) (dir string, leaveFree func(bytes uint64)) {
	const inside = "ROWS_TEST_DISK"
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
		must(t, syscall.Statfs(dir, &disk))
		size := (disk.Blocks-disk.Bfree)*uint64(disk.Bsize) + bytes
		must(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT, "size="+strconv.FormatUint(size, 10)))
	}
}

func TestAFullDiskOnlyPutsOffShrinking(t *testing.T) {
	t.Parallel()
	dir, leaveFree := onItsOwnDisk(t)
	if dir == "" {
		return
	}
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(dir, "rows")
		db := openMostlyFree(t, path)
		large := fileBytes(t, path)

		// The copy would fit, but leave too little for the log.
		leaveFree(spareBytes)
		if time.Sleep(quietTime * 3 / 4); fileBytes(t, path) != large {
			t.Error("it used the disk's last space")
		}

		// Another program fills the disk between two looks.
		leaveFree(1 << 20)
		_, err := buildFile(path+newSuffix, db.owner, func(put putFunc) error { return put("k", make([]byte, 2<<20)) })
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("got %v", err)
		}
		checkNoCopyIsLeft(t, path)

		leaveFree(0)
		db.Do(func(tx *Tx) { tx.Put("meanwhile", []byte{1}) })
		want := whole(db)
		time.Sleep(2 * shrinkRetryTime)
		leaveFree(2 * spareBytes)
		if time.Sleep(2 * shrinkRetryTime); fileBytes(t, path) > large/2 {
			t.Error("it did not shrink once there was room")
		}
		checkReopens(t, db, want)
	})
}
