package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestHTTPNeverShowsTheNumberBehindACode(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	configure(t, client, "SEQ.TOKEN ADD tok *", "SEQ.TOKEN ADD other other")
	for _, mode := range []string{"ordered", "gapless", "local"} {
		configure(t, client, "SEQ.RULE SET "+mode+" MODE "+mode+" FORMAT {code:8}")
		do(t, client, "SEQ.NEXT "+mode)
		for range 2 { // then the key has a range, if its mode allows one
			do(t, client, "INCR "+mode)
		}
		if reply, _ := webRequest(node, "GET /api/segment/get/"+mode); reply.status == http.StatusOK {
			t.Fatalf("THE NUMBER BEHIND A CODE WAS SHOWN: %s of %s", reply.body, mode)
		}
		query := "?token=tok&bizType=" + mode
		mentions(t, webBody(t, node, "GET /api/segment/get/"+mode, http.StatusInternalServerError), "{code}", "SEQ.NEXT "+mode)
		for _, route := range []string{"GET /tinyid/id/nextId", "GET /tinyid/id/nextSegmentId"} {
			mentions(t, webBody(t, node, route+query, http.StatusOK), `{"data":null,"code":6`, "REFUSED "+mode)
			expectWeb(t, node, route+"Simple"+query, "")
			mentions(t, webBody(t, node, route+"?token=other&bizType="+mode, http.StatusOK), "token is error")
		}
		if mode != "local" { // whose IDs come from the leader and the node by turns
			expect(t, client, "INCR "+mode, "4")
		}
	}
	configure(t, client, "SEQ.RULE SET padded FORMAT A-{n:6}", "SET padded 6")
	expectWeb(t, node, "GET /api/segment/get/padded", "7")
}

func TestHTTPServesALocalKeyWithoutAQuorum(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 2, unhurried)
	node := c.Leader()
	configure(t, node.Client(), "SEQ.RULE SET events MODE local STEP 1000", "SET events 0")
	take := func() int {
		id, err := strconv.Atoi(webBody(t, node, "GET /api/segment/get/events", http.StatusOK))
		succeeds(t, err)
		return id
	}
	before := take()
	c.Others(node)[0].Kill()
	node.AwaitInfo("raft_leader", "")
	if after := take(); after <= before {
		t.Fatalf("%d came after %d", after, before)
	}
}
