package wire

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// recvfrom and sendto go straight to the socket, whereas read and write first pass through the kernel's file layer.
func readNow(fd uintptr, p []byte) (int, error) { return moveNow(unix.SYS_RECVFROM, fd, p, 0) }
func writeNow(fd uintptr, p []byte) (int, error) {
	return moveNow(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
}

// closedByPeer sees the end of the input even behind commands that wait to be read.
func closedByPeer(fd uintptr) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	return ready > 0
}

func moveNow(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
