package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/snowflake"
)

// leasedWindows has every window that a test was granted.
type leasedWindows []history.WorkerLease

// lease requires a window of Twitter's layout that overlaps none before it.
func (l *leasedWindows) lease(t *testing.T, through *redis.Client, name, holder string, length time.Duration) history.WorkerLease {
	t.Helper()
	reply := redis.NewMapStringStringCmd(t.Context(), "SNOWFLAKE.LEASE", name, holder, length.Milliseconds())
	succeeds(t, through.Process(t.Context(), reply))
	w, fields := history.WorkerLease{Holder: holder}, reply.Val()
	_, err := fmt.Sscan(fields["worker"]+" "+fields["from_ms"]+" "+fields["until_ms"], &w.Worker, &w.FromMs, &w.UntilMs)
	if err != nil || len(fields) != 6 || fields["layout"] != "time:41,worker:10,seq:12" || fields["unit_ms"] != "1" || fields["epoch_ms"] != "1288834974657" {
		t.Fatalf("the lease is %v", fields)
	}
	*l = append(*l, w)
	succeeds(t, history.JudgeWindows(*l))
	return w
}

func continues(t *testing.T, later, earlier history.WorkerLease) {
	t.Helper()
	if later.Worker != earlier.Worker || later.FromMs != earlier.UntilMs {
		t.Fatalf("%+v does not continue %+v", later, earlier)
	}
}

func TestWorkerLeasesThroughAFollowerAndFailovers(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret", Flags: brisk.Flags})
	awaitFormat(dataformat.Newest(), cluster.Nodes...)
	follower := cluster.Follower()
	admin := follower.Client()
	expect(t, admin, "SNOWFLAKE.CREATE shop:a LAYOUT twitter POOL 0 1", "OK")
	expect(t, admin, "SNOWFLAKE.CREATE other LAYOUT twitter POOL 1 2", "OK")
	expect(t, admin, "SEQ.TOKEN ADD the-shops-token shop:*", "OK")
	shop := redis.NewClient(&redis.Options{Addr: follower.Addr, Password: "the-shops-token", MaxRetries: -1, ReadTimeout: testcluster.Patience})
	defer func() { _ = shop.Close() }()
	testcluster.Eventually(t, "the token", func() error { return shop.Ping(t.Context()).Err() })

	t.Log("a token leases from its own generators")
	var windows leasedWindows
	a := windows.lease(t, shop, "shop:a", "a", 2*time.Minute)
	for _, command := range []string{"SNOWFLAKE.LEASE other a", "SNOWFLAKE.RELEASE other a", "SNOWFLAKE.CREATE shop:a LAYOUT twitter POOL 0 9"} {
		mentions(t, do(t, shop, command), "NOPERM")
	}

	t.Log("generators with one layout share their workers")
	b := windows.lease(t, admin, "other", "b", 2*time.Minute)
	mentions(t, do(t, shop, "SNOWFLAKE.LEASE shop:a c"), "NOWORKER all 2 workers", "widen its POOL")
	expect(t, admin, "SNOWFLAKE.RELEASE other b", "1")
	expect(t, admin, "SNOWFLAKE.RELEASE other b", "0")
	continues(t, windows.lease(t, shop, "shop:a", "c", time.Minute), b)
	mentions(t, do(t, admin, "SNOWFLAKE.CREATE own LAYOUT twitter WORKER 2"), "is in the POOL of the generator other")

	t.Log("a holder keeps its worker when the leader crashes, and when all do")
	for _, victims := range [][]*testcluster.Node{{cluster.Leader()}, cluster.Nodes} {
		for _, node := range victims {
			node.Kill()
		}
		for _, node := range victims {
			node.Start()
		}
		through := cluster.Follower().Client()
		testcluster.Eventually(t, "service", func() error { return through.DBSize(t.Context()).Err() })
		next := windows.lease(t, through, "shop:a", "a", time.Minute)
		continues(t, next, a)
		mentions(t, do(t, through, "SNOWFLAKE.LEASE shop:a d"), "NOWORKER")
		a = next
	}
}

// At some error codes, go-redis sends a whole pipeline again by itself.
func TestAFullPoolCostsNoGaplessNumber(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	admin := node.Client()
	configure(t, admin, "SEQ.RULE SET invoice MODE gapless", "SNOWFLAKE.CREATE app LAYOUT twitter POOL 0 0")
	new(leasedWindows).lease(t, admin, "app", "a", 5*time.Minute)
	retrying := redis.NewClient(&redis.Options{Addr: node.Addr, ReadTimeout: testcluster.Patience})
	defer func() { _ = retrying.Close() }()

	pipeline := retrying.Pipeline()
	pipeline.Do(t.Context(), "SNOWFLAKE.LEASE", "app", "b")
	invoice := pipeline.Incr(t.Context(), "invoice")
	if _, err := pipeline.Exec(t.Context()); !redis.HasErrorPrefix(err, "NOWORKER") || invoice.Val() != 1 {
		t.Errorf("the pipeline got the number %d, and the error %v", invoice.Val(), err)
	}
}

func TestWorkerLeasesResumeBeyondThoseThatABackupLacks(t *testing.T) {
	t.Parallel()
	old := testcluster.Alone(t, testcluster.Options{})
	awaitFormat(dataformat.Newest(), old)
	admin, backup := old.Client(), filepath.Join(t.TempDir(), "incrd.backup")
	expect(t, admin, "SNOWFLAKE.CREATE app LAYOUT twitter POOL 0 1", "OK")
	var windows leasedWindows
	windows.lease(t, admin, "app", "a", time.Minute)
	testcluster.MustCLI(t, "backup", backup, "--addr", old.Addr)
	windows.lease(t, admin, "app", "a", op.MaxWindow)
	lost := windows.lease(t, admin, "app", "b", op.MaxWindow)
	old.Kill()

	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	testcluster.MustCLI(t, restoreArgs(backup, node.Dir)...)
	c, err := client.New(client.Options{Addrs: []string{node.Start().Addr}})
	succeeds(t, err)
	defer func() { _ = c.Close() }()
	g := c.NewGenerator("app")
	var id int64
	testcluster.Eventually(t, "an ID", func() (err error) {
		id, err = g.Next(t.Context())
		return err
	})
	if parts, _ := snowflake.Presets()["twitter"].Decode(id); parts.TimestampMs < lost.UntilMs {
		t.Fatalf("ID REPEATED OR WENT BACK: %+v is not beyond %+v", parts, lost)
	}
	w := windows.lease(t, node.Client(), "app", "b", op.MaxWindow)
	if horizonMs := time.Now().Add(op.MaxWindow).UnixMilli(); w.UntilMs > horizonMs {
		t.Fatalf("%+v ends beyond %d", w, horizonMs)
	}
}

func TestCreatingAGeneratorExplainsCommonMistakes(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	awaitFormat(dataformat.Newest(), node)
	admin := node.Client()
	for command, want := range map[string]string{
		"CREATE g LAYOUT time:41,datacenter:5,worker:5,seq:12": "datacenter:5,worker:5 is worker:10",
		"CREATE g LAYOUT twitter DATACENTER 3 WORKER 7":        "are WORKER 103",
		"CREATE g LAYOUT twitter EPOCH 1288834974":             "write 1288834974000 for 2010-11-04",
		"CREATE g LAYOUT twitter POOL 5":                       "such as POOL 0 999",
		"CREATE g LAYOUT twitter POOL 0 1023":                  "own WORKER 1023",
		"LEASE default a":                                      "with POOL <first> <last>",
		"LEASE default a 600001":                               "from 1 to 600000 ms",
	} {
		mentions(t, do(t, admin, "SNOWFLAKE."+command), "REFUSED ", want)
	}
	for _, remedy := range []string{"time:41,worker:10,seq:12 WORKER 103", "twitter EPOCH 1288834974000", "twitter EPOCH 1288834974ms"} {
		expect(t, admin, "SNOWFLAKE.CREATE g LAYOUT "+remedy, "OK")
	}
}
