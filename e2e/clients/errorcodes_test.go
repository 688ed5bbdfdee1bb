//go:build clients

package clients

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// refusedTemplates are commands that Redis may run, and incrd does not under any rule.
var refusedTemplates = strings.Split("SET $key $number,SET $key text $set,SETNX $key 1.5,GETSET $key x,SETEX $key $seconds x,MSET $key 1 $key x,"+
	"MSETNX $key x,INCREX $key BYFLOAT 1.5,INCRBYFLOAT $key 1.5,SET $key 1 IFDEQ 0123456789abcdef,SET $key 1 IFDNE 0123456789abcdef,"+
	"APPEND $key 1,RENAME $key $key,TOUCH $key,HINCRBY other field 1", ",")

func isError(r resptest.Reply, code string) bool {
	return r.Type == '-' && strings.HasPrefix(r.Text, code+" ")
}

// copyKeys gives Redis the keys that incrd has.
func copyKeys(ours, theirs *resptest.Conn) {
	keys := resptest.Words(keyNames)
	var reads strings.Builder
	for _, key := range keys {
		reads.WriteString(resptest.Encode("GET", key) + resptest.Encode("PEXPIRETIME", key))
	}
	ours.Send(reads.String())
	theirs.Expect("FLUSHALL", "+OK")
	for _, key := range keys {
		switch value, deadline := ours.Reply(), ours.Reply(); deadline.Text {
		case "-2":
		case "-1":
			theirs.Do("SET", key, value.Text)
		default:
			theirs.Do("SET", key, value.Text, "PXAT", deadline.Text)
		}
	}
}

// senders send a command in each way, and return its own reply.
var senders = []func(c *resptest.Conn, args []string) resptest.Reply{
	func(c *resptest.Conn, args []string) resptest.Reply { return c.Do(args...) },
	func(c *resptest.Conn, args []string) resptest.Reply {
		c.Expect("MULTI", "+OK")
		queued, block := c.Do(args...), c.Do("EXEC")
		if queued.Type == '-' {
			return queued
		}
		return block.Items[0]
	},
	func(c *resptest.Conn, args []string) resptest.Reply {
		keys := resptest.Words(keyNames)
		return c.Do(slices.Concat([]string{"EVAL", "redis.call(unpack(ARGV))", fmt.Sprint(len(keys))}, keys, args)...)
	},
}

// A refusal makes the two servers differ, so Redis gets incrd's keys before each command.
func TestNoERRWhereRedisGivesNoError(t *testing.T) {
	t.Parallel()
	redis, _ := testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"))
	for i, rule := range []string{
		"PROTECT auto", "TALLY yes", "PROTECT yes", "MAX 1000", "START 1000", "INCREMENT 10", "CREATE strict", "PAUSED yes",
		"MODE gapless LEDGER yes", "FORMAT {yyyy}-{key}-{n}",
	} {
		t.Run(rule, func(t *testing.T) {
			ours, theirs := resptest.Dial(t, testcluster.Alone(t, testcluster.Options{}).Addr), resptest.Dial(t, redis)
			ours.Expect("SEQ.RULE SET * "+rule, "+OK")
			s, refused := script{Rand: rand.New(rand.NewPCG(uint64(i), 0)), recent: true}, 0
			for range 600 * *seeds {
				if s.IntN(5) == 0 {
					ours.Do(s.fill("SEQ.DROP $key")...) // or the keys would stay at their highest values
				}
				copyKeys(ours, theirs)
				args := s.fill(s.oneOf(s.oneOf(luaTemplates...), s.oneOf(luaTemplates...), s.oneOf(refusedTemplates...), "$flush"))
				before, send := theirs.Do(s.fill("MGET "+keyNames)...), senders[s.IntN(len(senders))]
				if got, want := send(ours, args), send(theirs, args); want.Type != '-' && isError(got, "ERR") {
					t.Errorf("with the values %s, %q gave %s, but Redis says %s", before, args, got, want)
				} else if want.Type != '-' && isError(got, "REFUSED") {
					refused++
				}
			}
			if refused == 0 {
				t.Error("nothing was refused")
			}
		})
	}
}
