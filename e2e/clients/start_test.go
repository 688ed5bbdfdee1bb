//go:build clients

package clients

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// An idiom tries once to take an ID of app:id, which it takes for 0 if it is missing. It returns
// the ID that its program would use, or else the reply that has stopped it.
type idiom func(c *resptest.Conn) (id int64, failure resptest.Reply)

func integerIn(r resptest.Reply) int64 {
	n, _ := strconv.ParseInt(r.Text, 10, 64) // anything else is 0, which no test accepts
	return n
}

func readCounter(c *resptest.Conn) int64 {
	if r := c.Do("GET", "app:id"); r.String() != "$-1" {
		return integerIn(r)
	}
	return 0
}

func idIf(reply resptest.Reply, success string, id int64) (int64, resptest.Reply) {
	if reply.String() != success {
		return 0, reply
	}
	return id, resptest.Reply{}
}

func takeRedissonBlock(c *resptest.Conn) (int64, resptest.Reply) {
	reply := c.Do("EVAL", takeBlock, "2", "app:id", "{app:id}:allocation")
	if len(reply.Items) != 2 {
		return 0, reply
	}
	return integerIn(reply.Items[0]), resptest.Reply{}
}

var idioms = map[string]idiom{
	"RIdGenerator": takeRedissonBlock,
	"RIdGenerator with tryInit": func(c *resptest.Conn) (int64, resptest.Reply) {
		if reply := c.Do("EVAL", seedGenerator, "2", "app:id", "{app:id}:allocation", "1", "100"); reply.Type == '-' {
			return 0, reply
		}
		return takeRedissonBlock(c)
	},
	"compare-and-set in a script": func(c *resptest.Conn) (int64, resptest.Reply) {
		held := readCounter(c)
		return idIf(c.Do("EVAL", compareAndSet, "1", "app:id", fmt.Sprint(held), fmt.Sprint(held+1)), ":1", held+1)
	},
	"compare-and-set with WATCH": func(c *resptest.Conn) (int64, resptest.Reply) {
		c.Expect("WATCH app:id", "+OK")
		held := readCounter(c)
		c.Expect("MULTI", "+OK")
		c.Expect(fmt.Sprint("SET app:id ", held+1), "+QUEUED")
		return idIf(c.Do("EXEC"), "*[+OK]", held+1)
	},
	"INCR with WATCH": func(c *resptest.Conn) (int64, resptest.Reply) {
		c.Expect("WATCH app:id", "+OK")
		held := readCounter(c)
		c.Expect("MULTI", "+OK")
		c.Expect("INCR app:id", "+QUEUED")
		if reply := c.Do("EXEC"); len(reply.Items) != 1 || reply.Items[0].Type != ':' {
			return 0, reply
		}
		return held + 1, resptest.Reply{}
	},
}

var advisedRaise = regexp.MustCompile(`-REFUSED .*create it first: (SEQ\.RAISE \S+ \d+);`)

func TestAProgramThatCountsFromZeroGetsNoIDBelowTheStart(t *testing.T) {
	t.Parallel()
	const first = 1_000_000
	redis, _ := testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"))
	follower := stableCluster(t, "").Follower().Addr
	for name, take := range idioms {
		t.Run(name+"/Redis", func(t *testing.T) {
			c := resptest.Dial(t, redis)
			c.Expect("FLUSHALL", "+OK")
			if id, failure := take(c); id != 1 {
				t.Fatalf("got %d, %s", id, failure)
			}
		})
		for setting, undo := range map[string]string{"SEQ.RULE SET app:id START 1000000": "SEQ.RULE DEL app:id", "SEQ.FLOOR 999999": "SEQ.FLOOR 0"} {
			t.Run(name+"/"+setting, func(t *testing.T) {
				c := resptest.Dial(t, follower)
				dropKeys(c)
				c.Expect(setting, "+OK")
				defer c.Do(resptest.Words(undo)...)
				followed := map[string]bool{}
				for last, taken := int64(first-1), 0; taken < 3; {
					id, failure := take(c)
					if failure.Type == 0 && id <= last {
						t.Fatalf("got %d, but the IDs up to %d are taken", id, last)
					} else if failure.Type == 0 {
						last, taken = id, taken+1
						continue
					}
					advice := advisedRaise.FindStringSubmatch(failure.String())
					if advice == nil || followed[advice[1]] {
						t.Fatalf("after %v it failed with no new advice: %s", followed, failure)
					}
					followed[advice[1]] = true
					c.Expect(advice[1], ":1000000")
				}
			})
		}
	}
}

func TestASeedOfZeroGivesTheStart(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	resptest.Dial(t, node.Addr).Expect("SEQ.RULE SET app:* START 1000000", "+OK")
	t.Run(laravel.name, func(t *testing.T) {
		laravel.expect(t, node.Addr, "", `$client = $redis->connection("cache")->client();
show($client->setNx("app:php", 0), $client->incr("app:php"));`, "true 1000000")
	})
	t.Run(django.name, func(t *testing.T) {
		django.expect(t, node.Addr, "", `print(cache.add("python", 0, None), cache.incr("python"))`, "True 1000000")
	})
}
