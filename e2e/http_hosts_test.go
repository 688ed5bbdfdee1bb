package e2e

import (
	"net/http"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// reboundHost is what a browser sends for a page whose DNS name now points to the node.
const reboundHost = "Host: rebound.example.com:8080"

func TestHTTPWithoutACredentialServesOnlyTrustedNames(t *testing.T) {
	t.Parallel()
	const segment = "GET /api/segment/get/orders"
	leaf := []string{segment, "POST /api/segment/get/orders/", "GET /api/snowflake/get/k", "GET /decodeSnowflakeId?snowflakeId=1"}
	all := append([]string{
		"GET /", "GET /page/main.js", "GET /metrics", "GET /status/overview", "GET /status/counters", "GET /status/counter?key=orders",
		"GET /status/ledger?key=orders", "GET /status/rankings", "GET /status/rules", "GET /status/workers", "GET /status/decode?id=1&generator=js53",
	}, leaf...)
	for name, tc := range map[string]struct {
		opts        testcluster.Options
		open        []string
		serviceName int
	}{
		"default":         {testcluster.Options{}, all, http.StatusForbidden},
		"allow-anonymous": {testcluster.Options{Flags: []string{"--allow-anonymous"}}, all, http.StatusOK},
		"open-leaf":       {testcluster.Options{Password: "secret", Flags: []string{"--open-leaf"}}, leaf, http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := testcluster.Alone(t, tc.opts)
			configure(t, node.Client(), "SET orders 0", "SEQ.TOKEN ADD tok orders")
			for _, line := range tc.open {
				mentions(t, webBody(t, node, line, http.StatusForbidden, reboundHost), "rebound.example.com", "--http-host")
			}
			webBody(t, node, segment+"?token=guess", http.StatusUnauthorized, reboundHost)
			expect(t, node.Client(), "GET orders", "0")

			// Probes send any name, and a page has no credential.
			awaitWeb(t, node, "GET /readyz", http.StatusOK)
			for _, line := range []string{"GET /livez", "GET /readyz", segment + "?token=tok", "GET /tinyid/id/nextId?bizType=orders&token=tok"} {
				webBody(t, node, line, http.StatusOK, reboundHost)
			}
			expect(t, node.Client(), "GET orders", "2")
			if node.Password != "" {
				webBody(t, node, segment, http.StatusOK, reboundHost, bearerHeader(node.Password))
				webBody(t, node, "GET /metrics", http.StatusOK, reboundHost, bearerHeader(node.Password))
			}
			for _, line := range tc.open {
				webBody(t, node, line, http.StatusOK, "Host: localhost:8080")
				webBody(t, node, line, tc.serviceName, "Host: incrd:8080")
			}
		})
	}
}

func TestHTTPTrustsTheNamesThatItIsGiven(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{
		Flags: []string{"--advertise", "id1.example.com:6379", "--http-host", "ids.example.com, Leaf.example.com"},
	})
	for _, host := range []string{"id1.example.com:8080", "ids.example.com", "leaf.example.com:80"} {
		webBody(t, node, "GET /metrics", http.StatusOK, "Host: "+host)
	}
	webBody(t, node, "GET /metrics", http.StatusForbidden, reboundHost)
	for _, bad := range []string{"ids.example.com:8080", "http://ids.example.com", "*"} {
		failsInOneLine(t, append(node.Args(), "--http-host", bad), "--http-host", bad, "without a port")
	}
}
