package client

import (
	"context"
	"fmt"
	"net"
	"syscall"
	"time"
)

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// withoutBreaker hides failed dials from go-redis's pool. Once that has counted as many as it has places, over any
// length of time, it dials only once a second, so a short restart would become a long stall. No option turns this off,
// and request paces the attempts already.
func withoutBreaker(dial dialer) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return failedConn{fmt.Errorf("%w", err)}, nil // go-redis takes one wrapper off
		}
		return conn, nil
	}
}

// A failedConn gives the error of its dial to the command that uses it.
type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)  { return 0, c.err }
func (c failedConn) Write([]byte) (int, error) { return 0, c.err }

// SyscallConn fails the pool's health check, so that a later command never gets
// the error of a dial whose caller had left.
func (c failedConn) SyscallConn() (syscall.RawConn, error) { return nil, c.err }

func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return new(net.TCPAddr) }
func (failedConn) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }
