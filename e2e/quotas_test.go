package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestMAXCOUNTHoldsOnEveryPath(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, testcluster.Options{Password: "the-password", Flags: unhurried.Flags})
	admin := c.Leader().Client()
	configure(t, admin, "SEQ.RULE SET local MODE local", "SEQ.RULE SET cached STEP 100000", "SEQ.RULE SET gapless MODE gapless",
		"SEQ.TOKEN ADD plain *", "SEQ.TOKEN ADD few * MAXCOUNT 10", "SEQ.TOKEN ADD few * ACCESS write")
	const refused = "REFUSED this token's MAXCOUNT is 10 IDs"
	for _, node := range c.Nodes {
		plain, few := clientWith(t, node.Addr, "plain", nil), clientWith(t, node.Addr, "few", nil)
		for _, command := range []string{"INCRBY new 9223372036854775807", "SEQ.RANGE new 9223372036854775807", "INCRBY new 1073741825"} {
			mentions(t, do(t, plain, command), "MAXCOUNT is 1073741824")
		}
		number(t, plain, "INCRBY large 1073741824")
		for _, key := range []string{"local", "cached", "gapless"} {
			for range 3 {
				number(t, few, "INCRBY "+key+" 10")
			}
			for _, command := range []string{"INCRBY %s 11", "DECRBY %s -11", "SEQ.RANGE %s 11", "INCREX %s BYINT 11", "INCREX %s LBOUND 1000000000 SATURATE"} {
				mentions(t, do(t, few, fmt.Sprintf(command, key)), refused)
			}
			mentions(t, fmt.Sprint(few.Eval(t.Context(), "return redis.call('INCRBY', KEYS[1], 11)", []string{key}).Err()), refused)
			_, err := few.TxPipelined(t.Context(), func(tx redis.Pipeliner) error {
				tx.Incr(t.Context(), "new")
				return tx.IncrBy(t.Context(), key, 11).Err()
			})
			mentions(t, fmt.Sprint(err), refused)
		}
		mentions(t, do(t, few, "SNOWFLAKE COUNT 11"), refused)
		mentions(t, webBody(t, node, "GET /tinyid/id/nextId?bizType=cached&token=few&batchSize=11", http.StatusOK), refused)
	}
	expect(t, admin, "MGET new cached gapless", "[<nil> 90 90]")
	// The caller leaves a segment's size to the rule, and gets what the token may take.
	expectWeb(t, c.Follower(), "GET /tinyid/id/nextSegmentIdSimple?bizType=cached&token=few", "90,92,100,1,0")
	number(t, admin, "INCRBY cached 4000000000000")
}

func TestMAXKEYSHoldsOnEveryPathAndThroughAFailover(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, testcluster.Options{Password: "the-password", Flags: calmElections})
	leader, follower := c.Leader(), c.Follower()
	admin := follower.Client()
	configure(t, admin, "SEQ.TOKEN ADD tok * MAXKEYS 3 ACCESS write", "SEQ.RULE SET * TALLY yes")
	app := clientWith(t, follower.Addr, "tok", nil)
	const refused = "REFUSED this token has created as many live keys as its MAXKEYS of 3"
	expect(t, admin, "INCR theirs", "1")
	expect(t, app, "INCR theirs", "2")
	expect(t, app, "INCR a", "1")
	mentions(t, do(t, app, "MSET b 1 c 1 d 1"), refused)
	replies, err := app.Eval(t.Context(), "local r = {} for i, k in ipairs(KEYS) do r[i] = redis.pcall('INCR', k) end return r", []string{"b", "c", "d"}).Slice()
	if succeeds(t, err); !strings.HasPrefix(fmt.Sprint(replies), "[1 1 "+refused) {
		t.Fatalf("a script got %v", replies)
	}

	leader.Kill()
	c.Leader()
	for _, command := range []string{"INCR d", "SEQ.NEXT d", "SET d 1", "SEQ.RAISE d 1"} {
		mentions(t, do(t, app, command), refused)
	}
	mentions(t, do(t, admin, "SEQ.TOKEN LIST"), "keys:3", "maxkeys:3")
	expect(t, app, "PEXPIRE a 1", "1")
	testcluster.Eventually(t, "the place of an expired key", func() error { return app.Incr(t.Context(), "d").Err() })
	expect(t, admin, "FLUSHALL", "OK")
	expect(t, app, "MSET e 1 f 1 g 1", "OK")
	configure(t, admin, "SEQ.TOKEN ADD tok * MAXCOUNT 5")
	mentions(t, do(t, app, "INCR h"), refused)
	configure(t, admin, "SEQ.TOKEN ADD tok * MAXKEYS none")
	expect(t, app, "INCR h", "1")
	mentions(t, do(t, admin, "SEQ.TOKEN LIST"), "keys:4", "maxkeys:<nil>", "maxcount:5")
	for _, option := range []string{"MAXCOUNT 0", "MAXCOUNT none", "MAXKEYS -1", "MAXKEYS many"} {
		mentions(t, do(t, admin, "SEQ.TOKEN ADD tok * "+option), "REFUSED MAX", "must be an integer")
	}
}

func TestMaxKeysRefusesNewKeysUntilSomeAreDropped(t *testing.T) {
	t.Parallel()
	const limit = 6000 // more than one entry drops
	c := testcluster.Start(t, 3, testcluster.Options{Flags: append([]string{"--max-keys", fmt.Sprint(limit)}, unhurried.Flags...)})
	follower := c.Follower()
	client := follower.Client()
	configure(t, client, "SEQ.RULE SET junk:local MODE local")
	expect(t, client, "INCR orders", "1")
	for _, node := range c.Nodes {
		number(t, node.Client(), "INCR junk:local")
	}
	pipe := client.Pipeline()
	for i := range 2 * (limit + 100) {
		pipe.Incr(t.Context(), fmt.Sprint("junk:", i/2)) // the second use gets a range lease
	}
	_, err := pipe.Exec(t.Context())
	mentions(t, fmt.Sprint(err), "REFUSED the limit of 6000 keys is reached; raise --max-keys")
	expect(t, client, "DBSIZE", fmt.Sprint(limit))
	expect(t, client, "INCR orders", "2")
	awaitSeries(t, follower, map[string]float64{"keys_limit": limit, `store_full{cause="keys"}`: 1, `refusals_total{kind="full"}`: 204})
	follower.AwaitLog("refusing new keys")

	mentions(t, do(t, client, "SEQ.DROPALL junk:*"), "REFUSED refusing to delete junk:")
	mentions(t, do(t, client, "SEQ.DROPALL junk:* NOW"), "ERR syntax error")
	expect(t, client, "SEQ.DROPALL junk:* FORCE", "OK")
	expect(t, client, "MGET junk:0 junk:5000 orders", "[<nil> <nil> 2]")
	follower.AwaitLog("there is room for new keys again")
	follower.AwaitLog(`command="SEQ.DROPALL junk:* FORCE" outcome=done`)
	expect(t, client, "INCR junk:999", "1")
	// No node serves from the ranges of the key that was dropped.
	expect(t, client, "SET junk:local 1000000000", "OK")
	for _, node := range c.Nodes {
		if id := number(t, node.Client(), "INCR junk:local"); id <= 1000000000 {
			t.Errorf("%s issued %d", node.Name, id)
		}
	}
	failsInOneLine(t, []string{"serve", "--max-keys", "0"}, "--max-keys must be 1 or more")
}
