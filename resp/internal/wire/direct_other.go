//go:build !linux

package wire

import (
	"errors"
	"syscall"
)

// Other systems allow system calls only through the C library.

func readNow(fd uintptr, p []byte) (int, error)  { return syscall.Read(int(fd), p) }
func writeNow(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }

// closedByPeer misses an end of the input that lies behind more commands.
func closedByPeer(fd uintptr) bool {
	n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	return n == 0 && err == nil || errors.Is(err, syscall.ECONNRESET)
}
