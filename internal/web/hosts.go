package web

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// privateDomains are the domains in which nobody can register a public name. Kubernetes' Services end in svc or local.
var privateDomains = []string{".internal", ".local", ".home.arpa", ".svc"}

// trustsHost reports whether the Host header allows a request to be served without a credential.
//
// The check stops DNS rebinding. A web page can point its own DNS name at the node, and the browser then lets the page
// read the node's replies. The browser still sends the page's name as the Host, so the Host must be a name that no
// outsider controls.
func (s *Server) trustsHost(r *http.Request) bool {
	name := hostName(r)
	_, notIP := netip.ParseAddr(name)
	switch {
	case r.TLS != nil: // a browser has checked the name against the node's certificate
		return true
	case notIP == nil, name == "", name == "localhost", strings.HasSuffix(name, ".localhost"):
		return true
	case slices.ContainsFunc(s.cfg.Hosts, func(own string) bool { return canonicalName(own) == name }):
		return true
	case s.cfg.Access.LoopbackOnly(): // other machines on the local network can claim private names
		return false
	default:
		return !strings.Contains(name, ".") || slices.ContainsFunc(privateDomains, func(domain string) bool { return strings.HasSuffix(name, domain) })
	}
}

func hostName(r *http.Request) string { return canonicalName((&url.URL{Host: r.Host}).Hostname()) }

func canonicalName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// refuseHost answers a request whose Host is not trusted, and closes the connection as challenge does.
func refuseHost(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close")
	http.Error(w, unknownHostReason(r), http.StatusForbidden)
}

func unknownHostReason(r *http.Request) string {
	return fmt.Sprintf("incrd does not know the name %q, so it could be a web page's that points here; "+
		"call the node by its IP address or, if the name is yours, start incrd with it in --http-host", hostName(r))
}
