package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const disruptions = 20

// longestWait returns the longest that any INCR took on some nodes, from before
// a disruption until each has been served many times after it.
func longestWait(b *testing.B, nodes []*testcluster.Node, disrupt func()) time.Duration {
	const around = 500
	var disrupted atomic.Bool
	var warm, done sync.WaitGroup
	waits := make([]time.Duration, len(nodes))
	for i, n := range nodes {
		client := n.Client()
		warm.Add(1)
		done.Go(func() {
			for served, after := 0, 0; after < around; served++ {
				if served == around {
					waits[i] = 0
					warm.Done()
				} else if disrupted.Load() {
					after++
				}
				began := time.Now()
				if err := client.Incr(b.Context(), "k").Err(); err != nil {
					b.Error(err)
				}
				waits[i] = max(waits[i], time.Since(began))
			}
		})
	}
	warm.Wait()
	// A successor waits out the leader lease, so the wait depends on how long ago that was renewed.
	time.Sleep(rand.N(250 * time.Millisecond))
	disrupt()
	disrupted.Store(true)
	done.Wait()
	return slices.Max(waits)
}

func awaitFollowing(b *testing.B, former *testcluster.Node) {
	testcluster.Eventually(b, "the node to follow", func() error {
		if info, err := former.Info(); err != nil || info["raft_leader"] == "" || info["raft_leader"] == former.Name {
			return errors.New("it knows of no other leader")
		}
		return nil
	})
}

func BenchmarkFailover(b *testing.B) {
	cluster := testcluster.Start(b, 3, testcluster.Options{})
	var kills, freezes, handovers, busyHandovers []time.Duration
	handOver := func() time.Duration {
		return longestWait(b, cluster.Nodes, func() {
			if err := cluster.Nodes[0].Client().Do(b.Context(), "RAFT.TRANSFER").Err(); err != nil {
				b.Error(err)
			}
		})
	}
	for range disruptions {
		leader := cluster.Leader()
		kills = append(kills, longestWait(b, cluster.Others(leader), leader.Kill))
		leader.Start()
		awaitFollowing(b, leader)
		handovers = append(handovers, handOver())

		leader = cluster.Leader()
		freezes = append(freezes, longestWait(b, cluster.Others(leader), func() { leader.Signal(syscall.SIGSTOP) }))
		leader.Signal(syscall.SIGCONT)
		awaitFollowing(b, leader)
	}
	for range disruptions {
		busyHandovers = append(busyHandovers, withActiveKeys(b, cluster, 10_000, handOver))
	}
	crowdedHandover := withActiveKeys(b, cluster, 1_000_000, handOver)
	report := func(what string, waits []time.Duration) {
		fmt.Printf("%s, %d times: clients wait %d ms at the median and %d ms at worst\n",
			what, len(waits), median(waits).Milliseconds(), slices.Max(waits).Milliseconds())
	}
	fmt.Println()
	report("kill -9 of the leader", kills)
	report("SIGSTOP of the leader", freezes)
	report("a planned handover", handovers)
	report("the same with 10,000 active keys", busyHandovers)
	fmt.Printf("the same with a million, once: %d ms\n", crowdedHandover.Milliseconds())
}

// withActiveKeys runs a handover while keys have range leases, and fails if it skips any of their IDs.
func withActiveKeys(b *testing.B, cluster *testcluster.Cluster, keys int, handOver func() time.Duration) time.Duration {
	l, t := load{command: "INCR k:__rand_int__", keys: keys}, clusterTarget(cluster, cluster.Leader())
	l.activate(b, t)
	before := l.issued(b, t.addr)
	wait := handOver()
	if skipped := l.issued(b, t.addr) - before; skipped != 0 {
		b.Errorf("a handover with %d active keys skipped %d IDs", keys, skipped)
	}
	return wait
}

func BenchmarkFullLoad(b *testing.B) {
	cluster := testcluster.Start(b, 3, testcluster.Options{})
	leader, follower := cluster.Leader(), cluster.Follower()
	if err := leader.Client().Do(b.Context(), "SEQ.RULE", "SET", "gapless", "MODE", "gapless").Err(); err != nil {
		b.Fatal(err)
	}
	term, requests := raftTerm(b, leader), 0
	for began := time.Now(); time.Since(began) < *soak; {
		for _, l := range []load{
			{"INCR k", 128, 10_000_000, 0}, {"INCR k", 1, 200_000, 0},
			{"INCR k:__rand_int__", 128, 5_000_000, 10_000}, {"INCR gapless", 16, 500_000, 0},
		} {
			l.run(b, clusterTarget(cluster, leader))
			l.run(b, clusterTarget(cluster, follower))
			requests += 2 * l.requests
		}
	}
	fmt.Printf("\n%v at full load, %d requests: %d elections\n", *soak, requests, raftTerm(b, leader)-term)
}
