package e2e

import (
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
)

func TestAScriptBuildsItsKeysOnceTheLeaderIsUpgraded(t *testing.T) {
	t.Parallel()
	upgraded, old := startWithOneUpgraded(t, releaseOf(t, dataformat.V2))
	const take = "EVAL return{redis.call('INCR',KEYS[1]),redis.call('INCR','built:'..ARGV[1])} 1 declared 7"
	makeLeader(t, old)
	mentions(t, do(t, upgraded.Client(), take), "built:7, which it has not declared")

	makeLeader(t, upgraded)
	expect(t, old.Client(), take, "[1 1]")
	expect(t, old.Client(), take, "[2 2]")

	t.Log("the old release has applied those effects")
	makeLeader(t, old)
	expect(t, upgraded.Client(), "MGET declared built:7", "[2 2]")
}
