package resp

import (
	"fmt"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
)

// evalWithoutKeys spells an EVAL that declares no key.
func evalWithoutKeys(source string) string { return fmt.Sprintf("EVAL %q 0", source) }

func TestATokenHoldsForEachKeyThatAScriptBuilds(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	admin, app := dial(), dial()
	admin.Expect("SEQ.TOKEN ADD app shop:* ACCESS write MAXCOUNT 10 MAXKEYS 2", "+OK")
	app.Expect("AUTH app", "+OK")
	take := evalWithoutKeys(`return redis.call('INCRBY', ARGV[1] .. ':id', ARGV[2])`)
	// The first turn needs the log. Later turns find range leases, and so try the cache.
	for turn := 1; turn <= 4; turn++ {
		admin.Expect("INCR bank:id", fmt.Sprint(":", turn))
		app.Expect(take+" bank 1", "-NOPERM …")
		app.Expect(evalWithoutKeys(`return redis.pcall('MGET', 'shop:id', 'bank:id')`), "-NOPERM …")
		app.Expect(take+" shop 11", "-REFUSED this token's MAXCOUNT is 10 IDs…")
		app.Expect(take+" shop 1", fmt.Sprint(":", turn))
	}
	app.Expect(evalWithoutKeys(`return {redis.pcall('INCR', 'shop:' .. 1), redis.pcall('INCR', 'shop:' .. 2)}`), "*[:1 -REFUSED …MAXKEYS of 2…]")
	admin.Expect("DBSIZE", ":3")
}

func TestRulesAndDatabasesHoldForEachKeyThatAScriptBuilds(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	inOneWrite(c, "SEQ.RULE SET bill:* MODE gapless MAX 2", "+OK", "SELECT 1", "+OK")
	take := evalWithoutKeys(`redis.call('SELECT', ARGV[1]) local n = redis.call('INCR', 'bill:' .. 7) assert(not ARGV[2]) return n`)
	c.Expect(take+" 1", ":1")
	c.Expect(take+" 1 fail", "-ERR …assertion failed…")
	c.Expect(take+" 2", "-REFUSED bill:7 belongs to database 1…")
	c.Expect(take+" 1", ":2")
	c.Expect(take+" 1", "-…MAX…")
}

func TestAScriptThatLeavesTheCacheForAKeyThatItBuildsSkipsNoID(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	for n := 1; n <= 20; n += 2 {
		c.Expect("INCR busy", fmt.Sprint(":", n))
		c.Expect(evalWithoutKeys(`local n = redis.call('INCR', 'busy') return {n, redis.call('INCR', 'new:' .. n)}`), fmt.Sprintf("*[:%d :1]", n+1))
	}
}

func TestAScriptBuildsOnlySoManyKeys(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	create := evalWithoutKeys(`local name = ('k'):rep(ARGV[1]) for i = 1, ARGV[2] do redis.call('INCR', name .. i) end return 1`)
	const tooMany = "-REFUSED script exceeded the limit of 8192 operations on keys…"
	c.Expect(create+" 1 8193", tooMany)
	c.Expect(create+" 1000 2049", tooMany)
	c.Expect(create+" 1024 1", "-REFUSED the key, pattern or request ID is longer than the limit…")
	c.Expect("DBSIZE", ":0")
	c.Expect(create+" 1000 2048", ":1")
	c.Expect("DBSIZE", ":2048")
}

func TestAReadOfABuiltKeyGuardsThatKeyAlone(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("SEQ.RULE SET * START 1000", "+OK")
	const refused = "-REFUSED k1 is missing but would count on from 999…"
	read, take := evalWithoutKeys(`return redis.call('EXISTS', 'k' .. ARGV[1])`), evalWithoutKeys(`return redis.call('INCR', 'k' .. ARGV[1])`)
	readAndTake := evalWithoutKeys(`redis.call('GET', 'k' .. ARGV[1]) return redis.pcall('INCR', 'k' .. ARGV[2])`)
	c.Expect(readAndTake+" 1 1", refused)
	c.Expect(readAndTake+" 1 2", ":1000")
	for _, block := range [][3]string{
		{"EXISTS k1", take + " 1", refused}, {read + " 1", take + " 1", refused}, {read + " 1", "INCR k1", refused},
		{"EXISTS k1", take + " 3", ":1000"}, {read + " 1", take + " 4", ":1000"}, {read + " 1", "INCR k5", ":1000"},
	} {
		inOneWrite(c, "MULTI", "+OK", block[0], "+QUEUED", block[1], "+QUEUED", "EXEC", "*[:0 "+block[2]+"]")
	}
}
