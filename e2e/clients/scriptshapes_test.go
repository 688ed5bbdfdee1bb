//go:build clients

package clients

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// These scripts have the shapes of public ones.
const (
	// perPartition takes a tag and a shard as its KEYS, and builds the real key from them.
	perPartition = `local part = (KEYS[2] or 0) % 4096
		local key = table.concat({'app', KEYS[1] or 'default', part}, ':')
		local n = redis.call('INCRBY', key, 3)
		if n == 3 then redis.call('PEXPIRE', key, 600000) end
		return {part, n, #redis.call('TIME')}`
	// withFixedKeys keeps its settings in keys whose names are constants.
	withFixedKeys = `if redis.call('EXISTS', 'app:stop') == 1 then return redis.error_reply('STOPPED for now') end
		return {redis.call('INCR', 'app:sequence'), tonumber(redis.call('GET', 'app:shard')) or -1}`
	// withOldNames is written for Lua 5.0.
	withOldNames = `local function key(...) return 'app:' .. table.concat(arg, ':', 1, arg.n) end
		local names, ids = {}, {}
		for name in string.gfind(ARGV[1], '%a+') do table.insert(names, name) end
		table.foreachi(names, function(i, name) ids[i] = redis.call('INCR', key(name, 'id')) end)
		return ids`
	// backOff doubles a limiter's window for each request beyond the limit, as Fastify's does.
	backOff = `local hits, window, limit = redis.call('INCRBY', KEYS[1], ARGV[1]), 60000, 2
		if hits > limit then window = math.min(window * 2 ^ (hits - limit - 1), 2 ^ 53 - 1) end
		redis.call('PEXPIRE', KEYS[1], window)
		return {hits, window}`
	// perMillisecond builds its key from the time, and its ID from both.
	perMillisecond = `local now = redis.call('TIME')
		local ms = now[1] * 1000 + math.floor(now[2] / 1000)
		local n = redis.call('INCR', 'app:ms:' .. ms)
		redis.call('PEXPIRE', 'app:ms:' .. ms, 1)
		return ms * 2 ^ 22 + n`
)

func TestScriptsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	cluster, _ := withWriteToken(t, "--election-timeout", "2s")
	redis, _ := testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"))
	ours := resptest.Dial(t, cluster.Follower().Addr)
	ours.Expect(`AUTH "`+writeToken+`"`, "+OK")
	for _, c := range []*resptest.Conn{resptest.Dial(t, redis), ours} {
		for _, step := range [][3]string{
			{withFixedKeys, "0", "*[:1 :-1]"},
			{`return redis.call('SET', 'app:shard', 7)`, "0", "+OK"},
			{withFixedKeys, "0", "*[:2 :7]"},
			{`return redis.call('SETEX', 'app:stop', 600, 1)`, "0", "+OK"},
			{withFixedKeys, "0", "-STOPPED for now"},
			{withOldNames, "0 a,b,a", "*[:1 :1 :2]"},
			{backOff, "1 app:hits 4", "*[:4 :120000]"},
			{backOff, "1 app:hits 36", "*[:40 :8246337208320000]"},
			{backOff, "1 app:hits 1", "*[:41 :9007199254740991]"},
			{backOff, "1 app:hits 15", "*[:56 :9007199254740991]"},
			{backOff, "1 app:hits 44", "*[:100 :9007199254740991]"},
			{backOff, "1 app:hits 1900", "*[:2000 :9007199254740991]"},
		} {
			expectEval(t, c, step[0], step[1], step[2])
		}
	}

	// A token would have to cover the tag and the shard, as on Redis, since they are among the KEYS.
	ours.Expect(`AUTH "`+adminPassword+`"`, "+OK")
	for _, c := range []*resptest.Conn{resptest.Dial(t, redis), ours} {
		expectEval(t, c, perPartition, "0", "*[:0 :3 :2]")
		for n := 3; n <= 9; n += 3 {
			expectEval(t, c, perPartition, "2 order 4097", fmt.Sprintf("*[:1 :%d :2]", n))
		}
	}

	// Redis would round these IDs.
	var last int64
	for range 200 {
		reply := ours.Do("EVAL", perMillisecond, "0")
		id, err := strconv.ParseInt(reply.Text, 10, 64)
		if err != nil || id <= last {
			t.Fatalf("got %s after %d", reply, last)
		}
		last = id
	}
}
