//go:build clients

package clients

import (
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// phpredis returns false for an ERR, and PHP takes that for 0.
func TestPHPThrowsOnARefusal(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	admin := resptest.Dial(t, node.Addr)
	admin.Expect("SEQ.RULE SET app:1:id MAX 2", "+OK")
	admin.Expect("MSET app:1:stock 5 app:1:id 2", "+OK")
	const rewind, pastMax = "refusing to rewind app:1:stock from 5", "app:1:id would pass its MAX of 2"
	for call, reason := range map[string]string{
		`$client->decr("app:1:stock")`:                                            rewind,
		`$client->multi()->decr("app:1:stock")->exec()`:                           rewind,
		`$client->pipeline()->decr("app:1:stock")->exec()`:                        rewind,
		`$client->eval("return redis.call('DECR', KEYS[1])", ["app:1:stock"], 1)`: rewind,
		`$client->incr("app:1:id")`:                                               pastMax,
		`$client->hIncrBy("app:1:ids", "order", 1)`:                               "unknown command 'HINCRBY'",
		`$cache->decrement("stock")`:                                              rewind,
		`$cache->increment("id")`:                                                 pastMax,
		`$cache->forget("id")`:                                                    "refusing to delete app:1:id",
		`$cache->put("name", "text", 600)`:                                        "value is not an integer",
	} {
		t.Run(call, func(t *testing.T) {
			laravel.expect(t, node.Addr, "", `$client = $redis->connection("cache")->client();
try { show(`+call+`); } catch (RedisException $error) { echo "threw ", $error->getMessage(); }`, "threw REFUSED "+reason+"…")
		})
	}
	admin.Expect("MGET app:1:stock app:1:id", `*["5" "2"]`)
}

var advisedRule = regexp.MustCompile(`REFUSED .*: (SEQ\.RULE SET \S+ TALLY yes)`)

// Each program starts with no rule, and gets only those that its errors name.
func TestTheAdvisedRuleMakesAFrameworkWork(t *testing.T) {
	t.Parallel()
	for _, f := range frameworks {
		t.Run(f.name, func(t *testing.T) {
			node := testcluster.Alone(t, testcluster.Options{})
			admin, followed := resptest.Dial(t, node.Addr), map[string]bool{}
			for {
				process, log := start(t, f.program(t, node.Addr, f.usage+f.rewinds+f.end), "")
				if process.Wait() == 0 {
					expectWords(t, log.String(), f.want+" "+f.wantRewinds)
					break
				}
				advice := advisedRule.FindStringSubmatch(log.String())
				if advice == nil || followed[advice[1]] {
					t.Fatalf("after %v it failed with no new advice:\n%s", followed, log)
				}
				followed[advice[1]] = true
				admin.Expect(advice[1], "+OK")
				dropKeys(admin)
			}
			if len(followed) == 0 {
				t.Error("nothing was refused")
			}
		})
	}
}

// Laravel has database 1, Django has database 2, and both have the same prefix.
func TestTwoApplicationsCannotTouchEachOthersKeys(t *testing.T) {
	t.Parallel()
	addr := stableCluster(t, "").Follower().Addr
	admin := resptest.Dial(t, addr)
	admin.Expect("SEQ.RULE SET app:* TALLY yes", "+OK") // so only its database protects a key
	laravel.expect(t, addr, "", `show($cache->increment("orders", 41));`, "41")

	second := django
	second.setup = strings.Replace(django.setup, "6379/1", "6379/2", 1)
	calls := []string{
		`cache.incr("orders")`, `cache.incr("orders", ignore_key_check=True)`, `cache.get("orders")`, `cache.add("orders", 0)`,
		`cache.set("orders", 0)`, `cache.touch("orders", 1)`, `cache.delete("orders")`, `cache.delete_many(["own", "orders"])`,
		`client.eval("return redis.call('DEL', KEYS[1])", 1, "app:1:orders")`,
	}
	second.expect(t, addr, "", `from django_redis import get_redis_connection
from redis import ResponseError
client = get_redis_connection()
cache.set("own", 1)
for call in [lambda: `+strings.Join(calls, ", lambda: ")+`, cache.clear]:
    try:
        print("returned", call())
    except ResponseError as error:
        print(str(error).split(",")[0])
print(cache.keys("*"), list(cache.iter_keys("*")), cache.delete_pattern("*"))
print(client.eval("return redis.pcall('KEYS', '*').err", 0).split()[0].decode(), cache.set("later", 1))
`, strings.Repeat("REFUSED app:1:orders belongs to database 1 ", len(calls))+
		"REFUSED every database names the same counters ['own'] ['own'] 1 REFUSED True")

	laravel.expect(t, addr, "", `show($cache->increment("orders"), $redis->connection("cache")->keys("*"));
try { $cache->forget("later"); } catch (RedisException $error) { echo $error->getMessage(); }`,
		`42 ["app:1:orders"] REFUSED app:1:later belongs to database 2…`)
	admin.Expect("MGET app:1:orders app:1:later", `*["42" "1"]`)
}
