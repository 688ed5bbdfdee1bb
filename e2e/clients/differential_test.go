//go:build clients

package clients

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

var seeds = flag.Int("seeds", 1, "how many scripts the differential test runs in each mode")

// A twin is a connection to incrd and one to Redis, which are sent the same.
type twin struct {
	ours, theirs *resptest.Conn
	script       script
	queued       [][]string
}

// agree reports whether two replies to a command are the same, but for the
// order of keys and the time that has passed between them.
func (w *twin) agree(args []string, ours, theirs resptest.Reply) bool {
	byText := func(a, b resptest.Reply) int { return strings.Compare(a.Text, b.Text) }
	switch name := args[0]; {
	case ours.Type != theirs.Type || len(ours.Items) != len(theirs.Items):
		return false
	case name == "NOPE" && len(args) == 1 && theirs.Text == "ERR unknown command 'NOPE'":
		theirs.Text += ", with args beginning with: " // as Redis 7 has it
	case name == "EXEC" && len(ours.Items) > 0:
		for i := range ours.Items {
			if !w.agree(w.queued[i], ours.Items[i], theirs.Items[i]) {
				return false
			}
		}
		return true
	case name == "SCAN" && ours.Type == '*':
		slices.SortFunc(ours.Items[1].Items, byText)
		slices.SortFunc(theirs.Items[1].Items, byText)
	case name == "KEYS":
		slices.SortFunc(ours.Items, byText)
		slices.SortFunc(theirs.Items, byText)
	case ours.Type == ':' && (strings.HasSuffix(name, "TTL") || strings.HasSuffix(name, "EXPIRETIME")):
		a, _ := strconv.ParseInt(ours.Text, 10, 64) // the reader has checked both
		b, _ := strconv.ParseInt(theirs.Text, 10, 64)
		second := int64(1)
		if name[0] == 'P' {
			second = 1000
		}
		if a > 0 && b > 0 && (strings.HasSuffix(name, "TTL") || b < farFuture*second) {
			return max(a-b, b-a) <= int64(testcluster.Patience.Seconds())*second
		}
	}
	return ours.String() == theirs.String()
}

// run sends both servers a pipeline, and adds it to the history.
func (w *twin) run(t *testing.T, commands [][]string, history *[]string) {
	var request strings.Builder
	for _, args := range commands {
		request.WriteString(resptest.Encode(args...))
	}
	w.ours.Send(request.String())
	w.theirs.Send(request.String())
	for _, args := range commands {
		ours, theirs := w.ours.Reply(), w.theirs.Reply()
		*history = append(*history, fmt.Sprintf("%s %q: %s", portOf(w.ours.LocalAddr().String()), args, ours))
		if !w.agree(args, ours, theirs) {
			t.Fatalf("after %d commands:\n%s\nbut Redis says: %s", len(*history), strings.Join((*history)[max(len(*history)-40, 0):], "\n"), theirs)
		}
		if args[0] == "MULTI" && ours.Text == "OK" {
			w.queued = nil
		} else if ours.Text == "QUEUED" {
			w.queued = append(w.queued, args)
		}
	}
}

func TestSameRepliesAsRedis(t *testing.T) {
	t.Parallel()
	follower := stableCluster(t, "").Follower()
	resptest.Dial(t, follower.Addr).Expect("SEQ.RULE SET * TALLY yes", "+OK")
	for build, prefix := range redisTools {
		t.Run(build, func(t *testing.T) {
			redis, _ := testcluster.Redis(t, testcluster.Tool(t, prefix+"redis-server"))
			for run := range 4 * *seeds {
				protocol, pipelined := strconv.Itoa(2+run%2), run%4 >= 2
				t.Run(fmt.Sprintf("seed=%d/RESP%s/pipelined=%t", run, protocol, pipelined), func(t *testing.T) {
					random := rand.New(rand.NewPCG(uint64(run), 0))
					var twins [2]*twin
					var history []string
					for i := range twins {
						twins[i] = &twin{ours: resptest.Dial(t, follower.Addr), theirs: resptest.Dial(t, redis), script: script{Rand: random, recent: build == "redis-8"}}
						twins[i].ours.Expect("HELLO "+protocol, `…"proto" :`+protocol+"…")
						twins[i].theirs.Expect("HELLO "+protocol, `…"proto" :`+protocol+"…")
						twins[i].run(t, [][]string{{"FLUSHALL"}, {"SCRIPT", "FLUSH"}}, &history)
					}
					twins[0].script.other, twins[1].script.other = &twins[1].script, &twins[0].script
					// A pipeline takes one commit, where its commands alone take one each.
					for range map[bool]int{false: 60, true: 300}[pipelined] {
						w := twins[random.IntN(len(twins))]
						var commands [][]string
						for range 1 + random.IntN(60) {
							commands = append(commands, w.script.next()...)
						}
						depth := 1
						if pipelined {
							depth = len(commands)
						}
						for pipeline := range slices.Chunk(commands, depth) {
							w.run(t, pipeline, &history)
						}
					}
				})
			}
		})
	}
}
