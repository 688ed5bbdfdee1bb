package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/incrd/incrd/internal/accept"
)

// ports are a node's listeners and the addresses that the node advertises. A disabled port's listener is nil.
type ports struct {
	client, peer, sentinel, http       net.Listener
	clientAddr, peerAddr, sentinelAddr string
}

// open binds every port before the node writes anything, so a mistake in the flags leaves the data folder unchanged.
func (p *ports) open(f *Flags, peersAuthenticate bool) error {
	peerListen := f.PeerListen
	if len(f.Join) == 0 {
		peerListen = ""
	}
	if f.Listen == "" || len(f.Join) > 0 && peerListen == "" {
		return errors.New("--listen and --peer-listen cannot be empty; give each a host and a port")
	}
	for _, port := range []struct {
		flag, addr string
		listener   *net.Listener
	}{
		{"--listen", f.Listen, &p.client}, {"--peer-listen", peerListen, &p.peer},
		{"--sentinel", f.Sentinel, &p.sentinel}, {"--http", f.HTTP, &p.http},
	} {
		if port.addr == "" {
			continue
		}
		addr, err := net.ResolveTCPAddr("tcp", port.addr)
		if err == nil && port.listener == &p.peer && !peersAuthenticate && !accept.IsLoopback(addr) {
			return fmt.Errorf("--peer-listen %s is open to other hosts; set --peer-secret-file, or the --peer-tls flags", port.addr)
		}
		var listener *net.TCPListener
		if err == nil {
			listener, err = net.ListenTCP("tcp", addr)
		}
		if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%s is already in use, perhaps by a Redis or another incrd; stop that, or choose another address with %s",
				port.addr, port.flag)
		} else if err != nil {
			return fmt.Errorf("cannot listen on %q: %w; give %s a host of this machine and a port", port.addr, err, port.flag)
		}
		*port.listener = listener
	}
	return p.advertise(f)
}

func (p *ports) advertise(f *Flags) error {
	if p.peer != nil {
		p.peerAddr = cmp.Or(f.PeerAdvertise, asGiven(f.PeerListen, p.peer))
		if err := checkReachable("--peer-advertise", p.peerAddr); err != nil {
			return err
		}
	}
	p.clientAddr = cmp.Or(f.Advertise, asGiven(f.Listen, p.client))
	if f.Advertise == "" && p.sentinel == nil && unspecified(p.client) {
		// Without Sentinel only operators see this address, so a guess will do.
		host, _ := os.Hostname()
		p.clientAddr = withPort(cmp.Or(host, "localhost"), p.client)
	}
	if err := checkReachable("--advertise", p.clientAddr); err != nil {
		return err
	}
	if p.sentinel != nil {
		p.sentinelAddr = asGiven(f.Sentinel, p.sentinel)
		if f.Advertise != "" || unspecified(p.sentinel) {
			host, _, _ := net.SplitHostPort(p.clientAddr) // checked above
			p.sentinelAddr = withPort(host, p.sentinel)
		}
	}
	return nil
}

// asGiven returns the listener's address with the host as written in the flag, since certificates name the host and not
// its IP.
func asGiven(flagValue string, listener net.Listener) string {
	host, _, _ := net.SplitHostPort(flagValue) // the address has just been bound, so it is valid
	return withPort(host, listener)
}

func unspecified(listener net.Listener) bool {
	tcp, ok := listener.Addr().(*net.TCPAddr)
	return ok && tcp.IP.IsUnspecified()
}

func withPort(host string, listener net.Listener) string {
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return net.JoinHostPort(host, port)
}

func (p *ports) close() {
	for _, listener := range []net.Listener{p.client, p.peer, p.sentinel, p.http} {
		if listener != nil {
			_ = listener.Close() // most are closed already
		}
	}
}
