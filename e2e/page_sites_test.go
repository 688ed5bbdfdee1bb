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
	node := nodeWithAWorkerlessGenerator(t)
	play(t, node.Client(), `
		SEQ.RULE SET moved SITE 5 => OK
		INCR moved => 1
		SEQ.RULE SET moved SITE 3 CREATE strict => OK
		SNOWFLAKE.CREATE fleet LAYOUT twitter POOL 100 199 => OK`)
	b.visits(node)
	b.sees("#identity", "site 5")
	b.sees("#generators", "tiny", "none for this site", "1018")
	b.eval(`document.querySelector("#rules-panel").open = true`)
	b.sees("#rules", "invoices", "SITE 0")
	b.clicks("#workers-panel summary")
	b.sees("#workers-note", "fleet has leased 0 of its 7 workers at this site")
	b.sees("#counters", "moved", "at site 3")
	b.opens("moved")
	b.sees("#details", "site 3 alone issues its IDs")
	b.is(`(counters.innerText + details.innerText).includes("ran out")`, "false")
	configure(t, node.Client(), "SEQ.RULE SET moved SITE 5 CREATE strict")
	b.sees("#details", "held since a restore or a change of its SITE", "may have issued IDs beyond this")
	b.sees("#health", "A counter is held")
	b.sees("#notices", "moved issues no IDs", "SEQ.RAISE")
	expect(t, node.Client(), "SEQ.RAISE moved 7", "7")
	b.sees("#health", "Healthy")
}
