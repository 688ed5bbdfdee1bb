package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// Every site has this file. All of them use the same keys, as if each key fed one column.
const sitesFile = `
rules:
  "ordered:*": {start: 1000}
  strided: {increment: 3, offset: 1}
  local: {mode: local}
  invoice: {mode: gapless, ledger: yes, format: "INV-{site}-{n:6}"}
  dated: {format: "{yyyy}{mm}{dd}{site:2}-{n}"}
  code: {format: "{site}-{code:6}"}
  local-code: {mode: local, format: "{site}/{code:6}"}
  central: {mode: gapless, site: 1}
generators:
  web: {layout: "time:41,worker:4,seq:8"}
  app: {layout: discord, pool: [0, 99]}
`

// A scheme is one way to take IDs. ids turns a reply into the IDs that it gives.
type scheme struct {
	column  string
	command []any
	ids     func(reply any) []string
}

func oneID(reply any) []string { return []string{fmt.Sprint(reply)} }

func idsFromTo(first, last, step int64) (ids []string) {
	for id := first; id <= last; id += step {
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	return ids
}

func siteSchemes() []scheme {
	blockOf := func(n, step int64) func(any) []string {
		return func(reply any) []string { return idsFromTo(reply.(int64)-(n-1)*step, reply.(int64), step) }
	}
	const readAndAdd = "local v = redis.call('GET', KEYS[1]) or 0; redis.call('INCRBY', KEYS[1], 5); return v + 5"
	schemes := []scheme{
		{"plain", words("INCRBY plain 7"), blockOf(7, 1)},
		{"plain", []any{"EVAL", readAndAdd, 1, "plain"}, blockOf(5, 1)},
		{"strided", words("INCRBY strided 4"), blockOf(4, 3)},
		{"ranges", words("SEQ.RANGE ranges 20"), func(reply any) []string {
			bounds := reply.([]any)
			return idsFromTo(bounds[0].(int64), bounds[1].(int64), bounds[2].(int64))
		}},
		// A holder may use each millisecond of its window.
		{"app", words("SNOWFLAKE.LEASE app pod 20"), func(reply any) (ids []string) {
			lease := reply.(map[any]any)
			for _, ms := range idsFromTo(lease["from_ms"].(int64), lease["until_ms"].(int64)-1, 1) {
				ids = append(ids, fmt.Sprint(lease["worker"], "@", ms))
			}
			return ids
		}},
	}
	for _, command := range []string{
		"INCR plain", "INCR ordered:1", "INCR local", "INCR imported", "INCR central", "SEQ.NEXT invoice", "SEQ.NEXT dated", "SEQ.NEXT code",
		"SEQ.NEXT local-code", "SNOWFLAKE default", "SNOWFLAKE web", "SNOWFLAKE app",
	} {
		schemes = append(schemes, scheme{strings.Fields(command)[1], words(command), oneID})
	}
	return schemes
}

// columns has every ID that any site has acknowledged.
type columns struct {
	t       *testing.T
	schemes []scheme

	mu     sync.Mutex
	issuer map[[2]string]int // by column and ID
	served map[[2]int]int    // by site and scheme
}

func (c *columns) insert(site, scheme int, reply any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.served[[2]int{site, scheme}]++
	for _, id := range c.schemes[scheme].ids(reply) {
		row := [2]string{c.schemes[scheme].column, id}
		if earlier, taken := c.issuer[row]; taken && !c.t.Failed() {
			c.t.Errorf("the sites %d and %d have both issued %v", earlier, site, row)
		}
		c.issuer[row] = site
	}
}

// load takes IDs from a node until stop is called. Errors are expected while nodes are down.
func (c *columns) load(site int, node *testcluster.Node) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	client, running := node.Client(), new(sync.WaitGroup)
	running.Go(func() {
		for pace := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-pace {
			pipeline, replies := client.Pipeline(), []*redis.Cmd{}
			for _, s := range c.schemes {
				replies = append(replies, pipeline.Do(ctx, s.command...))
			}
			_, _ = pipeline.Exec(ctx)
			for i, reply := range replies {
				if reply.Err() == nil && reply.Val() != nil {
					c.insert(site, i, reply.Val())
				}
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// flow waits until every site has served every scheme that it may some more times.
func (c *columns) flow() {
	c.t.Helper()
	c.mu.Lock()
	clear(c.served)
	c.mu.Unlock()
	testcluster.Eventually(c.t, "IDs of every scheme", func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		for site := range 3 {
			for i, s := range c.schemes {
				if c.served[[2]int{site, i}] < 20 && (s.column != "central" || site == 1) {
					return fmt.Errorf("site %d has not served %v", site, s.command)
				}
			}
		}
		return nil
	})
}

// lastInvoice is the highest number among a site's invoices.
func (c *columns) lastInvoice(site int) (last int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for row := range c.issuer {
		if digits, ok := strings.CutPrefix(row[1], fmt.Sprintf("INV-%d-", site)); ok {
			n, _ := strconv.ParseInt(digits, 10, 64)
			last = max(last, n)
		}
	}
	return last
}

// aloneAtSite starts a node that stands alone, and was founded with a site.
func aloneAtSite(t *testing.T, site int, opts testcluster.Options) *testcluster.Node {
	t.Helper()
	node := testcluster.NewNode(t, "alone", opts)
	testcluster.MustCLI(t, "init", "--data", node.Dir, "--site", strconv.Itoa(site))
	return node.Start()
}

func TestThreeSitesNeverIssueTheSameID(t *testing.T) {
	t.Parallel()
	cluster := testcluster.New(t, 3, testcluster.Options{Flags: calmElections})
	for _, node := range cluster.Nodes {
		node.Start()
	}
	testcluster.MustCLI(t, "init", "--addr", cluster.Nodes[0].Addr, "--site", "1")
	// Site 0 has counted before it takes its site, and site 2 will be lost.
	first, lost := testcluster.Alone(t, testcluster.Options{}), aloneAtSite(t, 2, testcluster.Options{})
	c := &columns{t: t, schemes: siteSchemes(), issuer: map[[2]string]int{}, served: map[[2]int]int{}}
	c.insert(0, 0, number(t, first.Client(), "INCRBY plain 7"))
	configure(t, first.Client(), "SEQ.SITE 0")

	file, sites := fileWith(t, sitesFile), []*testcluster.Node{first, cluster.Nodes[0], lost}
	for _, node := range sites {
		testcluster.MustCLI(t, "apply", file, "--addr", node.Addr)
	}
	mentions(t, testcluster.MustCLI(t, "compare", first.Addr, cluster.Nodes[1].Addr, lost.Addr), "cannot issue the same ID")
	oldSystem := writeExport(t, "key,value\nimported,5000\n")
	mustImport(t, first, oldSystem)
	mustImport(t, lost, oldSystem)

	c.load(0, first)
	for _, node := range cluster.Nodes {
		c.load(1, node)
	}
	stop := c.load(2, lost)
	c.flow()
	for _, key := range []string{"code", "local-code", "invoice"} {
		if got := do(t, lost.Client(), "INCR "+key); !strings.Contains(got, "SEQ.NEXT") {
			t.Fatalf("%s gave the bare number %s, which every site has", key, got)
		}
	}
	backup := filepath.Join(t.TempDir(), "backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", lost.Addr)
	for _, node := range []*testcluster.Node{first, cluster.Leader(), lost} {
		node.Kill()
		node.Start()
	}
	c.flow()

	lost.Kill()
	stop()
	restored := testcluster.NewNode(t, "restored", testcluster.Options{})
	mentions(t, testcluster.MustCLI(t, "restore", backup, "--data", restored.Dir, "--skip", "100000"), "site 2")
	restored.Start()
	mentions(t, testcluster.MustCLI(t, "apply", file, "--prune", "--addr", restored.Addr), "nothing to change")
	number(t, restored.Client(), fmt.Sprint("SEQ.RAISE invoice ", c.lastInvoice(2)))
	c.load(2, restored)
	c.flow()
}

func TestAClusterHasItsSiteFromItsFirstID(t *testing.T) {
	t.Parallel()
	cluster := testcluster.New(t, 3, testcluster.Options{Flags: calmElections})
	cluster.Nodes[2].Flags = []string{"--max-format", "2"}
	for _, node := range cluster.Nodes {
		node.Start()
	}
	initAs := func(site string) []string { return []string{"init", "--addr", cluster.Nodes[0].Addr, "--site", site} }
	failsInOneLine(t, initAs("16"), "0 to 15")
	failsInOneLine(t, initAs("3"), "n3 does not allow")
	cluster.Nodes[2].Stop()
	cluster.Nodes[2].Flags = calmElections
	cluster.Nodes[2].Start()

	client := cluster.Nodes[0].Client()
	configure(t, client, "RAFT.INIT 3")
	if id := number(t, client, "INCR orders"); id != 300000000000001 {
		t.Fatalf("the first ID is %d", id)
	}
	testcluster.MustCLI(t, initAs("3")...)
	failsInOneLine(t, initAs("4"), "site 3 for good")
	expect(t, client, "SEQ.SITE", "3")
	mentions(t, testcluster.MustCLI(t, "status", "--addr", cluster.Nodes[1].Addr), ", site 3,")
}

func TestCompareFailsIfClustersCouldCollide(t *testing.T) {
	t.Parallel()
	a, b := aloneAtSite(t, 0, testcluster.Options{Password: "first"}), testcluster.Alone(t, testcluster.Options{Password: "second"})
	compare := func(wantOK bool, parts ...string) {
		t.Helper()
		out, ok := testcluster.CLI(t, "compare", a.Addr, b.Addr, "--password-files", fileWith(t, "first")+","+fileWith(t, "second"))
		if mentions(t, out, parts...); ok != wantOK {
			t.Fatalf("success is %t:\n%s", ok, out)
		}
	}
	expect(t, b.Client(), "SEQ.SITE", "(nil)")
	compare(false, "without a site")
	configure(t, b.Client(), "SEQ.SITE 1", "SEQ.RULE SET order:* START 5", "SEQ.TOKEN ADD a-secret order:* NAME shop")
	compare(true, "+ rule order:*: start 5", "+ token shop")
	configure(t, b.Client(), "SEQ.RULE SET order:* SITE any")
	compare(false, "no rule and the rule order:*")
	out, _ := testcluster.CLI(t, "compare", a.Addr, a.Addr, "--password", "first")
	mentions(t, out, "of one cluster")
}
