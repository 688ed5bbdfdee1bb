package resp

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func readNow(fd uintptr, p []byte) (int, error)  { return moveNow(syscall.SYS_READ, fd, p) }
func writeNow(fd uintptr, p []byte) (int, error) { return moveNow(syscall.SYS_WRITE, fd, p) }

// closedByPeer sees the end of the input even behind commands that wait to be read.
func closedByPeer(fd uintptr) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	return ready > 0
}

func moveNow(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
