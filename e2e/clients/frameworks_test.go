//go:build clients

package clients

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A framework counts through a client, with scripts of its own. All its keys start with "app:".
type framework struct {
	name    string
	runtime runtime
	// setup connects to port 6379. Either usage or loop follows it.
	setup string
	// usage prints want, on Redis too. It needs no rule.
	usage, want string
	// rewinds follows usage, and prints wantRewinds. It lowers counters, or deletes those that have no deadline.
	rewinds, wantRewinds string
	// end follows them, where a connection would keep the program running.
	end string
	// loop is like a library's, and counts on sharedKey.
	loop string
}

const sharedKey = "app:1:shared"

const ioredisSetup = `import Redis from "ioredis";
const client = new Redis({host: "127.0.0.1", port: 6379, password: process.env.INCRD_PASSWORD});
const show = (...values) => console.log(values.join(" "));
`

func limiterLoop(hit string) string {
	return strings.Replace(jsLoop, `client.incr("order:id")`, hit, 1)
}

var frameworks = []framework{laravel, django, rateLimitRedis, rateLimiterFlexible, fastifyRateLimit}

var laravel = framework{
	name:    "Laravel",
	runtime: interpreter("php", "-r", `require "Illuminate/Cache/autoload.php"; new Redis();`),
	setup: `require "Illuminate/autoload.php";
$redis = new Illuminate\Redis\RedisManager(null, "phpredis", ["cache" => [
    "host" => "127.0.0.1", "port" => 6379, "database" => 1, "password" => getenv("INCRD_PASSWORD"), "read_timeout" => 5,
]]);
$cache = new Illuminate\Cache\Repository(new Illuminate\Cache\RedisStore($redis, "app:1", "cache"));
function show(...$values) { echo implode(" ", array_map("json_encode", $values)), "\n"; }
`,
	usage: `show($cache->add("inv", 1000, 600), $cache->add("inv", 5, 600), $cache->increment("inv"), $cache->increment("inv", 10));
show($cache->get("inv"), round($redis->connection("cache")->ttl("app:1:inv"), -2), $cache->increment("new"));
show($cache->putMany(["a" => 1, "b" => 2], 600), $cache->many(["a", "b", "c"]), $cache->forget("a"), $cache->has("a"));
show($cache->add("large", 1900000000000000001, 600), $cache->increment("large"));
$limiter = new Illuminate\Cache\RateLimiter($cache);
foreach (range(1, 3) as $_) show($limiter->attempt("login", 2, fn () => "in", 600));
show($limiter->hit("login", 600), $limiter->remaining("login", 5), round($limiter->availableIn("login"), -2));
$limiter->clear("login");
show($limiter->hit("login", 600));
`,
	want: `true false 1001 1011 "1011" 600 1 true {"a":"1","b":"2","c":null} true false true 1900000000000000002 "in" "in" false 3 2 600 1`,
	rewinds: `show($cache->decrement("inv"), $cache->put("inv", 7, 600), $cache->increment("inv"), $cache->forget("new"));
show($cache->forever("stock", 2));
foreach (range(1, 3) as $_) show($cache->decrement("stock") < 0 ? "out" : "sold");
`,
	wantRewinds: `1010 true 8 true true "sold" "sold" "out"`,
	loop: `for ($i = 0; $i < 20000; $i++, usleep(10000)) {
    try {
        $cache->add("shared", 0, 600);
        $id = $cache->increment("shared");
        echo $id === false ? "error\n" : "id $id\n";
    } catch (RedisException $error) {
        echo "error " . $error->getMessage() . "\n";
    }
}`,
}

var django = framework{
	name:    "django-redis",
	runtime: interpreter("/usr/bin/python3", "-c", "import django_redis"),
	setup: `import os, time
from django.conf import settings
settings.configure(CACHES={"default": {
    "BACKEND": "django_redis.cache.RedisCache", "LOCATION": "redis://127.0.0.1:6379/1", "KEY_PREFIX": "app",
    "OPTIONS": {"PASSWORD": os.environ.get("INCRD_PASSWORD"), "SOCKET_TIMEOUT": 5},
}})
from django.core.cache import cache
`,
	usage: `try:
    cache.incr("inv")
except ValueError:
    print("missing")
print(cache.add("inv", 1000, 600), cache.add("inv", 5), cache.incr("inv"), cache.incr("inv", 10), round(cache.ttl("inv"), -2))
print(cache.incr("new", ignore_key_check=True), cache.ttl("new"), cache.ttl("none"))
print(cache.set("new", 50, None), cache.incr("new"), cache.touch("new", 600), cache.persist("new"), cache.get("new"))
print(cache.set("brief", 1), cache.delete("brief"), cache.has_key("brief"), *cache.get_many(["inv", "brief"]).values())
`,
	want:        "missing True False 1001 1011 600 1 None 0 True 51 True True 51 True True False 1011",
	rewinds:     `print(cache.decr("inv"), cache.set("inv", 7), cache.incr("inv"), cache.delete("new"), cache.has_key("new"))`,
	wantRewinds: "1010 True 8 True False",
	loop:        strings.Replace(pythonLoop, `client.incr("order:id")`, `cache.incr("shared", ignore_key_check=True)`, 1),
}

var rateLimitRedis = framework{
	name:    "rate-limit-redis",
	runtime: nodeWith("node-limiters", "rate-limit-redis"),
	setup: ioredisSetup + `import { rateLimit } from "express-rate-limit";
import { RedisStore } from "rate-limit-redis";
const store = new RedisStore({prefix: "app:1:", sendCommand: (...args) => client.call(...args)});
const limiter = rateLimit({windowMs: 600000, limit: 2, store, keyGenerator: () => "visitor"});
`,
	usage: `import express from "express";
const server = express().use(limiter).get("/", (_, response) => response.end()).listen(0, "127.0.0.1");
await new Promise((ready) => server.on("listening", ready));
async function visit() {
  const response = await fetch("http://127.0.0.1:" + server.address().port);
  show(response.status, response.headers.get("x-ratelimit-remaining"));
}
for (let i = 0; i < 3; i++) await visit();
const { totalHits, resetTime } = await store.get("visitor");
show(totalHits, Math.round((resetTime - Date.now()) / 100000));
await store.resetKey("visitor");
await visit();
`,
	want: "200 1 200 0 429 0 3 6 200 1",
	rewinds: `await store.decrement("visitor");
show((await store.get("visitor")).totalHits);`,
	wantRewinds: "0",
	end:         "process.exit();",
	loop:        limiterLoop(`store.increment("shared").then((hit) => hit.totalHits)`),
}

var rateLimiterFlexible = framework{
	name:    "rate-limiter-flexible",
	runtime: nodeWith("node-limiters", "rate-limiter-flexible"),
	setup: ioredisSetup + `import { RateLimiterRedis } from "rate-limiter-flexible";
const allowing = (points) => new RateLimiterRedis({storeClient: client, keyPrefix: "app:1", points, duration: 600});
const limiter = allowing(3), generous = allowing(1e15);
`,
	usage: `const state = (r) => [r.consumedPoints, r.remainingPoints, Math.round(r.msBeforeNext / 100000)].join("/");
for (const points of [1, 2, 1]) show(await limiter.consume("user", points).then(state, (r) => "refused " + state(r)));
show(state(await limiter.penalty("user", 2)), state(await limiter.get("user")));
show(await limiter.delete("user"), String(await limiter.get("user")), state(await limiter.block("user", 900)));
`,
	want:        "1/2/6 3/0/6 refused 4/0/6 6/0/6 6/0/6 true null 4/0/9",
	rewinds:     `show(state(await limiter.reward("user", 2)), state(await limiter.set("user", 1, 600)));`,
	wantRewinds: "2/1/9 1/0/6",
	end:         "process.exit();",
	loop:        limiterLoop(`generous.consume("shared").then((hit) => hit.consumedPoints)`),
}

var fastifyRateLimit = framework{
	name:    "fastify-rate-limit",
	runtime: nodeWith("node-limiters", "@fastify/rate-limit"),
	setup: ioredisSetup + `import Fastify from "fastify";
import rateLimit from "@fastify/rate-limit";
const app = Fastify();
await app.register(rateLimit, {redis: client, nameSpace: "app:1:", max: 2, timeWindow: 600000, keyGenerator: (request) => request.query.who});
app.get("/", () => "");
app.get("/strict", {config: {rateLimit: {max: 1, exponentialBackoff: true}}}, () => "");
app.get("/sliding", {config: {rateLimit: {max: 1, continueExceeding: true}}}, () => "");
`,
	usage: `const origin = await app.listen({host: "127.0.0.1", port: 0});
async function visit(path) {
  const { status, headers } = await fetch(origin + path + "?who=visitor");
  return [status, headers.get("x-ratelimit-remaining"), Math.round(headers.get("x-ratelimit-reset") / 100)].join("/");
}
for (const path of ["/", "/", "/", "/sliding", "/sliding", "/strict", "/strict", "/strict"]) show(await visit(path));
for (let i = 0; i < 60; i++) await visit("/strict"); // the doubled window passes 2^53
show(await visit("/strict"));
const limit = app.createRateLimit({max: 5}), request = {query: {who: "caller"}, routeOptions: {}};
for (const options of [{}, {}, {increment: false}]) show((await limit(request, options)).remaining);
`,
	want:        "200/1/6 200/0/6 429/0/6 200/0/6 429/0/6 200/0/6 429/0/6 429/0/12 429/0/90071992547 4 3 3",
	rewinds:     `show((await limit(request, {refund: true})).remaining);`,
	wantRewinds: "4",
	end:         "process.exit();",
	loop: `const generous = Fastify();
await generous.register(rateLimit, {redis: client, nameSpace: "app:1:", max: 1e15, timeWindow: 600000, keyGenerator: () => "shared"});
generous.get("/", () => "");
async function hit() {
  const response = await generous.inject("/");
  if (response.statusCode !== 200) throw new Error(response.body);
  return 1e15 - response.headers["x-ratelimit-remaining"];
}
` + limiterLoop("hit()"),
}

const (
	adminPassword = "s3cret and more"
	writeToken    = "t0ken of the app"
)

// withWriteToken starts a cluster that has a token for the frameworks' keys.
func withWriteToken(t *testing.T, flags ...string) (*testcluster.Cluster, *resptest.Conn) {
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: adminPassword, Flags: flags})
	admin := resptest.Dial(t, cluster.Follower().Addr)
	admin.Expect(`AUTH "`+adminPassword+`"`, "+OK")
	admin.Expect(`SEQ.TOKEN ADD "`+writeToken+`" app:* ACCESS write`, "+OK")
	return cluster, admin
}

func (f framework) program(t *testing.T, addr, code string) *exec.Cmd {
	return f.runtime(t, t.TempDir(), strings.Replace(f.setup, "6379", portOf(addr), 1)+code)
}

// expect runs code after the setup, and compares the words that it prints with a pattern, in which … stands for anything.
func (f framework) expect(t *testing.T, addr, password, code, want string) {
	t.Helper()
	expectWords(t, output(t, f.program(t, addr, code+f.end), password), want)
}

func expectWords(t *testing.T, printed, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(printed), " "); !resptest.Matches(want, got) {
		t.Errorf("it printed\n%s\nwant\n%s", got, want)
	}
}

func dropKeys(admin *resptest.Conn) {
	for _, key := range admin.Do("KEYS", "*").Items {
		admin.Do("SEQ.DROP", key.Text)
	}
	admin.Expect("DBSIZE", ":0")
}

func TestFrameworksGiveWhatTheyGiveOnRedis(t *testing.T) {
	t.Parallel()
	cluster, admin := withWriteToken(t, "--election-timeout", "2s")
	follower := cluster.Follower().Addr
	for _, f := range frameworks {
		t.Run(f.name+"/Redis", func(t *testing.T) {
			redis, _ := testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"), "--requirepass", adminPassword)
			f.expect(t, redis, adminPassword, f.usage+f.rewinds, f.want+" "+f.wantRewinds)
		})
		for name, password := range map[string]string{"password": adminPassword, "token": writeToken} {
			t.Run(f.name+"/"+name, func(t *testing.T) { f.expect(t, follower, password, f.usage, f.want) })
			dropKeys(admin)
			admin.Expect("SEQ.RULE SET app:* TALLY yes", "+OK")
			// A restore sets a floor.
			for _, floor := range []string{"1000000000", "0"} {
				admin.Expect("SEQ.FLOOR "+floor, "+OK")
				t.Run(f.name+"/"+name+"/tally/floor="+floor, func(t *testing.T) {
					f.expect(t, follower, password, f.usage+f.rewinds, f.want+" "+f.wantRewinds)
				})
				dropKeys(admin)
			}
			admin.Expect("SEQ.RULE DEL app:*", ":1")
		}
	}
}

// A key per day is a sequence, and needs no rule.
func TestAKeyPerDay(t *testing.T) {
	t.Parallel()
	django.expect(t, testcluster.Alone(t, testcluster.Options{}).Addr, "", `from django_redis import get_redis_connection
client = get_redis_connection()
for _ in range(2):
    print(*client.pipeline().incr("order:0105").expire("order:0105", 86400).execute())
    if (n := client.incr("order:0106")) == 1:
        client.expireat("order:0106", int(time.time()) + 86400)
    client.set("order:0107", 1000, nx=True, ex=86400)
    print(n, client.incr("order:0107"))
print(round(client.ttl("order:0106"), -3), client.delete("order:0105", "order:0106", "order:0107"))
`, "1 True 1 1001 2 True 2 1002 86000 3")
}

// The new leader knows no script, so a framework that uses EVALSHA must send its own again.
func TestFrameworksFailOver(t *testing.T) {
	cluster, admin := withWriteToken(t, "--election-timeout", "400ms")
	admin.Expect("SET "+sharedKey+" 0 EX 600", "+OK") // rate-limit-redis restarts a key that has no deadline
	followers := cluster.Others(cluster.Leader())
	var takers []*taker
	for _, f := range frameworks {
		for i, password := range []string{adminPassword, writeToken} {
			var cmd *exec.Cmd
			t.Run("prepare "+f.name, func(t *testing.T) { cmd = f.program(t, followers[i].Addr, f.loop) })
			if cmd != nil {
				process, log := start(t, cmd, password)
				takers = append(takers, &taker{f.name + " with " + password, process, log})
			}
		}
	}
	outliveLeader(t, cluster, syscall.SIGKILL, sharedKey, takers)
}
