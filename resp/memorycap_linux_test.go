package resp

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// memoryCap is less than docs/reference/deployment.md allows for the heap and the clients' buffers.
const memoryCap = 1 << 30

// A flood is clients that each send a request and never read.
type flood struct {
	name    string
	prepare func(*resptest.Conn)
	clients int
	request func(client int) string
	// forwarded sends the requests through a follower. stalled also leaves that follower without a quorum.
	forwarded, stalled bool
}

func always(request string) func(int) string { return func(int) string { return request } }

func floods(t *testing.T) []flood {
	long := strings.Repeat("x", 1000)
	ledger := func(c *resptest.Conn) { fillLedger(t, c) }
	functions := func(client int) string {
		return resptest.Encode("EVAL", fmt.Sprintf("local t = {%s} return %d", strings.Repeat("function() end, ", 1900), client), "0")
	}
	longReplies := strings.Repeat(numbered(1, 2, `EVAL "return string.rep(ARGV[1], 250000)" 0 %d`), 16)
	return []flood{
		{name: "compiled scripts", clients: 80, request: functions},
		{name: "logged look-ups", prepare: ledger, clients: 10, request: always("MULTI\r\n" + lookUps(33_000) + "EXEC\r\n")},
		{name: "forwarded look-ups", prepare: ledger, clients: 20, request: always("MULTI\r\n" + lookUps(16_000) + "EXEC\r\n"), forwarded: true},
		{name: "pipelined look-ups", prepare: ledger, clients: 400, request: always(lookUps(2000))},
		{name: "ledger pages", prepare: ledger, clients: 400, request: always(strings.Repeat("SEQ.LEDGER k COUNT 1000\r\n", 4)), forwarded: true},
		{name: "script replies", clients: 250, request: always(resptest.Encode("ECHO", strings.Repeat(long, 17)) + longReplies)},
		{name: "forwarded scripts", clients: 3000, request: always(numbered(1, 2, `EVAL "return string.rep(ARGV[1], 250000)" 0 %d`)), forwarded: true},
		{name: "short blocks", prepare: ledger, clients: 1500, request: always("MULTI\r\n" + numbered(1, 300, "SEQ.LOOKUP k %d") + "EXEC\r\n")},
		{
			name: "keys", prepare: func(c *resptest.Conn) { each(t, c, 15_000, "INCR %d"+long) },
			clients: 100, request: always("KEYS *\r\nSCAN 0 COUNT 100000\r\n"),
		},
		{
			name: "rules", prepare: func(c *resptest.Conn) { each(t, c, 60_000, "SEQ.RULE SET r%d FORMAT {code:8}") },
			clients: 20, request: always("SEQ.RULE LIST\r\n"),
		},
		{name: "client lists", clients: 1500, request: always(strings.ReplaceAll(
			"CLIENT SETNAME x\r\nCLIENT SETINFO LIB-NAME x\r\nCLIENT SETINFO LIB-VER x\r\n", "x", long[:256]) + strings.Repeat("CLIENT LIST\r\n", 4))},
		{name: "waiting pipelines", clients: 5000, request: always(strings.Repeat("GET k\r\n", 1100)), forwarded: true, stalled: true},
		{
			name: "local keys", prepare: func(c *resptest.Conn) { c.Expect("SEQ.RULE SET local:* MODE local", "+OK") }, clients: 4,
			request: func(client int) string {
				return "MULTI\r\n" + numbered(client*16_000, 16_000, "INCR local:%d") + "EXEC\r\n"
			},
		},
	}
}

func TestNoFloodEndsANodeUnderACapOnMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("each flood takes seconds")
	}
	defer testcluster.RemoveBuilds()
	// The race detector's own memory would not fit under the cap.
	options := testcluster.Options{Binary: testcluster.BuildUnreleased(t), Flags: []string{"--election-timeout", "1s"}}
	for i, f := range floods(t) {
		t.Run(f.name, func(t *testing.T) { floods(t)[i].run(t, options) })
	}
}

func (f *flood) run(t *testing.T, options testcluster.Options) {
	cluster := testcluster.Start(t, 1+count(f.forwarded), options)
	leader := cluster.Leader()
	target := slices.Concat(cluster.Others(leader), cluster.Nodes)[0]
	for _, node := range cluster.Nodes {
		node.CapMemory(memoryCap)
	}
	if f.prepare != nil {
		f.prepare(resptest.Dial(t, leader.Addr))
	}
	clients := make([]*resptest.Conn, f.clients)
	for i := range clients {
		clients[i] = resptest.Dial(t, target.Addr)
	}
	if f.stalled {
		leader.Kill()
	}
	var senders sync.WaitGroup
	for i, c := range clients {
		senders.Go(func() { _ = c.Offer(f.request(i)) }) // the server may close the connection
	}
	senders.Wait()
	awaitRest(t, target)
	if f.stalled {
		leader.Start()
		cluster.Leader()
	}
	// A follower may be at rest while its leader still works through the flood.
	for _, node := range cluster.Nodes {
		awaitRest(t, node)
	}
	for i, node := range cluster.Nodes {
		resptest.Dial(t, node.Addr).Expect("INCR survivor", fmt.Sprint(":", i+1))
		usage := usageOf(t, node)
		t.Logf("%s has taken %d MiB of its cap, and its resident size peaked at %d MiB", node.Name, usage.Data>>20, usage.PeakResident>>20)
	}
	for _, c := range clients {
		_ = c.Close()
	}
	target.AwaitInfo("client_buffer_bytes", "0")
}
