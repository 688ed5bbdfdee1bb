package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/smalldisk"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	shortOfDisk     = "REFUSED the cluster is short of disk"
	refusalBegins   = "refusing to grow the store"
	refusalEnds     = "the store may grow again"
	smallDiskToken  = "the-token"
	diskFullSeries  = `store_full{cause="disk"}`
	floodersAtOnce  = 8
	commandsInFlood = 1000
	pipelinesEach   = 100 // which is several times what fills any disk here
)

// onSmallDisks starts a cluster, or a lone node, with a disk of so many MB for each node. The result is nil in the
// process that only runs the test again in a namespace.
func onSmallDisks(t *testing.T, build func(testcluster.T) string, megabytes ...uint64) *testcluster.Cluster {
	t.Parallel()
	if dir, _ := smalldisk.Enter(t); dir == "" {
		return nil
	}
	var disks []string
	for _, size := range megabytes {
		dir, _ := smalldisk.Add(t, size*1e6)
		disks = append(disks, dir)
	}
	c := testcluster.New(t, len(disks), testcluster.Options{Binary: build(t), Flags: unhurried.Flags})
	for i, node := range c.Nodes {
		node.Dir = filepath.Join(disks[i], "data")
	}
	if len(disks) == 1 {
		c.Nodes[0].Join = nil
		c.Nodes[0].Start()
	} else {
		c.Found()
	}
	admin := c.Leader().Client()
	configure(t, admin, "SEQ.TOKEN ADD "+smallDiskToken+" *", "SEQ.RULE SET invoice MODE gapless")
	expect(t, admin, "INCR orders", "1")
	expect(t, admin, "INCR invoice", "1")
	return c
}

func newKeys(length int) func() []any {
	return func() []any { return []any{"INCR", fmt.Sprintf("junk:%0*x", length-len("junk:"), rand.Uint64())} }
}

// flood sends pipelines with a token, or none, through a node, until enough says so. It returns how many commands worked.
// How long that takes depends on the machine, so it fails when it has sent too much, or waited too long for a reply.
func flood(t *testing.T, node *testcluster.Node, token string, command func() []any, enough func(err error) bool) int64 {
	t.Helper()
	ctx, giveUp := context.WithCancelCause(t.Context())
	defer giveUp(nil)
	client := redis.NewClient(&redis.Options{Addr: node.Addr, Password: token, MaxRetries: -1, ReadTimeout: testcluster.Patience})
	defer func() { _ = client.Close() }()
	var done atomic.Bool
	var worked atomic.Int64
	var flooders sync.WaitGroup
	for range floodersAtOnce {
		flooders.Go(func() {
			for sent := 0; sent < pipelinesEach && !done.Load() && ctx.Err() == nil && node.Running(); sent++ {
				pipe := client.Pipeline()
				for range commandsInFlood {
					pipe.Do(ctx, command()...)
				}
				replies, err := pipe.Exec(ctx)
				for _, reply := range replies {
					if reply.Err() == nil {
						worked.Add(1)
					}
				}
				if errors.Is(err, os.ErrDeadlineExceeded) {
					giveUp(err)
					return
				}
				done.CompareAndSwap(false, enough(err))
			}
		})
	}
	if flooders.Wait(); !done.Load() || ctx.Err() != nil {
		t.Fatalf("the flood through %s has stalled or not had its effect after %d commands: %v", node.Name, worked.Load(), context.Cause(ctx))
	}
	return worked.Load()
}

// floodUntilRefused goes on until a node has logged the refusal, and then for so many pipelines more.
func floodUntilRefused(t *testing.T, node *testcluster.Node, command func() []any, more int64) int64 {
	t.Helper()
	var refused atomic.Int64
	return flood(t, node, smallDiskToken, command, func(err error) bool {
		log := node.Log.String()
		return err != nil && strings.HasPrefix(err.Error(), shortOfDisk) &&
			strings.Count(log, refusalBegins) > strings.Count(log, refusalEnds) && refused.Add(1) > more
	})
}

// servesWithoutGrowing requires nodes to be ready and to serve existing keys, but no new one.
func servesWithoutGrowing(t *testing.T, nodes ...*testcluster.Node) {
	t.Helper()
	for _, node := range nodes {
		if !node.Running() {
			t.Fatalf("%s has ended", node.Name)
		}
		awaitSeries(t, node, map[string]float64{diskFullSeries: 1})
	}
	for _, node := range nodes {
		awaitWeb(t, node, "GET /readyz", http.StatusOK)
		client := node.Client()
		number(t, client, "INCR orders")
		number(t, client, "INCR invoice")
		number(t, client, "SNOWFLAKE")
		mentions(t, do(t, client, "INCR new"), shortOfDisk)
	}
}

func awaitNewKey(t *testing.T, node *testcluster.Node) {
	t.Helper()
	client := node.Client()
	testcluster.Eventually(t, "room for a key", func() error { return client.Incr(t.Context(), fmt.Sprint("later:", rand.Uint64())).Err() })
}

func TestNoTokenFillsTheDisksWithKeys(t *testing.T) {
	testcluster.FullOnly(t, "fills three disks twice")
	// A release's build takes the floods several times as fast. The other tests here have the race detector.
	c := onSmallDisks(t, testcluster.BuildUnreleased, 150, 150, 150)
	if c == nil {
		return
	}
	follower := c.Follower()
	short := floodUntilRefused(t, follower, newKeys(21), 20)
	servesWithoutGrowing(t, c.Nodes...)
	mentions(t, testcluster.MustCLI(t, "status", "--addr", follower.Addr), "is short of disk")

	for _, node := range c.Nodes {
		expect(t, node.Client(), "RAFT.SNAPSHOT", "OK")
		node.Kill()
	}
	for _, node := range c.Nodes {
		node.Start()
	}
	admin := c.Leader().Client()
	mentions(t, do(t, admin, "SEQ.DROPALL junk:*"), "REFUSED refusing to delete junk:", "FORCE")
	expect(t, admin, "SEQ.DROPALL junk:* FORCE", "OK")
	testcluster.Eventually(t, "the keys to go", func() error {
		if keys := do(t, admin, "DBSIZE"); keys != "2" {
			return errors.New(keys)
		}
		return nil
	})
	awaitNewKey(t, follower)

	// The files have kept their pages. Refused commands with long keys also write more log than a disk holds.
	long := floodUntilRefused(t, follower, newKeys(1000), 150)
	// Existing keys may still get deadlines, which make the store half as large again.
	keys := admin.Keys(t.Context(), "junk:*").Val()
	var hours atomic.Int64
	flood(t, follower, "", func() []any {
		return []any{"EXPIRE", keys[hours.Add(1)%int64(len(keys))], 3600 * (1 + rand.IntN(1000))}
	}, func(err error) bool { return err != nil || hours.Load() > 3*int64(len(keys)) })
	mentions(t, do(t, admin, "INFO keyspace"), fmt.Sprint("expires=", len(keys)))
	mentions(t, do(t, admin, "DEL "+strings.Join(keys[:1000], " ")), "REFUSED the disks have room to log")
	for _, node := range c.Nodes {
		expect(t, node.Client(), "RAFT.SNAPSHOT", "OK")
	}
	servesWithoutGrowing(t, c.Nodes...)
	if t.Logf("the disks took %d short keys, and then %d long ones", short, long); short < 50_000 || long < 2500 {
		t.Error("that is too few")
	}
}

func TestALedgerDoesNotFillALoneNodesDisk(t *testing.T) {
	c := onSmallDisks(t, testcluster.Incrd, 60)
	if c == nil {
		return
	}
	node := c.Nodes[0]
	admin := node.Client()
	configure(t, admin, "SEQ.RULE SET bill MODE gapless LEDGER yes")
	issued := floodUntilRefused(t, node, func() []any { return []any{"SEQ.NEXT", "bill", "ONCE", fmt.Sprintf("%0100x", rand.Uint64())} }, 10)
	servesWithoutGrowing(t, node)
	expect(t, admin, "GET bill", fmt.Sprint(issued))
	awaitSeries(t, node, map[string]float64{"disk_short": 1})

	configure(t, admin, "SEQ.RULE SET bill LEDGER no")
	expect(t, admin, "SEQ.DROP bill", "1")
	awaitNewKey(t, node)
	node.AwaitLog(refusalEnds)
	awaitSeries(t, node, map[string]float64{diskFullSeries: 0, "disk_short": 0})
	if log := node.Log.String(); strings.Count(log, refusalBegins) != 1 || strings.Count(log, refusalEnds) != 1 {
		t.Errorf("the refusal should be logged once as it begins, and once as it ends:\n%s", log)
	}
}

func TestOneSmallDiskLimitsNobodyAndTheRestKeepTheQuorum(t *testing.T) {
	testcluster.FullOnly(t, "fills three disks")
	c := onSmallDisks(t, testcluster.Incrd, 24, 400, 400)
	if c == nil {
		return
	}
	small, large := c.Nodes[0], c.Nodes[1]
	testcluster.MustCLI(t, "transfer", small.Name, "--addr", large.Addr)
	client, keys := large.Client(), newKeys(1000)
	testcluster.Eventually(t, "the small disk to run short", func() error {
		for range 100 {
			_ = client.Do(t.Context(), keys()...).Err() // the handover may meet one
		}
		if !strings.Contains(small.Log.String(), "handing leadership to a member that has more room") {
			return errors.New("its node still leads")
		}
		return nil
	})
	small.AwaitInfo("raft_role", "follower")

	floodUntilRefused(t, large, keys, 20)
	if small.Wait(); !strings.Contains(small.Log.String(), "no space left on device") {
		t.Errorf("the small disk's node ended for another reason:\n%s", small.Log)
	}
	servesWithoutGrowing(t, c.Others(small)...)
}

func TestANodeStartsOnAFullDiskSoThatKeysCanBeDeleted(t *testing.T) {
	c := onSmallDisks(t, testcluster.Incrd, 60)
	if c == nil {
		return
	}
	node := c.Nodes[0]
	floodUntilRefused(t, node, newKeys(100), 0)
	last := number(t, node.Client(), "INCR invoice")
	node.Kill()
	// The store has about 6 MB, and reached that within a few measurements of the disk.
	if reserve, err := os.Stat(filepath.Join(node.Dir, "reserve")); err != nil || reserve.Size() < 5<<20 {
		t.Fatalf("the reserve has not kept up with the store: %+v, %v", reserve, err)
	}
	if err := os.WriteFile(filepath.Join(filepath.Dir(node.Dir), "another program's"), make([]byte, 60e6), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk has not filled: %v", err)
	}

	node.Start().AwaitLog("starts on its reserve")
	admin := c.Leader().Client()
	expect(t, admin, "INCR invoice", fmt.Sprint(last+1))
	servesWithoutGrowing(t, node)
	expect(t, admin, "SEQ.DROPALL junk:* FORCE", "OK")
	awaitNewKey(t, node)
	expect(t, admin, "RAFT.SNAPSHOT", "OK")
}
