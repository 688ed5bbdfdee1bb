package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestLeafRoutes(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Env: []string{"TZ=Asia/Shanghai"}})
	client := node.Client()
	mentions(t, webBody(t, node, "GET /api/segment/get/orders", http.StatusInternalServerError), "SEQ.RAISE orders")
	expect(t, client, "EXISTS orders", "0")
	expect(t, client, "SEQ.RAISE orders 9007199254740992", "9007199254740992")
	expectWeb(t, node, "GET /api/segment/get/orders", "9007199254740993")
	webBody(t, node, "HEAD /api/segment/get/orders", http.StatusMethodNotAllowed)
	webBody(t, node, "GET /api/segment/get/orders", http.StatusForbidden, "Sec-Fetch-Site: cross-site")
	expectWeb(t, node, "POST /api/segment/get/orders", "9007199254740994")
	expect(t, client, "INCR orders", "9007199254740995")
	expect(t, client, "SET shop.orders 1", "OK")
	expectWeb(t, node, "GET /api/segment/get/shop.orders/", "2")
	expectWeb(t, node, "GET /api/segment/get/shop.orders", "3")
	webBody(t, node, "GET /api/segment/get/shop.orders/more", http.StatusNotFound)
	webBody(t, node, "GET /api/segment/get/shop.orders/", http.StatusForbidden, "Sec-Fetch-Site: cross-site")
	webBody(t, node, "GET /api/snowflake/get/shop.orders/", http.StatusOK)
	expect(t, client, "SET a/订单 1", "OK")
	expectWeb(t, node, "GET /api/segment/get/a%2F%E8%AE%A2%E5%8D%95", "2")
	mentions(t, webBody(t, node, "GET /api/segment/get/"+strings.Repeat("k", 1025), http.StatusInternalServerError), "1024 bytes")

	before := number(t, client, "SNOWFLAKE")
	id, err := strconv.ParseInt(webBody(t, node, "GET /api/snowflake/get/anything", http.StatusOK), 10, 64)
	if after := number(t, client, "SNOWFLAKE"); err != nil || id <= before || id >= after {
		t.Fatalf("%d is not between %d and %d: %v", id, before, after, err)
	}

	sample := strconv.FormatInt((1567733700834-1288834974657)<<22|39<<12|3448, 10)
	const decoded = `{"timestamp":"1567733700834(2019-09-06 09:35:00.834)","sequenceId":"3448","workerId":"39"}`
	expectWeb(t, node, "GET /decodeSnowflakeId?snowflakeId="+sample, decoded)
	expectWeb(t, node, "GET /decodeSnowflakeId/?snowflakeId="+sample, decoded)
	expectWeb(t, node, "POST /decodeSnowflakeId snowflakeId="+sample, decoded)
	for _, bad := range []string{"", "x", "-1", "9223372036854775808"} {
		mentions(t, webBody(t, node, "GET /decodeSnowflakeId?snowflakeId="+bad, http.StatusOK), `{"errorMsg":"`)
	}
}

func TestLeafRoutesNeedThePasswordOrAToken(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "secret"})
	client := node.Client()
	expect(t, client, "SEQ.TOKEN ADD shop shop:*", "OK")
	expect(t, client, "SET shop:a 0", "OK")
	expect(t, client, "SET bank 0", "OK")
	for _, route := range []string{"GET /api/segment/get/", "GET /api/snowflake/get/", "GET /decodeSnowflakeId?snowflakeId=1&x="} {
		webBody(t, node, route+"shop:a", http.StatusUnauthorized)
		webBody(t, node, route+"shop:a", http.StatusUnauthorized, bearerHeader("wrong"))
		webBody(t, node, route+"shop:a", http.StatusOK, bearerHeader("shop"))
		webBody(t, node, route+"shop:a", http.StatusOK, basicHeader("", "shop"))
		webBody(t, node, route+"bank", http.StatusOK, basicHeader("app", "secret"))
	}
	for _, route := range []string{"GET /api/segment/get/", "GET /api/snowflake/get/"} {
		webBody(t, node, route+"shop:a?token=shop", http.StatusOK)
		mentions(t, webBody(t, node, route+"bank?token=shop", http.StatusForbidden), "NOPERM")
	}
	expect(t, client, "MGET shop:a bank", "[3 1]")
	expect(t, client, "SEQ.TOKEN DEL shop", "1")
	webBody(t, node, "GET /api/segment/get/shop:a?token=shop", http.StatusUnauthorized)
	webBody(t, node, "GET /api/snowflake/get/shop:a?token=shop", http.StatusUnauthorized)

	node.Stop()
	node.Flags = []string{"--open-leaf"}
	expectWeb(t, node.Start(), "GET /api/segment/get/bank", "2")
	webBody(t, node, "GET /metrics", http.StatusUnauthorized)
	expectWeb(t, node, "GET /tinyid/id/nextIdSimple?bizType=bank&token=secret", "")
}

func TestLeafCallersLoseNoNumberToAStop(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--election-timeout", "1s"}})
	expect(t, node.Client(), "SET orders 0", "OK")
	var callers sync.WaitGroup
	received := make([]int64, 4)
	for i := range received {
		callers.Go(func() {
			for {
				reply, err := webRequest(node, "GET /api/segment/get/orders")
				if err != nil {
					return
				} else if reply.status != http.StatusOK {
					t.Errorf("during a stop: %+v", reply)
					return
				}
				received[i]++
			}
		})
	}
	client := node.Client()
	testcluster.Eventually(t, "traffic", func() error {
		if issued := number(t, client, "GET orders"); issued < 100 {
			return fmt.Errorf("only %d IDs", issued)
		}
		return nil
	})
	node.Stop()
	callers.Wait()
	if issued := number(t, node.Start().Client(), "GET orders"); issued != received[0]+received[1]+received[2]+received[3] {
		t.Fatalf("%d IDs were issued, and the callers got %v", issued, received)
	}
}
