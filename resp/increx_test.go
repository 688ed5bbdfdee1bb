package resp

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
)

func TestHotIncrExNeedsFewCommits(t *testing.T) {
	t.Parallel()
	cfg := nodeConfig(t)
	_, dial := servePipes(t, Serve, cfg)
	c := dial()
	const calls, limit = 300, 200
	for key, expiry := range map[string]string{"fixed": "EX 1000 ENX", "sliding": "EX 1000", "lasting": ""} {
		c.Expect("SET "+key+" 0", "+OK")
		before := cfg.Node.Store().State().Applied
		for i := 1; i <= calls; i++ {
			c.Expect(fmt.Sprintf("INCREX %s UBOUND %d %s", key, limit, expiry), fmt.Sprintf("*[:%d :%d]", min(i, limit), count(i <= limit)))
		}
		if commits := cfg.Node.Store().State().Applied - before; commits > calls/5 {
			t.Errorf("%d calls on the %s key took %d commits", calls, key, commits)
		}
		c.Expect("INCREX "+key+" BYINT 0", fmt.Sprintf("*[:%d :0]", limit))
	}
}

func TestIncrExOnAGaplessKeyReservesNothing(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("SEQ.RULE SET k MODE gapless", "+OK")
	const limit = 50
	for i := 1; i <= limit; i++ {
		c.Expect("INCREX k UBOUND 55", fmt.Sprintf("*[:%d :1]", i))
	}
	c.Expect("SEQ.INFO k", `*["value" :50 "reserved" :50 …]`)
	c.Expect("INCREX k BYINT 10 UBOUND 55", "*[:50 :0]")
	c.Expect("INCREX k BYINT 10 UBOUND 55 SATURATE", "*[:55 :5]")
	c.Expect("INCREX k BYINT -1", "-REFUSED refusing to rewind …")
	c.Expect("INCREX k UBOUND 3 SATURATE", "-REFUSED refusing to rewind …")
	c.Expect("INCR k", ":56")
	c.Expect("SEQ.INFO k", `*["value" :56 "reserved" :56 …]`)
}

func TestIncrExOnALocalKeyStaysClearOfTheNodesRanges(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("SEQ.RULE SET k MODE local STEP 1000", "+OK")
	c.Expect("INCR k", ":1")
	c.Expect("INCREX k UBOUND 500", "*[:"+c.Do("GET", "k").Text+" :0]") // the bound applies to the end of the node's range
	c.Expect("INCREX k EX 1000", "-REFUSED refusing to delete or expire …")
	c.Expect("INCREX k BYINT -1", "-REFUSED refusing to rewind …")
	last := 1
	for range 20 {
		reply := c.Do("INCREX", "k", "BYINT", "3")
		if len(reply.Items) != 2 || reply.Items[1].Text != "3" {
			t.Fatalf("got %s", reply)
		}
		end, _ := strconv.Atoi(reply.Items[0].Text)
		next, _ := strconv.Atoi(c.Do("INCR", "k").Text)
		if end-3 < last || next <= end {
			t.Fatalf("after %d, INCREX gave %s and then INCR %d", last, reply, next)
		}
		last = next
	}
}
