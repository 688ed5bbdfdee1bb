// Package accept has the accept loop that every listener shares.
package accept

import (
	"errors"
	"log/slog"
	"net"
	"time"
)

// Loop passes each connection to handle until the listener is closed. Loop pauses after an error, so running out of
// file descriptors does not spin a core.
func Loop(listener net.Listener, log *slog.Logger, handle func(net.Conn)) {
	var pause time.Duration
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			if pause == 0 {
				log.Warn("cannot accept connections; check the limit on open files", "addr", listener.Addr().String(), "err", err)
			}
			pause = min(2*pause+time.Millisecond, 250*time.Millisecond)
			time.Sleep(pause)
		default:
			pause = 0
			handle(conn)
		}
	}
}

// IsLoopback reports whether addr is a TCP address on the loopback interface.
func IsLoopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}
