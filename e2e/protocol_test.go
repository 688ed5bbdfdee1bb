package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestProtocolWithoutPassword(t *testing.T) {
	t.Parallel()
	c := resptest.Dial(t, testcluster.Alone(t, testcluster.Options{}).Addr)
	c.Expect("AUTH any", "-ERR AUTH <password> called without any password configured for the default user. …")
	c.Expect("AUTH default any", "+OK")
	c.Expect("HELLO 3 AUTH default any", `%["server" …]`)
	c.Expect("RESET", "+RESET")
	c.Expect("GET a", "$-1")
}

func TestProtocolWithoutCluster(t *testing.T) {
	t.Parallel()
	node := testcluster.New(t, 3, testcluster.Options{}).Nodes[0].Start()
	c, sentinel := resptest.Dial(t, node.Addr), resptest.Dial(t, node.SentinelAddr)
	c.Expect("PING", "+PONG")
	c.Expect("INFO raft", `"…raft_role:waiting…"`)
	c.Expect("UUID", `"…-7…-…"`)
	sentinel.Send("SENTINEL GET-MASTER-ADDR-BY-NAME incrd\r\n")
	// The last block must not run unguarded, now that its WATCH has failed.
	c.Send("INCR a\r\nMULTI\r\nINCR a\r\nEXEC\r\nWATCH a\r\nMULTI\r\nINCR a\r\nEXEC\r\n")
	for _, want := range []string{"-LOADING …incrd init…", "+OK", "+QUEUED", "-LOADING …", "-LOADING …", "+OK", "+QUEUED", "*-1"} {
		c.ExpectReply(want)
	}
	sentinel.ExpectReply("-LOADING …")
}

func TestProtocolAcrossNodes(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{Flags: []string{"--election-timeout", "1s"}})
	dialAll := func(t *testing.T) (conns []*resptest.Conn) {
		for _, node := range cluster.Nodes {
			conns = append(conns, resptest.Dial(t, node.Addr))
		}
		return conns
	}

	t.Run("nothing comes between the commands of a block", func(t *testing.T) {
		const blocks = 300
		conns := dialAll(t)
		for _, c := range conns {
			c.Send(strings.Repeat("MULTI\r\nINCR left\r\nINCR right\r\nEXEC\r\n", blocks))
		}
		for _, c := range conns {
			for range blocks {
				c.ExpectReply("+OK")
				c.ExpectReply("+QUEUED")
				c.ExpectReply("+QUEUED")
				if r := c.Reply(); len(r.Items) != 2 || r.Items[0].Text != r.Items[1].Text {
					t.Fatalf("EXEC answered %s", r)
				}
			}
		}
		conns[0].Expect("GET left", strconv.Quote(strconv.Itoa(blocks*len(conns))))
	})

	t.Run("one of several watchers wins", func(t *testing.T) {
		conns := dialAll(t)
		for round := range 20 {
			for _, c := range conns {
				c.Expect("WATCH contested", "+OK")
			}
			for _, c := range conns {
				c.Send("MULTI\r\nINCR contested\r\nEXEC\r\n")
			}
			var got []string
			for _, c := range conns {
				c.ExpectReply("+OK")
				c.ExpectReply("+QUEUED")
				got = append(got, c.Reply().String())
			}
			if slices.Sort(got); !slices.Equal(got, []string{"*-1", "*-1", fmt.Sprintf("*[:%d]", round+1)}) {
				t.Fatalf("round %d: %v", round, got)
			}
		}
	})

	t.Run("a scan may move between nodes while keys come and go", func(t *testing.T) {
		conns, want, got := dialAll(t), map[string]int{}, map[string]int{}
		for i := range 40 {
			want[fmt.Sprint("scan:", i)] = 1
			conns[0].Expect(fmt.Sprintf("SET scan:%d 1", i), "+OK")
			conns[0].Expect(fmt.Sprintf("SET passing:%d 1 EX 1000", i), "+OK")
		}
		for cursor, page := "0", 0; page == 0 || cursor != "0"; page++ {
			c := conns[page%len(conns)]
			r := c.Do("SCAN", cursor, "MATCH", "scan:*", "COUNT", "7")
			if cursor = r.Items[0].Text; len(r.Items[1].Items) > 7 {
				t.Fatalf("COUNT 7 gave %s", r)
			}
			for _, key := range r.Items[1].Items {
				got[key.Text]++
			}
			c.Expect(fmt.Sprintf("DEL passing:%d", page), ":1")
			c.Expect(fmt.Sprintf("INCR new:%d", page), ":1")
		}
		if !maps.Equal(got, want) {
			t.Fatalf("the scan found %v", got)
		}
	})

	t.Run("a day's key with INCR and EXPIRE needs few commits", func(t *testing.T) {
		const orders = 300
		c := resptest.Dial(t, cluster.Leader().Addr)
		before := c.Info("raft_commit_index")
		for i := range orders {
			c.Expect("INCR today", fmt.Sprint(":", i+1))
			c.Expect("EXPIRE today 86400", ":1")
		}
		if commits := c.Info("raft_commit_index") - before; commits > orders/4 {
			t.Fatalf("%d orders took %d commits", orders, commits)
		}
	})

	t.Run("keys that expire leave every node's store", func(t *testing.T) {
		const keys = 3000
		conns := dialAll(t)
		conns[0].Expect("SEQ.RULE SET * REWIND allow", "+OK")
		conns[0].Expect("FLUSHALL", "+OK")
		conns[0].Expect("INCR stays", ":1")
		var pipeline strings.Builder
		for i := range keys {
			fmt.Fprintf(&pipeline, "INCR second:%d\r\nPEXPIRE second:%[1]d 100\r\n", i)
		}
		conns[0].Send(pipeline.String())
		for range 2 * keys {
			conns[0].ExpectReply(":1")
		}
		conns[0].Expect("INCR last", ":1")
		for _, node := range cluster.Nodes {
			node.AwaitInfo("db0", "keys=2,expires=0,avg_ttl=0")
		}
	})
}
