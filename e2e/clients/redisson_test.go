//go:build clients

package clients

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// These scripts make the calls that Redisson's RIdGenerator and RAtomicLong make.
const (
	seedGenerator = `redis.call('SETNX', KEYS[1], ARGV[1]) return redis.call('SETNX', KEYS[2], ARGV[2])`
	takeBlock     = `local size, first = redis.call('GET', KEYS[2]), redis.call('GET', KEYS[1])
		if not size then size = 5000 redis.call('SET', KEYS[2], size) end
		first = first or redis.call('INCR', KEYS[1])
		redis.call('INCRBY', KEYS[1], size)
		return {first, size}`
	compareAndSet = `local held = redis.call('GET', KEYS[1])
		if held ~= ARGV[1] and (held or tonumber(ARGV[1]) ~= 0) then return 0 end
		redis.call('SET', KEYS[1], ARGV[2])
		return 1`
	getAndDelete = `local held = redis.call('GET', KEYS[1]) redis.call('DEL', KEYS[1]) return held`
	// onEachKey runs PEXPIRE, PEXPIREAT or PERSIST.
	onEachKey = `local any = 0
		for _, key in ipairs(KEYS) do any = math.max(any, redis.call(ARGV[1], key, unpack(ARGV, 2))) end
		return any`
)

func expectEval(t *testing.T, c *resptest.Conn, source, args, want string) {
	t.Helper()
	if got := c.Do(append([]string{"EVAL", source}, resptest.Words(args)...)...).String(); got != want {
		t.Errorf("%s\nwith %s gave %s, want %s", source, args, got, want)
	}
}

func TestScriptsLikeRedissons(t *testing.T) {
	t.Parallel()
	cluster, admin := withWriteToken(t, "--election-timeout", "2s")
	redis, _ := testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"), "--requirepass", adminPassword)
	follower := cluster.Follower().Addr
	admin.Expect("SEQ.RULE SET app:*:long TALLY yes", "+OK") // it is deleted
	for name, server := range map[string]struct{ addr, password string }{
		"Redis": {redis, adminPassword}, "password": {follower, adminPassword}, "token": {follower, writeToken},
	} {
		t.Run(name, func(t *testing.T) {
			c := resptest.Dial(t, server.addr)
			c.Expect(`AUTH "`+server.password+`"`, "+OK")
			fresh, seeded := fmt.Sprintf("2 app:%s:a app:%[1]s:a:size ", name), fmt.Sprintf("2 app:%s:b app:%[1]s:b:size ", name)
			long := "1 app:" + name + ":long "
			for _, step := range [][3]string{
				{takeBlock, fresh, "*[:1 :5000]"},
				{takeBlock, fresh, `*["5001" "5000"]`},
				{seedGenerator, seeded + "9007199254740993 100", ":1"},
				{takeBlock, seeded, `*["9007199254740993" "100"]`},
				{seedGenerator, seeded + "1 7", ":0"},
				{takeBlock, seeded, `*["9007199254741093" "100"]`},
				{compareAndSet, long + "1 2", ":0"},
				{compareAndSet, long + "0 1900000000000000001", ":1"},
				{compareAndSet, long + "1900000000000000000 1900000000000000009", ":0"},
				{compareAndSet, long + "1900000000000000001 1900000000000000003", ":1"},
				{onEachKey, long + "PERSIST", ":0"},
				{onEachKey, long + "PEXPIRE 600000", ":1"},
				{onEachKey, long + "PEXPIREAT 99999999999999", ":1"},
				{onEachKey, long + "PERSIST", ":1"},
				{getAndDelete, long, `"1900000000000000003"`},
				{onEachKey, long + "PEXPIRE 600000", ":0"},
			} {
				expectEval(t, c, step[0], step[1], step[2])
			}
		})
	}
}

func TestLargeBlocksDoNotOverlapAcrossAFailover(t *testing.T) {
	t.Parallel()
	cluster, c := withWriteToken(t, "--election-timeout", "400ms")
	c.Expect(`AUTH "`+writeToken+`"`, "+OK")
	const size = 101
	next := int64(1900000000000000001)
	expectEval(t, c, seedGenerator, fmt.Sprint("2 app:id app:size ", next, size), ":1")
	sha := c.Do("SCRIPT", "LOAD", takeBlock).Text
	take := func() {
		for range 200 {
			reply := c.Do("EVALSHA", sha, "2", "app:id", "app:size")
			if len(reply.Items) != 2 {
				t.Fatalf("got %s", reply)
			}
			first, err := strconv.ParseInt(reply.Items[0].Text, 10, 64)
			if err != nil || first < next {
				t.Fatalf("got %s, but the IDs below %d are taken", reply, next)
			}
			next = first + size
		}
	}
	take()
	c.Expect("GET app:id", fmt.Sprintf(`"%d"`, next))
	cluster.Leader().Kill()
	c.Expect("EVALSHA "+sha+" 2 app:id app:size", "-NOSCRIPT …")
	c.Do("SCRIPT", "LOAD", takeBlock)
	take()
}
