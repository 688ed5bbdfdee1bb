package resp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/resptest"
)

func serveNode(t *testing.T, format dataformat.Version) (Config, func() *resptest.Conn) {
	t.Parallel()
	cfg := nodeConfigUpTo(t, format)
	_, dial := servePipes(t, Serve, cfg)
	return cfg, dial
}

func TestAScriptOnAHotKeyNeedsFewCommits(t *testing.T) {
	cfg, dial := serveNode(t, dataformat.Newest())
	const runs = 2000
	c := dial()
	for _, source := range []string{
		`local n = redis.call('INCR', KEYS[1]); redis.call('EXPIRE', KEYS[1], 86400); return n`,
		`local key = 'built:' .. #KEYS[1]; local n = redis.call('INCR', key); redis.call('EXPIRE', key, 86400); return n`,
		`redis.call('SET', KEYS[1], 0, 'EX', 86400, 'NX'); local n = redis.call('INCRBY', KEYS[1], 1); redis.call('PTTL', KEYS[1]); return n`,
	} {
		before := cfg.Node.Store().State().Applied
		for want := 1; want <= runs; want++ {
			if got := c.Do("EVAL", source, "1", source).String(); got != fmt.Sprint(":", want) {
				t.Fatalf("run %d: got %s", want, got)
			}
		}
		if commits := cfg.Node.Store().State().Applied - before; commits > runs/10 {
			t.Errorf("%d commits for %s", commits, source)
		}
	}
	if counted := cfg.Issuer.Stats().Counters.Load(); counted != 3*runs {
		t.Errorf("%d IDs were counted", counted)
	}
}

// Long scripts overflow their rounds, and void ones and aborted blocks start the trial anew.
func TestConcurrentScriptsAreAtomicAndInOrder(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	const clients, pipelines, depth = 6, 4, 10
	const pair = `local a = redis.call('INCR', KEYS[1]); for i = 1, tonumber(ARGV[1]) do end; return {a, redis.call('INCR', KEYS[2])}`
	dial().Expect("SEQ.RULE SET gapless MODE gapless", "+OK")
	ids := make([][]int, clients)
	var running sync.WaitGroup
	for i := range clients {
		c, keys := dial(), [][]string{{"a", "gapless"}, {"gapless", "a"}}[i%2]
		running.Go(func() {
			for range pipelines {
				var request strings.Builder
				for j := range depth {
					request.WriteString(resptest.Encode("EVAL", pair, "2", keys[0], keys[1], []string{"0", "40000"}[j%2]))
				}
				request.WriteString(resptest.Encode("EVAL", `redis.call('INCR', KEYS[1]); return 2^64`, "1", keys[0]))
				c.Send(request.String())
				for range depth {
					reply := c.Reply()
					if len(reply.Items) != 2 || reply.Items[0].Text != reply.Items[1].Text {
						t.Errorf("got %s", reply)
						return
					}
					id, _ := strconv.Atoi(reply.Items[0].Text)
					ids[i] = append(ids[i], id)
				}
				c.ExpectReply("-REFUSED script cannot return this number…")
			}
		})
	}
	running.Wait()
	for i, id := range slices.Sorted(slices.Values(slices.Concat(ids...))) {
		if id != i+1 {
			t.Fatalf("ID number %d is %d", i+1, id)
		}
	}
	if slices.ContainsFunc(ids, func(own []int) bool { return !slices.IsSorted(own) }) {
		t.Fatalf("out of order: %v", ids)
	}
}

func TestAScriptKeepsALocalKeyRisingOnItsNode(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("SEQ.RULE SET k MODE local", "+OK")
	last := 0
	for _, command := range [][]string{
		{"INCR", "k"}, {"INCR", "k"}, {"EVAL", "return redis.call('INCR', KEYS[1])", "1", "k"}, {"INCR", "k"},
		{"EVAL", "return redis.call('SEQ.RAISE', KEYS[1], 100000000)", "1", "k"}, {"INCR", "k"},
		{"EVAL", "return redis.call('INCR', 'k')", "0"}, {"INCR", "k"}, {"EVAL", "return redis.call('SEQ.RAISE', 'k', 900000000)", "0"}, {"INCR", "k"},
	} {
		id, _ := strconv.Atoi(c.Do(command...).Text)
		if id <= last {
			t.Fatalf("%q gave %d after %d", command, id, last)
		}
		last = id
	}
}

// A script's commands share a buffer, so the second key takes the place of the first.
func TestAScriptTellsKeysOfOneLengthApart(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("MSET a 10 b 20", "+OK")
	c.Expect(`EVAL "return {redis.call('INCR', KEYS[1]), redis.call('INCR', KEYS[2])}" 2 a b`, "*[:11 :21]")
}
