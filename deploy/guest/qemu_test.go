//go:build deploy && linux

package guest

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A qemu is one boot of the guest.
type qemu struct {
	*testcluster.Process
	console *testcluster.Log
}

// startQEMU boots the guest, mounts cloneDisk at /clone, and runs a script as the first process. The script must have no
// double quotes or equals signs, which the kernel would interpret. Writes to cloneDisk and to the root disk last for this
// boot only. The guest has no network unless devices adds one.
func startQEMU(t *testing.T, cloneDisk, script string, devices ...string) qemu {
	t.Helper()
	kernelArgs := `console=ttyS0 quiet no_timer_check panic=-1 root=/dev/nvme0n1 rootwait init=/bin/sh -- -ec "` +
		`mount -t proc proc /proc; mount -t devtmpfs dev /dev; modprobe -a virtio_blk virtio_net; mount -t ext4 /dev/vda /clone; ` + script + `"`
	cmd := exec.Command("qemu-system-x86_64", append([]string{
		"-accel", "tcg", "-m", "3G", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		// The kernel has NVMe built in, so it needs no initial RAM disk.
		"-kernel", built + "kernel", "-append", kernelArgs,
		"-drive", "if=none,id=root,format=raw,snapshot=on,file=" + built + "root.img", "-device", "nvme,drive=root,serial=root",
		"-drive", "if=none,id=clone,format=raw,snapshot=on,file=" + cloneDisk, "-device", "virtio-blk-pci,drive=clone",
	}, devices...)...)
	// A test that times out runs no cleanups.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console := new(testcluster.Log)
	return qemu{testcluster.Spawn(t, cmd, console), console}
}
