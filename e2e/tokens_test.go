package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func tokenID(secret string) string { return op.HashToken([]byte(secret)).ID() }

// A tokenLoad has clients that keep taking IDs as the token shop. Each reconnects when the secret changes.
type tokenLoad struct {
	secret atomic.Pointer[string]
	// rounds counts each client's rounds of commands.
	rounds []atomic.Int64
	ids    atomic.Int64
}

func (l *tokenLoad) run(ctx context.Context, addr string, rounds *atomic.Int64) error {
	for ctx.Err() == nil {
		secret := l.secret.Load()
		client := redis.NewClient(&redis.Options{Addr: addr, Username: "shop", Password: *secret, MaxRetries: -1})
		var err error
		for ; err == nil && ctx.Err() == nil && l.secret.Load() == secret; rounds.Add(1) {
			for _, command := range []string{"INCR shop:ordered", "INCR shop:local", "SEQ.NEXT shop:invoice"} {
				err = errors.Join(err, client.Do(context.WithoutCancel(ctx), words(command)...).Err())
				l.ids.Add(1)
			}
		}
		if err := errors.Join(err, client.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (l *tokenLoad) awaitRounds(t *testing.T) {
	t.Helper()
	for i := range l.rounds {
		want := l.rounds[i].Load() + 5
		testcluster.Eventually(t, "more load", func() error {
			if got := l.rounds[i].Load(); got < want && !t.Failed() {
				return fmt.Errorf("client %d has done %d rounds of %d", i, got, want)
			}
			return nil
		})
	}
}

// awaitSecret waits until a node's clients use one secret and not the other, as CLIENT LIST shows.
func awaitSecret(t *testing.T, node *testcluster.Node, used, unused string) {
	t.Helper()
	admin := node.Client()
	testcluster.Eventually(t, "the clients to move", func() error {
		if list := do(t, admin, "CLIENT LIST"); strings.Contains(list, tokenID(unused)) || !strings.Contains(list, tokenID(used)) {
			return errors.New(list)
		}
		return nil
	})
}

func TestATokenIsRotatedUnderLoadWithNoError(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "admin", Flags: unhurried.Flags})
	admin, secrets := cluster.Follower().Client(), []string{"first-secret", "second-secret", "third-secret"}
	configure(t, admin, "SEQ.RULE SET shop:local MODE local", "SEQ.RULE SET shop:invoice MODE gapless LEDGER yes",
		"SEQ.TOKEN ADD "+secrets[0]+" shop:* NAME shop MAXKEYS 3", "SEQ.TOKEN ADD watcher * ACCESS read")

	load := tokenLoad{rounds: make([]atomic.Int64, len(cluster.Nodes))}
	load.secret.Store(&secrets[0])
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i, node := range cluster.Nodes {
		clients.Go(func() {
			if err := load.run(ctx, node.Addr, &load.rounds[i]); err != nil {
				t.Errorf("a client of %s got: %v", node.Name, err)
			}
		})
	}
	load.awaitRounds(t)
	for i := 1; i < len(secrets); i++ {
		configure(t, admin, "SEQ.TOKEN ROTATE shop "+secrets[i])
		load.awaitRounds(t)
		load.secret.Store(&secrets[i])
		for _, node := range cluster.Nodes {
			awaitSecret(t, node, secrets[i], secrets[i-1])
		}
		expect(t, admin, "SEQ.TOKEN REVOKE "+tokenID(secrets[i-1]), "1")
		load.awaitRounds(t)
	}
	stop()
	clients.Wait()

	mentions(t, do(t, clientWith(t, cluster.Leader().Addr, secrets[1], nil), "PING"), "WRONGPASS")
	latest := clientWith(t, cluster.Follower().Addr, secrets[2], nil)
	expect(t, latest, "SEQ.VOID shop:invoice 1 typo", "1")
	mentions(t, do(t, latest, "SEQ.LOOKUP shop:invoice 1"), "map[by:shop ")
	var counted float64
	for _, node := range cluster.Nodes {
		counted += scrapeSeries(t, node, bearerHeader("watcher"))[`token_ids_issued_total{token="shop"}`]
	}
	if taken := load.ids.Load(); counted != float64(taken) {
		t.Errorf("the clients have taken %d IDs, and the metrics count %v", taken, counted)
	}
}

func TestATokensUseIsCountedOnEveryPath(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "admin"})
	configure(t, node.Client(), "SEQ.TOKEN ADD old-secret shop:* NAME shop ACCESS write", "SEQ.TOKEN ROTATE shop new-secret", "SEQ.TOKEN ADD nameless shop:*")
	play(t, clientWith(t, node.Addr, "nameless", nil), "INCR shop:a => 1")
	shop := clientWith(t, node.Addr, "old-secret", nil)
	play(t, shop, `
		INCRBY shop:a 10 => 11
		EVAL return(redis.call('INCRBY',KEYS[1],100)) 1 shop:a => 111
		DECR shop:a => REFUSED*
		EVAL return(redis.call('DECR',KEYS[1])) 1 shop:a => REFUSED*
		INCR bank => NOPERM*
		FLUSHALL => NOPERM*
		EVAL return(redis.call('SEQ.DROP',KEYS[1])) 1 shop:a => NOPERM*
		INCRBY shop:a many => ERR*`)
	for path, status := range map[string]int{
		"/api/segment/get/shop:a?": http.StatusOK, "/api/snowflake/get/shop:a?": http.StatusOK, "/tinyid/id/nextId?bizType=shop:a&batchSize=1000&": http.StatusOK,
		"/api/segment/get/shop:missing?": http.StatusInternalServerError, "/api/segment/get/bank?": http.StatusForbidden,
		"/api/snowflake/get/bank?": http.StatusForbidden, "/tinyid/id/nextSegmentId?bizType=bank&": http.StatusOK,
	} {
		webBody(t, node, "GET "+path+"token=old-secret", status)
	}
	series := scrapeSeries(t, node, bearerHeader("admin"))
	lastUse := func(secret string) string {
		return `token_last_used_timestamp_seconds{id="` + tokenID(secret) + `",token="shop"}`
	}
	want := map[string]float64{
		`token_ids_issued_total{token="shop"}`: 1112, lastUse("new-secret"): 0, lastUse("old-secret"): max(series[lastUse("old-secret")], 1),
		`token_refusals_total{error="refused",token="shop"}`: 3, `token_refusals_total{error="noperm",token="shop"}`: 6,
	}
	for name, got := range series {
		if value, known := want[name]; strings.HasPrefix(name, "token_") && (!known || got != value) {
			t.Errorf("%s is %v, want %v", name, got, value)
		}
		delete(want, name)
	}
	if len(want) > 0 || series[`request_seconds_count{protocol="http"}`] != 6 || series[`request_seconds_count{protocol="resp"}`] < 9 {
		t.Errorf("%v are missing, or the requests are miscounted, in %v", want, series)
	}

	// A million steps of Lua take longer than SLOWLOG's 10 ms.
	admin := node.Client()
	testcluster.Eventually(t, "a slow request", func() error {
		_, err := shop.Pipelined(t.Context(), func(p redis.Pipeliner) error {
			for range 100 {
				p.Eval(t.Context(), "for i = 1, 10000 do end return 1", nil)
			}
			return nil
		})
		entries, _ := admin.SlowLogGet(t.Context(), 1).Result()
		if text := fmt.Sprint(entries); err == nil && !strings.Contains(text, "(token shop)]") {
			return errors.New(text)
		}
		return err
	})
}
