package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const v1Secret = "000102030405060708090a0b0c0d0e0f"

func TestV1IssuesEveryKindOfID(t *testing.T) {
	t.Parallel()
	node := aloneAtSite(t, 3, testcluster.Options{})
	client, api := node.Client(), newV1Client(t, node)
	configure(t, client,
		"SEQ.RULE SET dated FORMAT D{site}-{yyyy}-{n:3}", "SEQ.RULE SET coded SITE 3 FORMAT C{code:8}{check} SECRET "+v1Secret,
		"SEQ.RULE SET padded SITE 3 FORMAT P{n:4}", "SEQ.RULE SET big SITE any", "SET big 9007199254740992",
		"SEQ.RULE SET near MODE local", "SNOWFLAKE.CREATE web LAYOUT time:41,worker:6,seq:12",
		"SNOWFLAKE.CREATE split LAYOUT time:41,worker:4,seq:10,shard:8",
	)
	// A key's first IDs come from the log, and its later ones from the cache.
	for n := 1; n <= 5; n++ {
		api.takes("/v1/counters/plain/next", fmt.Sprint(300000000000000+n))
		api.takes("/v1/counters/near/next", fmt.Sprint(300000000000000+n))
		api.takes("/v1/counters/big/next", fmt.Sprint(9007199254740992+n))
		api.takes("/v1/counters/dated/next", `D0?3-\d{4}-00\d`)
		api.takes("/v1/counters/padded/next", fmt.Sprint("P000", n))
		code := api.takes("/v1/counters/coded/next", `C\w{9}`)[0]
		mentions(t, do(t, client, "SEQ.DECODE coded "+code), fmt.Sprint("number:", n))
	}
	expect(t, client, "INCR plain", "300000000000006")
	api.takes("/v1/counters/plain/next?count=2", "300000000000007 300000000000008")
	api.takes("/v1/counters/near/next?count=2", "300000000000006 300000000000007")
	api.takes("/v1/counters/fresh/next?count=2", "300000000000001 300000000000002")
	api.takes("/v1/counters/dated/next?count=2", `D\S+-006 D\S+-007`)
	if codes := api.ok("POST /v1/counters/coded/next?count=100000").IDs; len(codes) != 100_000 {
		t.Fatalf("got %d codes", len(codes))
	} else {
		mentions(t, do(t, client, "SEQ.DECODE coded "+codes[99_999]), "number:100005")
	}

	flakes := api.takes("/v1/snowflakes/web/next?count=5000", `[\d ]+`)
	if len(slices.Compact(slices.Clone(flakes))) != 5000 || !slices.IsSorted(flakes) {
		t.Fatalf("got %d Snowflakes, which must rise", len(flakes))
	}
	mentions(t, do(t, client, "SNOWFLAKE.DECODE "+flakes[4999]+" web"), "worker:60")
	api.takes("/v1/snowflakes/default/next", `\d+`)
	for _, id := range api.takes("/v1/snowflakes/split/next?shard=201&count=2", `\d+ \d+`) {
		mentions(t, do(t, client, "SNOWFLAKE.DECODE "+id+" split"), "shard:201")
	}
	for _, rest := range []string{"split/next", "split/next?shard=256", "split/next?shard=-1", "web/next?shard=0"} {
		api.fails("POST /v1/snowflakes/"+rest, http.StatusBadRequest, "invalid")
	}

	const uuid, base32 = `[0-9a-f]{8}-[0-9a-f]{4}-%d[0-9a-f-]{21}`, `[0-7][0-9a-z]{25}`
	for query, pattern := range map[string]string{
		"": fmt.Sprintf(uuid, 7), "?form=v7": fmt.Sprintf(uuid, 7), "?form=v4": fmt.Sprintf(uuid, 4), "?form=ulid": strings.ToUpper(base32),
		"?form=typeid": base32, "?form=typeid&prefix=api_key&count=2": "api_key_" + base32 + " api_key_" + base32,
	} {
		api.takes("/v1/uuids"+query, pattern)
	}
	mentions(t, webBody(t, node, "GET /metrics", http.StatusOK), `incrd_ids_issued_total{kind="uuid"} 7`+"\n")
}

func TestV1DescribesACounterAsRESPDoes(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client, api := node.Client(), newV1Client(t, node)
	configure(t, client,
		"SET big 9007199254740993", "SEQ.RULE SET padded FORMAT {n:2}", "SET padded 95", "SEQ.RULE SET near MODE local", "SET near 5",
		"SEQ.RULE SET coded FORMAT {code:8} SECRET "+v1Secret, "SET coded 1", "SEQ.RULE SET big PAUSED yes", "SEQ.RULE SET stock TALLY yes", "SET stock -4",
	)
	asJSON := strings.NewReplacer("yes", "true", "no", "false", redis.Nil.Error(), "null")
	for _, key := range []string{"big", "padded", "near", "coded", "stock"} {
		var got map[string]json.RawMessage
		succeeds(t, json.Unmarshal([]byte(api.call("GET "+counterPath(key), http.StatusOK).body), &got))
		want := map[string]string{"paused": "no", "held": "no", "tally": "no"}
		info := redis.NewMapStringInterfaceCmd(t.Context(), "SEQ.INFO", key)
		succeeds(t, client.Process(t.Context(), info))
		for name, value := range info.Val() {
			want[name] = fmt.Sprint(value)
		}
		if !maps.EqualFunc(got, want, func(ours json.RawMessage, theirs string) bool {
			return string(ours) == strconv.Quote(theirs) || string(ours) == asJSON.Replace(theirs)
		}) {
			t.Errorf("%s: got %s, but SEQ.INFO has %v", key, got, want)
		}
	}
	api.call("HEAD /v1/counters/big", http.StatusOK)
	api.call("GET /v1/openapi.json", http.StatusOK)
}

func TestV1KeepsEveryByteOfAKey(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client, api := node.Client(), newV1Client(t, node)
	for sent, key := range map[string]string{
		"a%2Fb": "a/b", "a%252Fb": "a%2Fb", "%2F": "/", "x%2F..%2F%2Fy": "x/..//y", ".": ".", "..": "..", "%2E%2E%2E": "...", "v1.2": "v1.2",
		"100%25": "100%", "a+b%20c": "a+b c", "%FF%00": "\xff\x00", "q%3F%23": "q?#", "next": "next", "k%2Fledger": "k/ledger",
		"{tag}%2Fé": "{tag}/é", "a;b:c": "a;b:c", strings.Repeat("%41", 1024): strings.Repeat("A", 1024),
	} {
		api.takes("/v1/counters/"+sent+"/next", "1")
		if stored, shown := client.Get(t.Context(), key).Val(), api.ok("GET /v1/counters/"+sent).Value; stored != "1" || shown != "1" {
			t.Errorf("%.40s: the key %.40q is at %q, and is shown at %q", sent, key, stored, shown)
		}
	}
	keys := do(t, client, "DBSIZE")
	for _, path := range []string{
		"/v1/counters/a/b/next", "/v1/counters//next", "/v1/counters/k/next/", "/v1//counters/k/next", "/v1/counters/x/../k/next",
		"//v1/counters/a%2Fb/next", "/x/../v1/counters/k/next", "/v1/counters/", "/v1/", "/v1",
	} {
		api.fails("POST "+path, http.StatusNotFound, "unknown_route")
	}
	expect(t, client, "DBSIZE", keys)
}

func TestV1KeepsALedger(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client, api := node.Client(), newV1Client(t, node)
	configure(t, client, "SEQ.RULE SET * MODE gapless LEDGER yes FORMAT {key}-{n}", "SEQ.RULE SET invy FORMAT {yyyy}-{n}")
	const next, ledger, void = "/v1/counters/inv/next", "GET /v1/counters/inv/ledger", "POST /v1/counters/inv/void "
	api.with(`Idempotency-Key: "order \"1\""`).takes(next, "inv-1")
	api.with(`Idempotency-Key: order "1"`).takes(next, "inv-1")
	if id := client.Do(t.Context(), "SEQ.NEXT", "inv", "ONCE", `order "1"`).Val(); id != "inv-1" {
		t.Fatalf("ONCE gave %v", id)
	}
	api.with("Idempotency-Key: order-2").takes(next, "inv-2")
	expect(t, client, "SEQ.RAISE inv 9", "9")
	for _, changed := range []bool{true, false} {
		if got := api.ok(void + `{"id":"inv-2","reason":"<b>\"é\"\n"}`).Changed; got != changed {
			t.Fatalf("the void changed the entry: %t", got)
		}
	}
	first, second, third := `{inv-1 issued order "1"  }`, "{inv-2 void order-2  <b>\"é\"\n}", "{ skipped   raised}"
	for query, want := range map[string]string{
		"":                       "[" + first + " " + second + " " + third + "]",
		"?count=2":               "[" + first + " " + second + "]3",
		"?count=2&from=3":        "[" + third + "]",
		"?from=4":                "[]",
		"?id=inv-2":              "[" + second + "]",
		"?request=order+%221%22": "[" + first + "]",
		"?request=order-3":       "[]",
		"?id=inv-10":             "[]",
	} {
		if page := api.ok(ledger + query); fmt.Sprint(page.Entries)+page.Next != want {
			t.Errorf("%s: got %+v, want %s", query, page, want)
		}
	}
	mentions(t, api.with("Idempotency-Key: order-2").fails("POST "+next, http.StatusConflict, "void"), "inv-2")
	for range 2 {
		api.with("Idempotency-Key: batch").takes(next+"?count=2", "inv-10 inv-11")
	}
	api.with("Idempotency-Key: batch").fails("POST "+next+"?count=3", http.StatusUnprocessableEntity, "other_request")

	year := strings.TrimSuffix(api.takes("/v1/counters/invy/next", `\d{4}-1`)[0], "-1")
	api.takes("/v1/counters/invy/next?at="+year+"-01-01", year+"-2")
	api.fails("POST /v1/counters/invy/next?at=1999-12-31", http.StatusConflict, "period")
	mentions(t, api.call("GET /v1/counters/invy/ledger", http.StatusOK).body, `"period":"2`)

	// JSON cannot carry these IDs as they are.
	odd := counterPath("inv\xff")
	id := api.takes(odd+"/next", regexp.QuoteMeta(`"inv\xff-1"`))[0]
	api.ok("POST " + odd + `/void {"reason":"r","id":` + strconv.Quote(id) + "}")
	if got := api.ok("GET " + odd + "/ledger?id=" + url.QueryEscape(id)).Entries; len(got) != 1 || got[0].ID != id || got[0].State != "void" {
		t.Fatalf("got %+v", got)
	}
}

func TestV1RefusesBadRequestsAndSpendsNothing(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client, api := node.Client(), newV1Client(t, node)
	configure(t, client, "SEQ.RULE SET k MODE gapless LEDGER yes")
	expect(t, client, "SEQ.NEXT k", "1")
	const next, ledger, void, flakes = "POST /v1/counters/k/next", "GET /v1/counters/k/ledger", "POST /v1/counters/k/void ", "POST /v1/snowflakes/default/next"
	for _, line := range []string{
		next + "?cuont=2", next + "?token=t", next + "?a=%zz", next + ` {"count":"2"}`, next + " count=2", "GET /v1/counters/k?x", "GET /v1/openapi.json?x",
		flakes + "?count=0", flakes + "?count=100001", flakes + "?count=1.5", flakes + "?count=", flakes + "?count=1&count=1", flakes + "?count=1;x=2",
		"POST /v1/uuids?form=v1", "POST /v1/uuids?prefix=user", "POST /v1/uuids?form=typeid&prefix=User", "POST /v1/uuids?count=100001",
		next + "?count=0", next + "?count=100001", next + "?at=2026-02-30", next + "?at=today", ledger + "?id=1&request=a",
		ledger + "?from=0", ledger + "?count=1001", ledger + "?id=1&from=1", ledger + "?id=",
		void + "{", void + "[]", void + "null", void + `{"id":"1"}`, void + `{"id":1,"reason":"r"}`, void + `{"id":"1","reason":null}`,
		void + `{"id":"1","reason":"r"}{}`, void + `{"id":"2","id":"1","reason":"r"}`, void + `{"id":"1","reason":"r","by":"me"}`,
		void + `{"ID":"1","reason":"r"}`, void + "{\"id\":\"1\",\"reason\":\"\xff\"}", void + `{"id":"1","reason":{"a":"b"}}`,
		void + `{"id":"1","reason":"` + strings.Repeat("r", 1025) + `"}`, void + `{"id":"2","reason":"never issued"}`,
	} {
		api.fails(line, http.StatusBadRequest, "invalid")
	}
	for _, key := range []string{"", `""`, `"open`, `"a"b"`, `"\n"`, "a|Idempotency-Key: a"} {
		api.with(strings.Split("Idempotency-Key: "+key, "|")...).fails(next, http.StatusBadRequest, "invalid")
	}
	api.with("Idempotency-Key: a").fails(flakes, http.StatusBadRequest, "invalid")
	api.with("Idempotency-Key: a").fails("POST /v1/uuids", http.StatusBadRequest, "invalid")
	long := strings.Repeat("x", 2000)
	api.with("Idempotency-Key: "+long).fails(next, http.StatusUnprocessableEntity, "limit")
	api.fails("POST /v1/counters/"+long+"/next", http.StatusUnprocessableEntity, "limit")
	for _, line := range []string{ledger + "?id=" + long, ledger + "?request=" + long, void + `{"reason":"r","id":"` + long + `"}`} {
		api.fails(line, http.StatusUnprocessableEntity, "limit")
	}
	api.fails(void+strings.Repeat(long, 9), http.StatusRequestEntityTooLarge, "body_too_large")
	api.with("Content-Type: text/plain").fails(void+`{"id":"1","reason":"r"}`, http.StatusUnsupportedMediaType, "not_json")
	for line, allowed := range map[string]string{
		"GET /v1/counters/k/next": "POST", "HEAD /v1/counters/k/next": "POST", "OPTIONS /v1/counters/k/next": "POST", "PUT /v1/counters/k/void": "POST",
		"GET /v1/snowflakes/default/next": "POST", "DELETE /v1/counters/k": "GET, HEAD", "POST /v1/counters/k/ledger": "GET, HEAD",
	} {
		if got := api.call(line, http.StatusMethodNotAllowed).header.Get("Allow"); got != allowed {
			t.Errorf("%s allows %q", line, got)
		}
	}
	api.with("Content-Type: application/json; charset=utf-8").ok(next + " {}")
	if got := fmt.Sprint(api.ok(ledger).Entries); got != "[{1 issued   } {2 issued   }]" {
		t.Fatalf("the refused requests left %s", got)
	}
}

func TestV1GivesEachRefusalItsStatus(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--max-keys", "3"}})
	api := newV1Client(t, node)
	configure(t, node.Client(), "SEQ.RULE SET strict CREATE strict", "SET paused 1", "SEQ.RULE SET paused PAUSED yes", "SEQ.RULE SET short MAX 1",
		"SET short 1", "SET last 9223372036854775807")
	mentions(t, api.fails("POST /v1/counters/strict/next", http.StatusNotFound, "unknown_key"), "SEQ.RAISE strict")
	api.fails("GET /v1/counters/missing", http.StatusNotFound, "unknown_key")
	api.fails("POST /v1/snowflakes/missing/next", http.StatusNotFound, "unknown_key")
	api.fails("POST /v1/counters/paused/next", http.StatusConflict, "paused")
	api.fails("POST /v1/counters/short/next", http.StatusConflict, "exhausted")
	api.fails("POST /v1/counters/last/next", http.StatusConflict, "exhausted")
	api.fails("GET /v1/counters/short/ledger", http.StatusConflict, "wrong_command")
	api.fails(`POST /v1/counters/short/void {"id":"1","reason":"r"}`, http.StatusConflict, "wrong_command")
	api.fails("POST /v1/counters/fourth/next", http.StatusInsufficientStorage, "full")
	api.fails("POST /v1/counters/short/next?x=1", http.StatusBadRequest, "invalid")
	mentions(t, webBody(t, node, "GET /metrics", http.StatusOK), `incrd_refusals_total{kind="paused"} 1`+"\n", `incrd_refusals_total{kind="invalid"} 1`+"\n")
}

func TestV1HoldsATokenToItsRights(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "the-password"})
	client, api := node.Client(), newV1Client(t, node)
	configure(t, client, "SEQ.RULE SET inv:* MODE gapless LEDGER yes", "SEQ.TOKEN ADD shop-secret inv:* NAME shop MAXCOUNT 3 MAXKEYS 1",
		"SEQ.TOKEN ADD shop-secret default", "SEQ.TOKEN ADD audit-secret * NAME audit ACCESS read")
	admin, shop, audit := api.with(bearerHeader("the-password")), api.with(bearerHeader("shop-secret")), api.with(bearerHeader("audit-secret"))
	const next, void = "/v1/counters/inv:a/next", `POST /v1/counters/inv:a/void {"reason":"r","id":`
	writes := []string{"POST " + next, void + `"1"}`, "POST /v1/snowflakes/default/next", "POST /v1/uuids"}
	reads := []string{"GET /v1/counters/inv:a", "GET /v1/counters/inv:a/ledger"}
	for _, line := range slices.Concat(writes, reads) {
		for _, stranger := range []v1Client{api, api.with(bearerHeader("wrong")), api.with(bearerHeader(""))} {
			stranger.fails(line, http.StatusUnauthorized, "unauthorized")
		}
	}
	shop.takes(next, "1")
	admin.takes(next, "2")
	shop.takes("/v1/uuids?count=2", `\S+ \S+`)
	shop.takes("/v1/snowflakes/default/next?count=3", `\d+ \d+ \d+`)
	mentions(t, shop.fails("POST /v1/snowflakes/default/next?count=4", http.StatusUnprocessableEntity, "limit"), "MAXCOUNT")
	mentions(t, shop.fails("POST "+next+"?count=4", http.StatusUnprocessableEntity, "limit"), "MAXCOUNT")
	mentions(t, shop.fails("POST /v1/counters/inv:b/next", http.StatusUnprocessableEntity, "limit"), "MAXKEYS")
	for _, line := range []string{"POST /v1/counters/other/next", "GET /v1/counters/other", "POST /v1/snowflakes/js53/next", void + `"2"}`} {
		shop.fails(line, http.StatusForbidden, "denied")
	}
	for _, line := range writes {
		audit.fails(line, http.StatusForbidden, "denied")
	}
	shop.ok(void + `"1"}`)
	audit.ok(reads[0])
	mentions(t, audit.call(reads[1], http.StatusOK).body, `"by":"shop"`, `"voided_by":"shop"`, `"by":null`)
	mentions(t, webBody(t, node, "GET /metrics", http.StatusOK, bearerHeader("audit-secret")),
		`incrd_token_ids_issued_total{token="shop"} 6`+"\n", `{error="noperm",token="audit"} 4`+"\n",
		`{error="refused",token="shop"} 3`+"\n", `{error="noperm",token="shop"} 4`+"\n")
	expect(t, client, "SEQ.TOKEN REVOKE shop", "1")
	shop.fails("POST "+next, http.StatusUnauthorized, "unauthorized")
}

func TestV1ServesNoPageOfAnotherOrigin(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client, api := node.Client(), newV1Client(t, node)
	configure(t, client, "SEQ.RULE SET k MODE gapless LEDGER yes", "SEQ.TOKEN ADD narrow other")
	expect(t, client, "SEQ.NEXT k", "1")
	for headers, code := range map[string]string{
		"Sec-Fetch-Site: cross-site": "cross_origin", "Sec-Fetch-Site: same-site|Sec-Fetch-Mode: navigate": "cross_origin",
		"Origin: http://wiki.example.com": "cross_origin", "Origin: null": "cross_origin", "Origin: http://127.0.0.1:1": "cross_origin",
		"Host: rebound.example.com|Origin: http://rebound.example.com|Sec-Fetch-Site: same-origin": "unknown_host",
		bearerHeader("narrow"): "denied",
	} {
		const next = "POST /v1/counters/k/next"
		_, err := webRequest(node, next, strings.Split(headers, "|")...)
		if value := do(t, client, "GET k"); err != nil || value != "1" {
			t.Fatalf("AN ID WAS SPENT UNSEEN with %s: the key is at %s, %v", headers, value, err)
		}
		for _, line := range []string{next, `POST /v1/counters/k/void {"id":"1","reason":"r"}`, "POST /v1/snowflakes/default/next"} {
			api.with(strings.Split(headers, "|")...).fails(line, http.StatusForbidden, code)
		}
	}
	mentions(t, do(t, client, "SEQ.LOOKUP k 1"), "state:issued")
	api.with("Host: rebound.example.com").fails("GET /v1/counters/k/ledger", http.StatusForbidden, "unknown_host")
	api.with(bearerHeader("wrong")).fails("POST /v1/counters/k/next", http.StatusUnauthorized, "unauthorized")
	api.with("Origin: http://"+node.HTTPAddr).takes("/v1/counters/k/next", "2")
	api.with("Host: ids.example.com", bearerHeader("narrow")).takes("/v1/counters/other/next", "1")
}

func TestV1TellsALostWriteFromOneThatIsSafeToRetry(t *testing.T) {
	t.Parallel()
	testcluster.FullOnly(t, "waits twice for a leader that does not come")
	cluster := testcluster.Start(t, 3, testcluster.Options{Flags: calmElections})
	configure(t, cluster.Leader().Client(), "SEQ.RULE SET k MODE gapless")
	const path, next = "/v1/counters/k/next", "POST /v1/counters/k/next"
	var api v1Client
	// The follower's link to a stopped leader stays open, so a write is sent and never answered. On a slow machine the
	// follower may miss the leader first.
	testcluster.Eventually(t, "a write that is lost", func() error {
		api = newV1Client(t, cluster.Follower())
		awaitWeb(t, api.node, next, http.StatusOK)
		for _, node := range cluster.Others(api.node) {
			node.Signal(syscall.SIGSTOP)
		}
		reply, err := webRequest(api.node, next)
		if err == nil && reply.status == http.StatusGatewayTimeout {
			api.validate(next, path, reply)
			mentions(t, reply.body, `"code":"outcome_unknown"`)
			return nil
		}
		for _, node := range cluster.Others(api.node) {
			node.Signal(syscall.SIGCONT)
		}
		return fmt.Errorf("got %+v and the error %w", reply, err)
	})
	api.with("Idempotency-Key: a").fails(next, http.StatusServiceUnavailable, "loading")
	api.takes("/v1/uuids", `\S+`)
	api.with(bearerHeader("perhaps-new")).fails("GET /v1/counters/k", http.StatusServiceUnavailable, "loading")
}

func TestV1NamesTheMembersToUpgrade(t *testing.T) {
	t.Parallel()
	api := newV1Client(t, testcluster.Alone(t, testcluster.Options{Flags: []string{"--max-format", "2"}}))
	api.takes("/v1/counters/k/next?count=1", "1")
	mentions(t, api.fails("POST /v1/counters/k/next?count=2", http.StatusNotImplemented, "upgrade"), "data format 3")
}
