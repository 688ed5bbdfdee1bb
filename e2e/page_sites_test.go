package e2e

import (
	"net/http"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// nodeWithAWorkerlessGenerator starts site 5, for which the generator tiny has too few workers.
func nodeWithAWorkerlessGenerator(t *testing.T) *testcluster.Node {
	node := testcluster.Alone(t, testcluster.Options{})
	mentions(t, webBody(t, node, "GET /status/overview", http.StatusOK), `"site":null`)
	configure(t, node.Client(), "SNOWFLAKE.CREATE tiny LAYOUT time:41,worker:1,seq:12", "SEQ.SITE 5", "SEQ.RULE SET invoices SITE 0")
	return node
}

func TestSiteWithoutAWorkerIsReported(t *testing.T) {
	t.Parallel()
	node := nodeWithAWorkerlessGenerator(t)
	mentions(t, webBody(t, node, "GET /status/overview", http.StatusOK), `"site":5`, `"worker":null`, `"worker":"1018"`)
	mentions(t, webBody(t, node, "GET /status/rules", http.StatusOK), `"SITE 0"`)
	mentions(t, webBody(t, node, "GET /status/decode?generator=tiny&id=4097", http.StatusOK), `"worker":"1","sequence":"1"`)
	mentions(t, webBody(t, node, "GET /status/workers", http.StatusOK), `"leases":[]`)
	mentions(t, webBody(t, node, "GET /metrics", http.StatusOK), "incrd_generator_exhaustion_seconds +Inf")
	api := newV1Client(t, node)
	api.fails("POST /v1/snowflakes/tiny/next", http.StatusConflict, "site")
	api.fails("POST /v1/counters/invoices/next", http.StatusConflict, "site")
}

func TestPageShowsTheSite(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	b.visits(nodeWithAWorkerlessGenerator(t))
	b.sees("#identity", "site 5")
	b.sees("#generators", "tiny", "none for this site", "1018")
	b.eval(`document.querySelector("#rules-panel").open = true`)
	b.sees("#rules", "invoices", "SITE 0")
}
