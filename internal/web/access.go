package web

import (
	"net/http"
	"net/netip"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// refusesRemote reports whether the request comes from another host while the node serves only loopback clients.
func (s *Server) refusesRemote(r *http.Request) bool {
	if !s.cfg.Access.LoopbackOnly() {
		return false
	}
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	return err != nil || !remote.Addr().IsLoopback()
}

// secretOf returns the password of basic authentication, or a bearer token.
func secretOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return secret
	}
	return ""
}

// hasFullAccess reports whether a request has the password, or needs none.
func (s *Server) hasFullAccess(r *http.Request) bool {
	return s.cfg.Access.Open() && s.trustsHost(r) || s.cfg.Access.IsPassword([]byte(secretOf(r)))
}

// challenge answers 401, which makes a browser ask for the password. The connection is closed, so that clients without
// a password cannot fill the port.
func challenge(w http.ResponseWriter, reason string) {
	w.Header().Set("Connection", "close")
	w.Header().Set("WWW-Authenticate", `Basic realm="incrd", charset="UTF-8"`)
	http.Error(w, reason, http.StatusUnauthorized)
}

// observes reports whether a request has a token that may read everything, and notes the token's use.
func (b *backend) observes(r *http.Request) bool {
	secret := secretOf(r)
	if secret == "" {
		return false
	}
	token := op.HashToken([]byte(secret))
	b.Issuer.NoteUse(token)
	return b.Issuer.HasToken(token, op.Reach.Observes)
}

// forOperators guards the routes that show all keys and change nothing.
func (b *backend) forOperators(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case b.hasFullAccess(r) || b.observes(r):
			next.ServeHTTP(w, r)
		case b.cfg.Access.Open():
			refuseHost(w, r)
		case r.Header.Get("X-Requested-With") != "" && secretOf(r) != "":
			// An open status page is polling with an outdated password. After a 401, the browser would block the polls
			// behind a password prompt.
			w.Header().Set("Connection", "close")
			http.Error(w, "The password has changed.", http.StatusForbidden)
		default:
			challenge(w, "give the password, or a token with ACCESS read and the pattern *, by basic authentication with any user name, or as a bearer token")
		}
	})
}
