package server

import (
	"context"
	"log/slog"
	"net"
	"os"
	"slices"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/web"
)

// startHTTP starts the HTTP port before the data is loaded, so that a supervisor can tell a slow start from a dead
// process. Without a listener the server stays idle. abort closes the port at once, for a failed start.
func startHTTP(listener net.Listener, f *Flags, caps budget, keys *liveKeys, version string, log *slog.Logger) (site *web.Server, abort func()) {
	site = web.New(web.Config{
		Access: credentials.Access{Passwords: keys.passwords, AllowAnonymous: f.AllowAnonymous}, OpenLeaf: f.OpenLeaf, Hosts: f.ownNames(),
		MaxClients: caps.http, MaxSurplus: caps.refusals, TLS: keys.clientTLS, Version: version, Log: log,
	})
	if listener != nil {
		site.Serve(listener)
	}
	return site, func() {
		ended, end := context.WithCancel(context.Background())
		end()
		site.Shutdown(ended)
	}
}

// ownNames lists the node's host name, and every DNS name that the flags give for the node.
func (f *Flags) ownNames() []string {
	names := slices.Clone(f.HTTPHost)
	if name, err := os.Hostname(); err == nil {
		names = append(names, name)
	}
	for _, addr := range []string{f.HTTP, f.Listen, f.Advertise, f.PeerListen, f.PeerAdvertise} {
		if name, _, err := net.SplitHostPort(addr); err == nil {
			names = append(names, name)
		}
	}
	return names
}
