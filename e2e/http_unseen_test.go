package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestHTTPSpendsNoIDThatNobodySees(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	configure(t, client, "SEQ.RULE SET invoice MODE gapless", "SET invoice 0", "SET orders 0", "SEQ.TOKEN ADD tok *")
	refused := func(line string, status int, headers ...string) {
		t.Helper()
		reply, err := webRequest(node, line, headers...)
		if values := do(t, client, "MGET invoice orders"); values != "[0 0]" {
			t.Fatalf("AN ID WAS SPENT UNSEEN by %s %v: the keys are at %s", line, headers, values)
		} else if err != nil || reply.status != status {
			t.Fatalf("%s %v: got %+v, %v; want %d", line, headers, reply, err, status)
		}
	}
	const tinyid, one, segment = "/tinyid/id/", "?token=tok&bizType=invoice", "?token=tok&bizType=orders"
	for _, path := range []string{
		tinyid + "nextId" + one, tinyid + "nextIdSimple/" + one, tinyid + "nextSegmentId" + segment, tinyid + "nextSegmentIdSimple" + segment,
		"/api/segment/get/invoice", "/api/snowflake/get/invoice",
	} {
		for _, method := range []string{"HEAD", "OPTIONS", "TRACE", "PROPFIND"} {
			refused(method+" "+path, http.StatusMethodNotAllowed)
		}
		for _, headers := range []string{
			"Sec-Purpose: prefetch", "Sec-Purpose: prefetch;prerender", "Purpose: prefetch", "X-Moz: prefetch", "X-Purpose: preview",
			"Sec-Fetch-Site: cross-site|Sec-Fetch-Mode: navigate", "Sec-Fetch-Site: same-site|Sec-Fetch-Mode: cors",
			"Sec-Fetch-Site: same-origin|Sec-Fetch-Dest: image", "Sec-Fetch-Site: same-origin|Sec-Fetch-Dest: script",
			"Origin: http://wiki.example.com", "Origin: null", "Accept: image/avif,image/webp,*/*;q=0.8",
		} {
			refused("GET "+path, http.StatusForbidden, strings.Split(headers, "|")...)
		}
	}

	for i, headers := range []string{
		"Sec-Fetch-Site: none|Sec-Fetch-Mode: navigate|Sec-Fetch-Dest: document|Accept: text/html,image/avif,*/*;q=0.8",
		"Sec-Fetch-Site: same-site|Sec-Fetch-Mode: navigate|Sec-Fetch-Dest: document",
		"Sec-Fetch-Site: same-origin|Sec-Fetch-Mode: cors|Sec-Fetch-Dest: empty|Origin: https://proxy.example.com",
		"Origin: http://" + node.HTTPAddr,
		"Sec-Fetch-Mode: cors|Accept: */*",                    // Node's fetch
		"Accept: text/html, image/gif, image/jpeg, */*; q=.2", // Java's HttpURLConnection
	} {
		if got := webBody(t, node, "GET "+tinyid+"nextIdSimple"+one, http.StatusOK, strings.Split(headers, "|")...); got != strconv.Itoa(i+1) {
			t.Fatalf("%s: got %q, want %d", headers, got, i+1)
		}
	}
}

func TestRefusedTinyidSegmentSpendsNothing(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET odd INCREMENT 2 OFFSET 1", "SET odd -7", "SEQ.TOKEN ADD tok odd")
	mentions(t, webBody(t, node, "GET /tinyid/id/nextSegmentId?token=tok&bizType=odd", http.StatusOK), `"code":6`, "raised to 0")
	if value := do(t, node.Client(), "GET odd"); value != "-7" {
		t.Fatalf("AN ID WAS SPENT UNSEEN: the key is at %s", value)
	}
	expect(t, node.Client(), "INCRBY odd 3", "-1")
	expectWeb(t, node, "GET /tinyid/id/nextSegmentIdSimple?token=tok&bizType=odd", "0,3999,19999,2,1")
}
