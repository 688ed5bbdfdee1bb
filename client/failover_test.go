package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestNoErrorOrRepeatThroughLeaderCrashes(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret"})
	leader := cluster.Leader()
	// Small ranges make every stretch below need the cluster.
	direct := client.Options{Addrs: []string{leader.Addr}, Password: "secret", MaxRange: 20}
	discovered := client.Options{Addrs: []string{leader.SentinelAddr}, MasterName: "incrd", Password: "secret", MaxRange: 20}
	for _, node := range cluster.Others(leader) {
		direct.Addrs, discovered.Addrs = append(direct.Addrs, node.Addr), append(discovered.Addrs, node.SentinelAddr)
	}

	var ids ledger
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var ticks []chan struct{}
	for _, opts := range []client.Options{direct, discovered} {
		c, tick := connect(t, opts), make(chan struct{})
		ticks = append(ticks, tick)
		workers.Go(func() {
			defer close(tick)
			if err := takeRising(ctx, t, c, &ids, tick); ctx.Err() == nil {
				t.Errorf("with MasterName %q: %v", opts.MasterName, err)
			}
		})
	}
	flow := func() {
		for range 100 {
			for _, tick := range ticks {
				<-tick
			}
		}
	}
	for range 2 {
		flow()
		leader = cluster.Leader()
		leader.Kill()
		flow()
		leader.Start()
	}
}

// takeRising takes IDs without pause, and offers a tick after each.
func takeRising(ctx context.Context, t *testing.T, c *client.Client, ids *ledger, tick chan<- struct{}) error {
	counter := c.NewCounter("orders")
	for last, lastFlake := int64(0), int64(0); ; {
		id, err := counter.Next(ctx)
		if err != nil {
			return err
		}
		flakes, err := c.Snowflakes(ctx, "", 2)
		if err != nil {
			return err
		}
		if id <= last || flakes[0] <= lastFlake {
			return errors.New("an ID went back")
		}
		last, lastFlake = id, flakes[1]
		for _, id := range append(flakes, id) {
			ids.record(t, id)
		}
		select {
		case tick <- struct{}{}:
		default:
		}
	}
}

func TestSilentNodeIsLeft(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	leader := cluster.Leader()
	direct := client.Options{Addrs: []string{leader.Addr}, Timeout: 2 * time.Second, MaxRange: 10}
	discovered := client.Options{Addrs: []string{leader.SentinelAddr}, MasterName: "incrd", Timeout: 2 * time.Second, MaxRange: 10}
	for _, node := range cluster.Others(leader) {
		direct.Addrs, discovered.Addrs = append(direct.Addrs, node.Addr), append(discovered.Addrs, node.SentinelAddr)
	}
	counters := []*client.Counter{connect(t, direct).NewCounter("k"), connect(t, discovered).NewCounter("k")}
	var ids ledger
	for _, counter := range counters {
		ids.record(t, next(t, counter))
	}
	leader.Signal(syscall.SIGSTOP)
	var workers sync.WaitGroup
	for i, counter := range counters {
		workers.Go(func() {
			for range 50 {
				id, err := counter.Next(t.Context())
				if err != nil {
					t.Errorf("client %d: %v", i, err)
					return
				}
				ids.record(t, id)
			}
		})
	}
	workers.Wait()
}

// mute returns the address of a server that never answers, and a channel that
// tells of each client that has begun to wait.
func mute(t *testing.T) (string, <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	asked := make(chan struct{}, 16)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			if _, err := io.CopyN(io.Discard, conn, 1); err == nil {
				asked <- struct{}{}
			}
		}
	}()
	return listener.Addr().String(), asked
}

func TestWaitsEndWithTheContextOrClose(t *testing.T) {
	calls := map[string]func(context.Context, *client.Client) error{
		"Next":       func(ctx context.Context, c *client.Client) error { _, err := c.NewCounter("k").Next(ctx); return err },
		"Generator":  func(ctx context.Context, c *client.Client) error { _, err := c.NewGenerator("").Next(ctx); return err },
		"Snowflakes": func(ctx context.Context, c *client.Client) error { _, err := c.Snowflakes(ctx, "", 1); return err },
		"UUIDs":      func(ctx context.Context, c *client.Client) error { _, err := c.UUIDs(ctx, 1); return err },
	}
	for name, call := range calls {
		for _, want := range []error{context.Canceled, client.ErrClosed} {
			addr, asked := mute(t)
			c := connect(t, client.Options{Addrs: []string{addr}, Timeout: time.Hour})
			ctx, cancel := context.WithTimeout(t.Context(), testcluster.Patience)
			go func() {
				<-asked
				if errors.Is(want, client.ErrClosed) {
					_ = c.Close()
				} else {
					cancel()
				}
			}()
			if err := call(ctx, c); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
			cancel()
		}
	}
}

func TestShortDeadlinesLeaveASilentNodeToo(t *testing.T) {
	addr, _ := mute(t)
	c := connect(t, client.Options{Addrs: []string{addr, shared.Addr}, Timeout: time.Hour})
	testcluster.Eventually(t, "the second node to be asked", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := c.UUIDs(ctx, 1)
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the context's error", err)
		}
		return err
	})
}

func TestIDsInHandAreRefusedAfterCancelOrClose(t *testing.T) {
	c := connect(t, client.Options{Addrs: addrs})
	counter := c.NewCounter(keyOf(t))
	first := next(t, counter)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := counter.Next(ctx); !errors.Is(err, context.Canceled) || next(t, counter) != first+1 {
		t.Fatalf("a cancelled call gave %v, or spent an ID", err)
	}
	if err := errors.Join(c.Close(), c.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := counter.Next(t.Context()); !errors.Is(err, client.ErrClosed) {
		t.Fatalf("after Close: %v", err)
	}
}

func TestOutageEndsInAnErrorAndThenHeals(t *testing.T) {
	t.Parallel()
	node := testcluster.NewNode(t, "late", testcluster.Options{})
	counter := connect(t, client.Options{Addrs: []string{node.Addr}, Timeout: 500 * time.Millisecond}).NewCounter("k")
	if _, err := counter.Next(t.Context()); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Fatalf("without a server: %v", err)
	}
	node.Start()
	testcluster.Eventually(t, "an ID", func() error { _, err := counter.Next(t.Context()); return err })
}
