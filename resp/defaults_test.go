package resp

import (
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestAStepThatHasFoundAKeyMissingCannotStartItHigher(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	c := dial()
	c.Expect("SEQ.RULE SET * START 1000", "+OK")
	const refused = "-REFUSED k is missing but would count on from 999…SEQ.RAISE k 1000…"
	for _, script := range []string{
		"if not redis.call('GET', KEYS[1]) then redis.call('INCR', KEYS[1]) return 1 end",
		"if not redis.call('GET', KEYS[1]) then redis.pcall('INCR', KEYS[1]) return 1 end",
		"if redis.call('SETNX', KEYS[1], 0) == 1 then redis.call('INCRBY', KEYS[1], 50) return 1 end",
	} {
		c.Expect(fmt.Sprintf("EVAL %q 1 k", script), refused)
	}
	inOneWrite(c, "MULTI", "+OK", "EXISTS k", "+QUEUED", "INCRBY k 50", "+QUEUED", "EXEC", "*[:0 "+refused+"]")
	inOneWrite(c, "WATCH k", "+OK", "MULTI", "+OK", "INCR k", "+QUEUED", "EXEC", "*["+refused+"]")
	inOneWrite(c, "WATCH k", "+OK", "MULTI", "+OK", `EVAL "return redis.call('INCR', KEYS[1])" 1 k`, "+QUEUED", "EXEC", "*["+refused+"]")

	// These use what INCR answers.
	inOneWrite(c, "MULTI", "+OK", "SETNX k 0", "+QUEUED", "INCR k", "+QUEUED", "GET k", "+QUEUED", "EXEC", `*[:1 :1000 "1000"]`)
	c.Expect(`EVAL "redis.call('GET', KEYS[2]) redis.call('INCR', KEYS[1]) return redis.call('INCR', KEYS[1])" 2 a b`, ":1001")
}

func TestAnotherDatabaseIsRefusedOnEveryPath(t *testing.T) {
	t.Parallel()
	const refused = "-REFUSED k belongs to database 1…"
	_, dial := serveAlone(t)
	first, second := dial(), dial()
	inOneWrite(first, "INCR k", ":1", "INCR k", ":2")
	inOneWrite(first, "SELECT 1", "+OK", "INCR k", ":3", "INCR k", ":4", "SEQ.INFO k", `*[… "database" :1]`)
	second.Expect("SELECT 2", "+OK")
	for _, command := range []string{"INCR k", "GET k", "DEL k", `EVAL "return redis.call('INCR', KEYS[1])" 1 k`} {
		first.Expect("INCRBY k 10", ":…") // so the leader has a range lease
		second.Expect(command, refused)
	}
	second.Expect("KEYS *", "*[]")
	second.Expect(`EVAL "redis.call('SELECT', 1) return redis.call('GET', KEYS[1])" 1 k`, `"44"`)
	inOneWrite(second, "MULTI", "+OK", "INCR k", "+QUEUED", "SELECT 0", "+QUEUED", "INCR k", "+QUEUED", "EXEC", "*["+refused+" +OK :45]")
}

func TestJavaScriptClientsGetLargeIntegersAsStrings(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	for i, library := range []string{"ioredis", "node-redis(wrapper)", "redis-py"} {
		c, key, big := dial(), strconv.Itoa(i), `"9007199254740993"`
		if library == "redis-py" {
			big = ":9007199254740993"
		}
		inOneWrite(c, "CLIENT SETINFO LIB-NAME "+library, "+OK", "INCR "+key, ":1", "INCRBY "+key+" 9007199254740992", big)
		c.Expect(`EVAL "return {7, ':9007199254740993', false, {redis.call('INCRBY', KEYS[1], 0)}, 'a\\r\\n:9007199254740993'}" 1 `+key,
			`*[:7 ":9007199254740993" … *[`+big+`] "a\r\n:9007199254740993"]`)
	}
}

func TestRefusalsAreCountedAndSampled(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	cfg := nodeConfig(t)
	cfg.Log = slog.New(slog.NewTextHandler(&log, nil))
	_, dial := servePipes(t, Serve, cfg)
	c := dial()
	inOneWrite(c, "INCR k", ":1", "DECR k", "-REFUSED …", "DECR k", "-REFUSED …", "DEL k", "-REFUSED …", "SET k text", "-REFUSED value is not an integer…",
		"HINCRBY h private 1", "-REFUSED unknown command…", "INCRBY k text", "-ERR …", "NOPE", "-ERR unknown command…")
	c.Expect(`EVAL "redis.pcall('DECR', KEYS[1]) return 1" 1 k`, ":1")
	c.Expect(`EVAL "return cmsgpack.pack(1)" 0`, "-REFUSED script needs the library cmsgpack…")
	got := maps.Collect(cfg.Refusals.Counts())
	maps.DeleteFunc(got, func(_ op.Cause, n uint64) bool { return n == 0 })
	if want := map[op.Cause]uint64{op.WouldRewind: 3, op.Protected: 1, op.TextValue: 1, op.Unsupported: 2}; !maps.Equal(got, want) {
		t.Errorf("counted %v, want %v", got, want)
	}
	if text := log.String(); strings.Count(text, "kind=") != 4 || !strings.Contains(text, "SEQ.RULE SET k TALLY yes") || strings.Contains(text, "private") {
		t.Errorf("logged %s", text)
	}
}

func TestInfoCountsTheKeysThatExpire(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	c := dial()
	inOneWrite(c, "MSET a 1 b 1 c 1", "+OK", "EXPIRE a 1005000", ":1", "EXPIRE b 3005000", ":1", "INFO keyspace", "…keys=3,expires=2,avg_ttl=200…")
	inOneWrite(c, "DEL a", ":1", "PERSIST b", ":1", "INFO keyspace", "…keys=2,expires=0,avg_ttl=0…")
}
