package issuer

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

const testPlaces = 8

// runCrowded runs a test on a node with few places, of which the keys k and other have two.
func runCrowded(t *testing.T, test func(*virtualNode)) {
	runLocal(t, func(n *virtualNode) {
		n.local.mu.Lock()
		n.local.limit = testPlaces
		n.local.mu.Unlock()
		test(n)
	})
}

// useOnce takes one ID from each of some new keys.
func (n *virtualNode) useOnce(prefix string, keys int) {
	for i := range keys {
		n.must(incr(fmt.Sprint(prefix, i)))
	}
}

// servesWithoutLeader reports whether the node has a range of a key.
func (n *virtualNode) servesWithoutLeader(key string) bool {
	results := make([]op.Result, 1)
	n.DoWithoutLeader("", []op.Op{incr(key)}, results)
	return results[0].Err() == nil
}

func TestAnIdleLocalKeyGivesUpItsPlace(t *testing.T) {
	runCrowded(t, func(n *virtualNode) {
		n.useOnce("old", testPlaces-2)
		n.useOnce("old", testPlaces-2)
		n.must(incr("k"), incr("other"))
		time.Sleep(idleTime / 2)
		if n.must(incr("new")); n.servesWithoutLeader("new") || !n.LacksPlace([]byte("new")) || n.LacksPlace([]byte("k")) {
			t.Fatal("a new key took the place of one in use")
		}
		time.Sleep(idleTime)
		if n.must(incr("new")); !n.servesWithoutLeader("new") || n.LacksPlace([]byte("new")) {
			t.Fatal("the idle keys kept their places")
		}
		stats := &n.stats.Local
		if keys, evictions, overflows := stats.Keys.Load(), stats.Evictions.Load(), stats.Overflows.Load(); keys != testPlaces || evictions != 1 || overflows != 1 {
			t.Fatalf("%d keys, %d evictions and %d overflows", keys, evictions, overflows)
		}
		if warnings := strings.Count(n.output.String(), "its limit of local keys"); warnings != 1 {
			t.Fatalf("the log has %d warnings", warnings)
		}
	})
}

func TestAnIdleLocalKeyKeepsItsPlaceBelowTheLimit(t *testing.T) {
	runCrowded(t, func(n *virtualNode) {
		time.Sleep(2 * idleTime)
		n.useOnce("new", testPlaces-2)
		time.Sleep(2 * stockInterval)
		if !n.servesWithoutLeader("k") || strings.Contains(n.output.String(), "local keys") {
			t.Fatalf("k lost its place, or the log has a warning: %s", &n.output)
		}
	})
}

func TestAFloodOfNewKeysTakesNoPlaceOfAKeyInUse(t *testing.T) {
	runCrowded(t, func(n *virtualNode) {
		const pause = 5 * time.Second
		for round := range int(2 * idleTime / pause) {
			if round%int(idleTime/pause-2) == 0 && !n.servesWithoutLeader("k") {
				t.Fatalf("k lost its place by round %d", round)
			}
			n.useOnce(fmt.Sprint("flood", round, ":"), testPlaces)
			time.Sleep(pause)
		}
		if evictions := n.stats.Local.Evictions.Load(); evictions < 100 {
			t.Fatalf("the flood's keys gave up only %d places", evictions)
		}
	})
}

func TestAKeyThatIsUsedAfterAReviewKeepsItsPlace(t *testing.T) {
	runCrowded(t, func(n *virtualNode) {
		time.Sleep(2 * idleTime)
		n.alone("k")
		if n.useOnce("new", testPlaces); !n.servesWithoutLeader("k") || n.servesWithoutLeader("other") {
			t.Fatal("the wrong key lost its place")
		}
	})
}

func TestIDsKeepRisingWhileKeysLoseTheirPlaces(t *testing.T) {
	runCrowded(t, func(n *virtualNode) {
		var clients sync.WaitGroup
		for client := range 4 * testPlaces {
			clients.Go(func() {
				var last int64
				for turn := range 12 {
					res, err := n.One("", incr(fmt.Sprint("key", client)))
					if err != nil || res.Value() <= last {
						t.Errorf("%d follows %d, with the error %v", res.Value(), last, err)
					}
					last = res.Value()
					time.Sleep([]time.Duration{0, trialTime, idleTime}[(client+turn)%3] + time.Duration(client%3)*stockInterval)
				}
			})
		}
		clients.Wait()
		if evictions := n.stats.Local.Evictions.Load(); evictions < testPlaces {
			t.Fatalf("only %d keys lost their places", evictions)
		}
	})
}
