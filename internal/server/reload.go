package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/raftnode"
)

// hangups keeps a SIGHUP that comes before Run can act on it.
var hangups = make(chan os.Signal, 1)

// CatchHangups makes SIGHUP reload the node's credentials, and not end the
// process. Call it as early as possible.
func CatchHangups() { signal.Notify(hangups, syscall.SIGHUP) }

// liveKeys are what the ports hold. A reload changes what they say to new connections.
type liveKeys struct {
	passwords *credentials.Passwords
	clientTLS *tls.Config
	peerTLS   *raftnode.PeerTLS

	current atomic.Pointer[keyring]
}

func newLiveKeys(first *keyring) *liveKeys {
	l := &liveKeys{passwords: first.passwords, peerTLS: first.peerTLS}
	l.current.Store(first)
	if first.clientTLS != nil {
		l.clientTLS = &tls.Config{
			MinVersion:         first.clientTLS.MinVersion,
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.current.Load().clientTLS, nil },
		}
	}
	return l
}

// reload changes nothing unless every file is good.
func (l *liveKeys) reload(f *Flags, peerAddr string) (changed []string, err error) {
	next, err := f.readKeyring()
	if err != nil {
		return nil, err
	}
	peerHost, _, _ := net.SplitHostPort(peerAddr) // a node that stands alone has none
	if err := l.current.Load().checkSuccessor(next, peerHost); err != nil {
		return nil, err
	}
	if l.passwords != nil {
		l.passwords.Replace(next.passwords)
	}
	if l.peerTLS != nil {
		l.peerTLS.Replace(next.peerTLS)
	}
	return l.current.Swap(next).changesTo(next), nil
}

// reloadOnHangup runs until ctx ends. Nothing should wait for it, as a read may hang.
func (l *liveKeys) reloadOnHangup(ctx context.Context, f *Flags, peerAddr string, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if changed, err := l.reload(f, peerAddr); err != nil {
			log.Error("cannot reload, so all passwords and certificates stay as they were", "cause", err)
		} else {
			log.Info("reloaded passwords and certificates", "changed", cmp.Or(strings.Join(changed, ","), "nothing"))
		}
	}
}
