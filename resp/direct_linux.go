package resp

import (
	"syscall"
	"unsafe"
)

func readNow(fd uintptr, p []byte) (int, error)  { return moveNow(syscall.SYS_READ, fd, p) }
func writeNow(fd uintptr, p []byte) (int, error) { return moveNow(syscall.SYS_WRITE, fd, p) }

func moveNow(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
