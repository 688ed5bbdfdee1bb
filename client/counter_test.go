package client_test

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestCountersAndINCRShareAKeyWithoutRepeats(t *testing.T) {
	c, plain := connect(t, client.Options{Addrs: addrs, MaxRange: 200}), shared.Client()
	var ids ledger
	var workers sync.WaitGroup
	for _, counter := range []*client.Counter{c.NewCounter(keyOf(t)), c.NewCounter(keyOf(t))} {
		for range 3 {
			workers.Go(func() {
				var last int64
				for range 2000 {
					id, err := counter.Next(t.Context())
					if err != nil || id <= last {
						t.Errorf("after %d came %d, %v", last, id, err)
						return
					}
					ids.record(t, id)
					last = id
				}
			})
		}
	}
	defer workers.Wait()
	for range 200 {
		id, err := plain.Incr(t.Context(), keyOf(t)).Result()
		if err != nil {
			t.Fatal(err)
		}
		ids.record(t, id)
	}
}

func TestEveryIDUpToTheEndIsIssued(t *testing.T) {
	for name, tc := range map[string]struct {
		rule              []any
		first, step, last int64
		refusal           string
	}{
		"MAX":       {[]any{"MAX", 777}, 1, 1, 777, "MAX of 777"},
		"increment": {[]any{"INCREMENT", 5, "OFFSET", 3, "MAX", 1000}, 3, 5, 998, "MAX of 1000"},
		"int64":     {[]any{"START", int64(math.MaxInt64 - 130)}, math.MaxInt64 - 130, 1, math.MaxInt64, "overflow"},
	} {
		t.Run(name, func(t *testing.T) {
			send(t, shared, append([]any{"SEQ.RULE", "SET", keyOf(t)}, tc.rule...)...)
			counter := connect(t, client.Options{Addrs: addrs}).NewCounter(keyOf(t))
			for i := range (tc.last-tc.first)/tc.step + 1 {
				if got, want := next(t, counter), tc.first+i*tc.step; got != want {
					t.Fatalf("got %d, want %d", got, want)
				}
			}
			_, err := counter.Next(t.Context())
			if _, fromServer := errors.AsType[redis.Error](err); !fromServer || !strings.Contains(err.Error(), tc.refusal) {
				t.Fatalf("past the end: %v", err)
			}
		})
	}
}

func TestNextRangeArrivesBeforeItIsNeeded(t *testing.T) {
	counter, plain := connect(t, client.Options{Addrs: addrs, MaxRange: 10}).NewCounter(keyOf(t)), shared.Client()
	for range 6 {
		next(t, counter)
	}
	testcluster.Eventually(t, "a second range of 10", func() error {
		if lent, err := plain.Get(t.Context(), keyOf(t)).Int64(); lent != 20 {
			return errors.Join(fmt.Errorf("%d IDs are lent", lent), err)
		}
		return nil
	})
}

func TestRangesGrowWithTheRate(t *testing.T) {
	node := testcluster.Alone(t, steady)
	counter := connect(t, client.Options{Addrs: []string{node.Addr}}).NewCounter("busy")
	for range 200_000 {
		next(t, counter)
	}
	// Ranges of the first size would take 2,000 commands.
	info, _ := node.Info()
	if commands, err := strconv.Atoi(info["total_commands_processed"]); err != nil || commands > 100 {
		t.Fatalf("it took %d commands: %v", commands, err)
	}
	if allocations := testing.AllocsPerRun(10_000, func() { _, _ = counter.Next(t.Context()) }); allocations != 0 {
		t.Fatalf("Next makes %v allocations", allocations)
	}
}

func TestRefusalsAreFinal(t *testing.T) {
	node := testcluster.Alone(t, testcluster.Options{Password: "secret"})
	send(t, node, "SEQ.TOKEN", "ADD", "a-token", "shop:*")
	send(t, node, "SEQ.RULE", "SET", "shop:new", "CREATE", "explicit")
	send(t, node, "SEQ.RULE", "SET", "shop:invoice", "MODE", "gapless")
	send(t, node, "SEQ.RULE", "SET", "shop:stock", "TALLY", "yes")
	as := func(password string) *client.Client {
		return connect(t, client.Options{Addrs: []string{node.Addr}, Password: password})
	}
	if id := next(t, as("a-token").NewCounter("shop:orders")); id != 1 {
		t.Fatalf("the first ID is %d", id)
	}
	for _, tc := range []struct{ password, key, want string }{
		{"", "k", "NOAUTH"}, {"wrong", "k", "WRONGPASS"}, {"a-token", "k", "NOPERM"}, {"secret", "shop:new", "REFUSED no such counter"},
		{"secret", "shop:invoice", "REFUSED shop:invoice is gapless"}, {"secret", "shop:stock", "REFUSED shop:stock is a tally"},
	} {
		_, err := as(tc.password).NewCounter(tc.key).Next(t.Context())
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "attempts") {
			t.Errorf("with %q, %s gives %v; want %s at the first attempt", tc.password, tc.key, err, tc.want)
		}
	}
	for _, n := range []int{-1, 0, 100_001} {
		if _, err := as("secret").Snowflakes(t.Context(), "", n); err == nil || !strings.Contains(err.Error(), "COUNT must be") {
			t.Errorf("%d Snowflakes: %v", n, err)
		}
	}
}

// A refusal begins with ERR up to data format 2, and with REFUSED in later releases.
func TestRefusalsOfThisReleaseAndTheLastAreTreatedAlike(t *testing.T) {
	for name, binary := range map[string]func(testing.TB) string{
		"this": func(t testing.TB) string { return testcluster.Incrd(t) }, "last": testcluster.Released,
	} {
		t.Run(name, func(t *testing.T) {
			node := testcluster.Alone(t, testcluster.Options{Binary: binary(t)})
			send(t, node, "SEQ.RULE", "SET", "small", "MAX", 7)
			counter := connect(t, client.Options{Addrs: []string{node.Addr}}).NewCounter("small")
			for want := range int64(7) {
				if got := next(t, counter); got != want+1 {
					t.Fatalf("got %d, want %d", got, want+1)
				}
			}
			_, err := counter.Next(t.Context())
			if reply, ok := errors.AsType[redis.Error](err); !ok || !strings.Contains(reply.Error(), "MAX of 7") || strings.Contains(err.Error(), "attempts") {
				t.Fatalf("got %v; want the server's refusal at the first attempt", err)
			}
		})
	}
}

func TestWrongMasterNameIsNamed(t *testing.T) {
	t.Parallel()
	c := connect(t, client.Options{Addrs: []string{shared.SentinelAddr}, MasterName: "mymaster", Timeout: 200 * time.Millisecond})
	testcluster.Eventually(t, "an error that names the option", func() error {
		if _, err := c.UUIDs(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "check MasterName") {
			return errors.Join(errors.New("it does not"), err)
		}
		return nil
	})
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, opts := range map[string]client.Options{
		"Addrs is empty": {},
		"host:port":      {Addrs: []string{"redis://:secret@localhost:6379"}},
		"negative":       {Addrs: addrs, MaxRange: -1},
	} {
		if _, err := client.New(opts); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACounterThatHasGoneBackIsRefused(t *testing.T) {
	counter := connect(t, client.Options{Addrs: addrs, MaxRange: 100}).NewCounter(keyOf(t))
	send(t, shared, "SEQ.RAISE", keyOf(t), 1_000_000)
	last := next(t, counter)
	send(t, shared, "SEQ.DROP", keyOf(t))
	for {
		id, err := counter.Next(t.Context())
		if err != nil && strings.Contains(err.Error(), "has gone back") {
			break
		} else if id <= last {
			t.Fatalf("after %d came %d, %v", last, id, err)
		}
		last = id
	}
	send(t, shared, "SEQ.RAISE", keyOf(t), 2_000_000)
	testcluster.Eventually(t, "an ID", func() error {
		id, err := counter.Next(t.Context())
		if err == nil && id <= 2_000_000 {
			t.Fatalf("got %d after the raise", id)
		}
		return err
	})
}
