package client_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/snowflake"
)

var epochs atomic.Int64

// poolOf makes a generator on the shared node, with workers that no other has.
func poolOf(t *testing.T, layout string, workers int) string {
	send(t, shared, "SNOWFLAKE.CREATE", keyOf(t), "LAYOUT", layout, "EPOCH", 1_700_000_000_000+epochs.Add(1), "POOL", 0, workers-1)
	return keyOf(t)
}

func generate(t testing.TB, g *client.Generator) int64 {
	id, err := g.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestGeneratorsNeverMeetAndRiseAcrossGoroutines(t *testing.T) {
	name, c := poolOf(t, "twitter", 2), connect(t, client.Options{Addrs: addrs})
	var ids ledger
	var callers sync.WaitGroup
	for range 2 {
		g, latest := c.NewGenerator(name), new(atomic.Int64)
		for range 4 {
			callers.Go(func() {
				for range 5000 {
					before := latest.Load()
					id, err := g.Next(t.Context())
					if err != nil || id <= before {
						t.Errorf("after %d came %d, %v", before, id, err)
						return
					}
					latest.Store(id)
					ids.record(t, id)
				}
			})
		}
	}
	callers.Wait()
}

func TestGeneratorDoesNotAllocate(t *testing.T) {
	// With 64 IDs a millisecond, it also has to wait for its pace.
	g := connect(t, client.Options{Addrs: addrs}).NewGenerator(poolOf(t, "time:41,worker:10,seq:6", 1))
	for range 64_000 {
		generate(t, g)
	}
	if n := testing.AllocsPerRun(200, func() {
		for range 128 {
			generate(t, g)
		}
	}); n != 0 {
		t.Fatalf("128 IDs took %v allocations", n)
	}
}

func TestClosingAGeneratorFreesItsWorker(t *testing.T) {
	name, c := poolOf(t, "twitter", 1), connect(t, client.Options{Addrs: addrs, Window: 2 * time.Minute})
	first, second := c.NewGenerator(name), c.NewGenerator(name)
	id := generate(t, first)
	if _, err := second.Next(t.Context()); !redis.HasErrorPrefix(err, "NOWORKER") {
		t.Fatalf("from a full pool: %v", err)
	}
	if err := errors.Join(first.Close(), first.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := first.Next(t.Context()); !errors.Is(err, client.ErrClosed) {
		t.Fatalf("after Close: %v", err)
	}
	if later := generate(t, second); later <= id {
		t.Fatalf("%d came after %d", later, id)
	}
	_ = c.Close()
	if _, err := second.Next(t.Context()); !errors.Is(err, client.ErrClosed) || second.Close() != nil {
		t.Fatalf("after the client's Close: %v", err)
	}
}

func TestGeneratorSaysWhyItHasNoWorker(t *testing.T) {
	token := keyOf(t)
	send(t, shared, "SEQ.TOKEN", "ADD", token, "mine:*")
	c := connect(t, client.Options{Addrs: addrs, Password: token})
	for name, want := range map[string]string{"mine:missing": "no generator is named", "": "NOPERM"} {
		g := c.NewGenerator(name)
		if _, err := g.Next(t.Context()); err == nil || !strings.Contains(err.Error(), want) || g.Close() != nil {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
	for _, window := range []time.Duration{-time.Second, 30_000, time.Hour} {
		if _, err := client.New(client.Options{Addrs: addrs, Window: window}); err == nil || !strings.Contains(err.Error(), "Options.Window") {
			t.Errorf("a window of %v: %v", window, err)
		}
	}
}

func TestGeneratorRenewsThroughLeaderCrashes(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	leader := cluster.Leader()
	makePool(t, leader, "app")
	opts := client.Options{Addrs: []string{leader.Addr}, Window: time.Second}
	for _, node := range cluster.Others(leader) {
		opts.Addrs = append(opts.Addrs, node.Addr)
	}
	g := connect(t, opts).NewGenerator("app")
	last := generate(t, g)
	for range 2 {
		leader = cluster.Leader()
		leader.Kill()
		// No window from before the crash reaches this far.
		goal := time.Now().Add(2 * opts.Window).UnixMilli()
		testcluster.Eventually(t, "an ID from a new window", func() error {
			id := generate(t, g)
			if id <= last {
				t.Fatalf("%d came after %d", id, last)
			}
			last = id
			if parts, _ := snowflake.Presets()["twitter"].Decode(id); parts.TimestampMs < goal {
				return errors.New("none has come")
			}
			return nil
		})
		leader.Start()
	}
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
}
