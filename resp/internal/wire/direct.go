package wire

import (
	"errors"
	"net"
	"syscall"
)

// A direct is a connection that makes raw system calls. The socket never blocks, so the calls need not notify Go's
// scheduler. Those notifications cost unpipelined clients a fifth of their speed.
type direct struct {
	net.Conn
	raw syscall.RawConn // nil if the connection is not a socket

	reading, writing transfer
}

// A transfer is the state of the read or the write in progress.
type transfer struct {
	// attempt is bound once, so that a call allocates nothing.
	attempt func(fd uintptr) (finished bool)
	buffer  []byte
	moved   int
}

func newDirect(conn net.Conn) *direct {
	d := &direct{Conn: conn}
	if sc, ok := conn.(syscall.Conn); ok {
		d.raw, _ = sc.SyscallConn() // if raw stays nil, Conn's methods are used
	}
	d.reading.attempt = func(fd uintptr) bool {
		n, err := readNow(fd, d.reading.buffer)
		d.reading.moved = max(n, 0)
		return !errors.Is(err, syscall.EAGAIN)
	}
	d.writing.attempt = func(fd uintptr) bool {
		n, _ := writeNow(fd, d.writing.buffer) // an error comes up again when the rest is written
		d.writing.moved = max(n, 0)
		return true
	}
	return d
}

// Read falls back to Conn.Read to report the end of the input, or an error.
func (d *direct) Read(p []byte) (int, error) {
	if d.raw != nil {
		d.reading.buffer = p
		err := d.raw.Read(d.reading.attempt)
		d.reading.buffer = nil
		if err == nil && d.reading.moved > 0 {
			return d.reading.moved, nil
		}
	}
	return d.Conn.Read(p)
}

// hasLeft reports whether either side has closed the connection, without consuming input.
func (d *direct) hasLeft() (left bool) {
	if d.raw == nil {
		return false
	}
	err := d.raw.Control(func(fd uintptr) { left = closedByPeer(fd) })
	return left || err != nil
}

// hasInput reports whether bytes wait to be read, without consuming them. The read deadline does not apply.
func (d *direct) hasInput() (waits bool) {
	if d.raw != nil {
		_ = d.raw.Control(func(fd uintptr) { // fails only once closed
			n, _, _ := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			waits = n > 0
		})
	}
	return waits
}

// writeSome writes what the socket takes without waiting, and returns the rest.
func (d *direct) writeSome(p []byte) (rest []byte, err error) {
	if d.raw == nil {
		return p, nil
	}
	d.writing.buffer, d.writing.moved = p, 0
	err = d.raw.Write(d.writing.attempt)
	d.writing.buffer = nil
	return p[d.writing.moved:], err
}
