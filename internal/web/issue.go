package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// takeNumbers runs an operation for Leaf or Tinyid. As in those systems, the counter must exist. Their clients get
// plain numbers, so op.Undisguised has the store refuse a key whose FORMAT has a {code}.
func (b *backend) takeNumbers(token op.TokenHash, o op.Op) (op.Result, error) {
	if len(o.Key) > op.MaxKeyBytes {
		return op.Result{}, errLongKey
	}
	return b.Issuer.One(token, o.With(op.IfPresent|op.Undisguised))
}

// routeAsSpring adds a route of Leaf or Tinyid, with and without a trailing slash. Leaf's callers add the slash after a
// key with dots, since Spring would otherwise take the key's end for a file extension.
func (b *backend) routeAsSpring(path string, methods []string, handle http.HandlerFunc) {
	handle = onlyIfSeen(methods, handle)
	b.routes.Handle(path, handle)
	b.routes.Handle(path+"/{$}", handle)
}

// speculationHeaders are the headers with which browsers mark a prefetch, a prerender or a preview.
var speculationHeaders = []string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"}

// onlyIfSeen refuses a request whose reply nobody would read, since the IDs in the reply would be lost. methods must
// not include HEAD or OPTIONS, whose body is dropped.
func onlyIfSeen(methods []string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !slices.Contains(methods, r.Method):
			w.Header().Set("Allow", strings.Join(methods, ", "))
			http.Error(w, "use GET or POST", http.StatusMethodNotAllowed)
		case fromAnotherSite(r):
			http.Error(w, "pages of other sites may not take IDs; call incrd from that site's server", http.StatusForbidden)
		case speculative(r), forAnElement(r):
			http.Error(w, "a prefetch, a preview or an element of a page may not take IDs; open or fetch the address itself", http.StatusForbidden)
		default:
			next(w, r)
		}
	}
}

// fromAnotherSite reports whether a browser sends the request for a page of another site. Such a request may well be
// authorised, since the browser may be on the node's host or remember the password. But the browser hides the reply
// from the page.
func fromAnotherSite(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "cross-site":
		return true
	case "same-site":
		return r.Header.Get("Sec-Fetch-Mode") != "navigate"
	case "": // browsers send Sec-Fetch-Site only over TLS and to loopback
		origin := r.Header.Get("Origin")
		page, err := url.Parse(origin)
		return origin != "" && (err != nil || !strings.EqualFold(page.Host, r.Host))
	default:
		return false
	}
}

func speculative(r *http.Request) bool {
	return slices.ContainsFunc(speculationHeaders, func(name string) bool {
		purpose := strings.ToLower(r.Header.Get(name))
		return strings.HasPrefix(purpose, "prefetch") || strings.HasPrefix(purpose, "preview")
	})
}

// forAnElement reports whether a browser would take the reply for an image, a script or the like.
func forAnElement(r *http.Request) bool {
	return !slices.Contains([]string{"", "empty", "document", "iframe"}, r.Header.Get("Sec-Fetch-Dest")) ||
		strings.HasPrefix(r.Header.Get("Accept"), "image/")
}
