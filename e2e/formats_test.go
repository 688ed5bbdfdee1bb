package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const codeSecret = "000102030405060708090a0b0c0d0e0f"

// The store, the leader's cache, a node's own range and a script each write an ID in a way of their own.
func TestEveryPathGivesTheSameCodes(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, steadyLeader)
	admin := cluster.Leader().Client()
	for _, mode := range []string{"ordered", "gapless", "local"} {
		expect(t, admin, fmt.Sprintf("SEQ.RULE SET %s:* MODE %[1]s FORMAT {key}-{code:7}{check} ALPHABET base62 SECRET %s", mode, codeSecret), "OK")
		seen := map[string]bool{}
		for _, node := range cluster.Nodes {
			client, key := node.Client(), mode+":a"
			replies, err := client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
				for range 100 {
					p.Do(t.Context(), "SEQ.NEXT", key)
					p.Do(t.Context(), "SEQ.NEXT", "ordered:other")
				}
				p.Eval(t.Context(), "return redis.call('SEQ.NEXT', KEYS[1])", []string{key})
				return nil
			})
			succeeds(t, err)
			var last int
			for i := 0; i < len(replies); i += 2 {
				id, _ := replies[i].(*redis.Cmd).Text()
				var n int
				_, err := fmt.Sscanf(do(t, client, "SEQ.DECODE "+key+" "+id), "map[number:%d]", &n)
				if err != nil || seen[id] || n <= last || n > 100_000 || !strings.HasPrefix(id, "a-") {
					t.Fatalf("%s gave %s, which is number %d after %d: %v", key, id, n, last, err)
				}
				seen[id], last = true, n
			}
		}
	}
	play(t, admin, `
		SEQ.DECODE ordered:a a-000 => REFUSED the ID does not have the shape of the FORMAT of ordered:a, which is {key}-{code:7}{check}
		SEQ.DECODE ordered:a a-00000001 => REFUSED the ID's check symbol is wrong*
		SEQ.RULE SET short SECRET 0102 => REFUSED SECRET must be 32, 48 or 64 hex digits*`)
	for _, text := range []string{do(t, admin, "SEQ.RULE LIST"), do(t, admin, "SLOWLOG GET -1"), cluster.Leader().Log.String()} {
		if strings.Contains(text, codeSecret) || strings.Contains(text, "\x01\x02\x03\x04") {
			t.Errorf("the secret is in %q", text)
		}
	}
}

func TestANewFormatAndAPauseReachEveryNodesRange(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, steadyLeader)
	for _, step := range [][2]string{
		{"MODE local FORMAT A{n}", "A*"}, {"FORMAT B{n:9}", "B0*"}, {"PAUSED yes", "REFUSED event is paused*"}, {"PAUSED no", "B0*"},
	} {
		expect(t, cluster.Follower().Client(), "SEQ.RULE SET event "+step[0], "OK")
		for _, node := range cluster.Nodes {
			play(t, node.Client(), strings.Repeat("SEQ.NEXT event => "+step[1]+"\n", 3))
		}
	}
}

func TestANumberThatNearsItsWidthIsWarnedOf(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	play(t, client, `
		SEQ.RULE SET * FORMAT A{n:3} => OK
		INCRBY roomy 10 => 10
		INCR roomy => 11
		SEQ.INFO roomy => map[*value:11 width_exhausted_in_seconds:* width_remaining:988]
		SEQ.RAISE tight 989 => 989
		SEQ.NEXT tight => A990
		SEQ.INFO tight => map[*warning:numbers above 999 outgrow*width_remaining:9]`)
	node.AwaitLog("outgrows the width of its FORMAT")
	mentions(t, node.Log.String(), "key=tight")
	play(t, client, `
		SEQ.RULE SET tight FORMAT A{n:6} => OK
		SEQ.NEXT tight => A000991
		SEQ.INFO tight => map[*value:991 width_exhausted_in_seconds:* width_remaining:999008]`)
}
