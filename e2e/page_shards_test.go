package e2e

import (
	"net/http"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestHTTPDecodesAShardAndNeverGuessesOne(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	awaitFormat(dataformat.Newest(), node)
	configure(t, node.Client(), "SNOWFLAKE.CREATE default LAYOUT time:41,worker:4,seq:10,shard:8")
	const rest = `{"time":"2025-01-01T00:00:00Z","worker":"0","sequence":`
	mentions(t, webBody(t, node, "GET /status/decode?generator=default&id=768", http.StatusOK), rest+`"3","shard":"0"}`)
	mentions(t, webBody(t, node, "GET /status/decode?generator=js53&id=768", http.StatusOK), rest+`"768"}`)
	mentions(t, webBody(t, node, "GET /api/snowflake/get/k", http.StatusInternalServerError), "has a shard field")
}
