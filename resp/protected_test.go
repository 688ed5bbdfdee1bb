package resp

import (
	"net"
	"testing"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/testing/resptest"
)

// A disguise makes loopback connections seem to come from another address.
type disguise struct {
	net.Listener
	ip string
}

type disguisedConn struct {
	net.Conn
	remote net.Addr
}

func (c disguisedConn) RemoteAddr() net.Addr { return c.remote }

func (d disguise) Accept() (net.Conn, error) {
	socket, err := d.Listener.Accept()
	return disguisedConn{socket, &net.TCPAddr{IP: net.ParseIP(d.ip), Port: 40000}}, err
}

func TestProtectedMode(t *testing.T) {
	const denied = "-DENIED …--password…--allow-anonymous…"
	for _, tc := range []struct {
		name, ip, password string
		anonymous          bool
		data, sentinel     string
	}{
		{name: "another host", ip: "192.0.2.1", data: denied, sentinel: denied},
		{name: "another host by IPv6", ip: "2001:db8::1", data: denied, sentinel: denied},
		{name: "loopback", ip: "127.0.0.2", data: "+PONG", sentinel: "+PONG"},
		{name: "loopback by IPv6", ip: "::1", data: "+PONG", sentinel: "+PONG"},
		{name: "opted out", ip: "192.0.2.1", anonymous: true, data: "+PONG", sentinel: "+PONG"},
		{name: "with a password", ip: "192.0.2.1", password: "secret", data: "-NOAUTH …", sentinel: "+PONG"},
		{name: "opting out keeps the password", ip: "192.0.2.1", password: "secret", anonymous: true, data: "-NOAUTH …", sentinel: "+PONG"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cfg := nodeConfig(t)
			cfg.Passwords, cfg.AllowAnonymous = credentials.NewPasswords(tc.password, ""), tc.anonymous
			check := func(serve func(net.Listener, Config) *Server, want string) {
				listener := loopback(t)
				s := stopAtEnd(t, serve(disguise{listener, tc.ip}, cfg))
				c := resptest.Dial(t, listener.Addr().String())
				c.Expect("PING", want)
				if want == denied {
					c.ExpectClosed()
					if s.processed.Load() != 0 {
						t.Error("a refused client's command ran")
					}
				}
			}
			check(Serve, tc.data)
			check(ServeSentinel, tc.sentinel)
		})
	}
}
