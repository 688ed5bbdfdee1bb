package e2e

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// sentinelAnswer is how GET-MASTER-ADDR-BY-NAME names a node.
func sentinelAnswer(node *testcluster.Node) string {
	host, port, _ := net.SplitHostPort(node.Addr)
	return fmt.Sprintf("*[%q %q]", host, port)
}

func TestSentinelCommands(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{
		Password: "secret", Flags: []string{"--master-name", "ids", "--election-timeout", "1s"},
	})
	leader := cluster.Leader()
	host, port, _ := net.SplitHostPort(leader.Addr)
	entry := fmt.Sprintf(`["name" "ids" "ip" %q "port" %q … "flags" "master" … "num-other-sentinels" "2" …]`, host, port)
	for _, node := range cluster.Nodes {
		c := resptest.Dial(t, node.SentinelAddr)
		c.Expect("SENTINEL get-master-addr-by-name ids", sentinelAnswer(leader))
		testcluster.Eventually(t, "the other Sentinels", func() error {
			listed := c.Do("SENTINEL", "SENTINELS", "ids")
			for _, other := range cluster.Others(node) {
				host, port, _ := net.SplitHostPort(other.SentinelAddr)
				if len(listed.Items) != 2 || !strings.Contains(listed.String(), fmt.Sprintf(`"ip" %q "port" %q`, host, port)) {
					return fmt.Errorf("got %s", listed)
				}
			}
			return nil
		})
		c.Expect("SENTINEL MASTER ids", "*"+entry)
		c.Expect("SENTINEL MASTERS", "*[*"+entry+"]")
		c.Expect("SENTINEL REPLICAS ids", "*[]")
		c.Expect("SENTINEL SLAVES ids", "*[]")
		c.Expect("SENTINEL GET-MASTER-ADDR-BY-NAME other", "*-1")
		c.Expect("SENTINEL MASTER other", "-ERR No such master with that name")
		c.Expect("SENTINEL SENTINELS other", "-ERR No such master with that name")
		c.Expect("ROLE", `*["sentinel" *["ids"]]`)
		c.Expect("INFO", `"…redis_mode:sentinel…"`)
		c.Expect("AUTH secret", "+OK")
		for _, data := range []string{"INCR a", "GET a", "SNOWFLAKE", "RAFT.STATUS", "SEQ.RULE LIST"} {
			c.Expect(data, "-ERR unknown command …")
		}
		c.Expect("HELLO 3", `%[… "mode" "sentinel" "modules" *[]]`)
		c.Expect("SENTINEL MASTER ids", "%"+entry)
		c.Expect("SENTINEL GET-MASTER-ADDR-BY-NAME other", "_")
	}
}

func TestSentinelOfLoneNode(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	c := resptest.Dial(t, node.SentinelAddr)
	c.Expect("SENTINEL GET-MASTER-ADDR-BY-NAME incrd", sentinelAnswer(node))
	c.Expect("SENTINEL SENTINELS incrd", "*[]")
}

func TestSentinelThroughFailover(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := testcluster.Start(t, 3, testcluster.Options{Flags: []string{"--election-timeout", "1s"}})
			old := cluster.Leader()
			survivors := cluster.Others(old)
			asker, byName, byPattern := resptest.Dial(t, survivors[0].SentinelAddr),
				resptest.Dial(t, survivors[0].SentinelAddr), resptest.Dial(t, survivors[1].SentinelAddr)
			for _, c := range []*resptest.Conn{byName, byPattern} {
				c.Expect("SENTINEL GET-MASTER-ADDR-BY-NAME incrd", sentinelAnswer(old))
			}
			byName.Expect("SUBSCRIBE +switch-master", `*["subscribe" "+switch-master" :1]`)
			byPattern.Expect("HELLO 3", "%[…]")
			byPattern.Expect("PSUBSCRIBE *", `>["psubscribe" "*" :1]`)

			old.Signal(signal)
			if signal == syscall.SIGKILL {
				old.Wait()
			} else if _, err := syscall.Wait4(old.Pid(), nil, syscall.WUNTRACED, nil); err != nil {
				t.Fatal(err)
			}
			// The survivors have yet to miss their leader, so this answer has to be held.
			held := asker.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "incrd").String()
			cluster.Nodes = survivors
			next := cluster.Leader()
			if held != sentinelAnswer(next) {
				t.Fatalf("got %s; the leader was %s and is %s", held, old.Addr, next.Addr)
			}
			change := strings.ReplaceAll("incrd "+old.Addr+" "+next.Addr, ":", " ")
			byName.ExpectReply(fmt.Sprintf(`*["message" "+switch-master" %q]`, change))
			byPattern.ExpectReply(fmt.Sprintf(`>["pmessage" "*" "+switch-master" %q]`, change))
		})
	}
}
