package web

import (
	"crypto/tls"
	"net/http"
	"testing"

	"github.com/incrd/incrd/internal/credentials"
)

func TestOnlyNamesThatNoStrangerControlsAreTrusted(t *testing.T) {
	own := []string{"IDs.example.com."}
	loopback, network := New(Config{Hosts: own}), New(Config{Hosts: own, Access: credentials.Access{AllowAnonymous: true}})
	for _, tc := range []struct {
		hosts                 []string
		onLoopback, onNetwork bool
	}{
		{[]string{"", "127.0.0.1", "192.0.2.1:8080", "[::1]", "[::1]:8080", "LocalHost.:8080", "app.localhost", "ids.EXAMPLE.com:1"}, true, true},
		{[]string{"incrd", "incrd_1:8080", "incrd.shop.svc:8080", "incrd.shop.svc.cluster.local.", "host.docker.internal", "a.home.arpa"}, false, true},
		{[]string{
			"example.com", "example.com.:8080", "127.0.0.1.example.com", "localhost.example.com", "a.ids.example.com",
			"incrd.shop", "a.local.example.com", "example.notlocal",
		}, false, false},
	} {
		for _, host := range tc.hosts {
			r := &http.Request{Host: host}
			if a, b := loopback.trustsHost(r), network.trustsHost(r); a != tc.onLoopback || b != tc.onNetwork {
				t.Errorf("%q: trusted on loopback %t, and on a network %t", host, a, b)
			}
			if r.TLS = new(tls.ConnectionState); !loopback.trustsHost(r) {
				t.Errorf("%q is refused over TLS", host)
			}
		}
	}
}
