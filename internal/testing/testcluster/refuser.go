package testcluster

import (
	"io"
	"net"
	"time"
)

// Refuse listens on addr until the test ends, and turns each client away with an
// error, as a node does. A real node never sends DENIED on loopback.
func Refuse(t T, addr, reply string) string {
	t.Helper()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer func() { _ = conn.Close() }()
				_ = conn.SetDeadline(time.Now().Add(Patience))
				_, _ = io.WriteString(conn, "-"+reply+"\r\n")
				_ = conn.(*net.TCPConn).CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return listener.Addr().String()
}
