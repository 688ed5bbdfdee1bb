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

// hangups buffers a SIGHUP that arrives before Run is ready for it.
var hangups = make(chan os.Signal, 1)

// CatchHangups makes SIGHUP reload the node's credentials instead of ending the process. Call CatchHangups as early as
// possible.
func CatchHangups() { signal.Notify(hangups, syscall.SIGHUP) }

// liveKeys are the credentials that the ports are given at the start. A reload changes their contents in place, and
// affects only later handshakes and logins.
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

// reloadOnHangup runs until ctx ends. A shutdown must not wait for reloadOnHangup, since reading a file may hang.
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
