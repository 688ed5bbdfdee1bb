package e2e

import (
	"fmt"
	"math"
	"regexp"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// awaitReply repeats some traffic until a command's reply matches a pattern.
func awaitReply(t *testing.T, client *redis.Client, traffic func(), command, pattern string) {
	t.Helper()
	testcluster.Eventually(t, command, func() error {
		traffic()
		if reply := do(t, client, command); !regexp.MustCompile(pattern).MatchString(reply) {
			return fmt.Errorf("%s does not match %s", reply, pattern)
		}
		return nil
	})
}

func TestTopRanksThroughAnyNode(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret", Flags: calmElections})
	follower := cluster.Follower()
	client := follower.Client()
	awaitFormat(dataformat.Newest(), follower)
	expect(t, client, "SEQ.TOP BUSIEST", "[]")
	for command, refusal := range map[string]string{
		"SEQ.TOP": "wrong number", "SEQ.TOP SLOWEST": "use SEQ.TOP BUSIEST", "SEQ.TOP BUSIEST COUNT": "syntax error",
		"SEQ.TOP BUSIEST COUNT 0": "from 1 to 25", "SEQ.TOP EXHAUSTION COUNT 26": "from 1 to 25",
	} {
		mentions(t, do(t, client, command), refusal)
	}
	configure(t, client, "SEQ.TOKEN ADD token * ACCESS write", "SEQ.RULE SET capped MAX 100000000", "SEQ.RULE SET spent MAX 5", "SET spent 5",
		"SEQ.RULE SET padded FORMAT {n:6}", "SET padded 950000")
	holder := clientWith(t, follower.Addr, "token", nil)
	mentions(t, do(t, holder, "SEQ.TOP BUSIEST"), "NOPERM")
	mentions(t, do(t, holder, "EVAL return(redis.call('SEQ.TOP','BUSIEST')) 0"), "not allowed from script")

	traffic := func() {
		for _, command := range []string{"INCRBY busy 1000", "INCRBY capped 30", "INCR padded"} {
			number(t, client, command)
		}
	}
	awaitReply(t, client, traffic, "SEQ.TOP BUSIEST", `key:busy .*key:capped .*key:padded `)
	awaitReply(t, client, traffic, "SEQ.TOP busiest count 1", `^\[map\[exhausted_in_seconds:\d+ key:busy limit:max rate:[\d.]+ remaining:\d+ value:\d+\]\]$`)
	awaitReply(t, client, traffic, "SEQ.TOP EXHAUSTION", `key:padded limit:width .*key:capped limit:max .*key:busy `)

	// One that has run out has no rate. It comes first until it is mended.
	mentions(t, do(t, client, "SEQ.TOP EXHAUSTION COUNT 1"), "exhausted_in_seconds:0 key:spent", "remaining:0")
	expect(t, client, "SEQ.DROP spent", "1")
	awaitReply(t, client, traffic, "SEQ.TOP EXHAUSTION COUNT 1", "key:padded")
}

func TestSpentCountersAreRankedAfterARestart(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET idle MAX 5000", "SET idle 4999", "SEQ.RULE SET theirs SITE 5 CREATE strict")
	expect(t, node.Client(), "SEQ.RAISE theirs 1", "1")
	configure(t, node.Client(), "SEQ.SITE 0")
	expectOnly := func(pattern string) {
		awaitReply(t, node.Client(), func() {}, "SEQ.TOP EXHAUSTION", `^\[`+pattern+`\]$`)
	}
	const idle = `map\[exhausted_in_seconds:<nil> key:idle limit:max rate:0 remaining:1 value:4999\]`
	expectOnly(idle)
	awaitSeries(t, node, map[string]float64{"key_exhaustion_seconds": math.Inf(1), "key_nearly_spent": 1, "key_forecast_incomplete": 0})

	home, _ := site.Parse("0")
	number(t, node.Client(), fmt.Sprint("INCRBY share ", home.Share().Last))
	node.Kill()
	node.Start()
	expectOnly(`map\[exhausted_in_seconds:0 key:share [^]]*\] ` + idle)
	awaitSeries(t, node, map[string]float64{"key_exhaustion_seconds": 0})
	node.AwaitLog("a counter has run out")
}
