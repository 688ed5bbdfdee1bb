package issuer

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

// aside runs operations as a client of another node would, of which this one hears only through its store.
func (n *virtualNode) aside(ops ...op.Op) {
	n.t.Helper()
	results := make([]op.Result, len(ops))
	if _, err := n.node.Do("", ops, results); err != nil || results[len(ops)-1].Err() != nil {
		n.t.Fatal(err, results)
	}
}

// alone takes an ID that must come from the node's own range.
func (n *virtualNode) alone(key string) int64 {
	n.t.Helper()
	entries := n.entries()
	id := n.must(incr(key)).Value()
	if n.entries() != entries {
		n.t.Fatalf("%s needed a commit for %d", key, id)
	}
	return id
}

func runLocal(t *testing.T, test func(*virtualNode)) {
	runVirtual(t, func(n *virtualNode) {
		n.must(ruleOp(t, "*", "MODE", "local"), incr("k"), incr("other"))
		test(n)
	})
}

func TestARaiseReachesTheRangeOfItsKeyAlone(t *testing.T) {
	runLocal(t, func(n *virtualNode) {
		n.aside(op.Raise([]byte("k"), 100))
		if k, other := n.alone("k"), n.alone("other"); k != 101 || other != 2 {
			t.Fatalf("got %d and %d", k, other)
		}
		n.aside(op.Set([]byte("k"), 50_000))
		if id := n.must(incr("k")).Value(); id != 50_001 {
			t.Fatalf("got %d", id)
		}
	})
}

func TestANodeWhoseStoreIsBehindAnEpochLeavesItsKeysToTheLeader(t *testing.T) {
	runLocal(t, func(n *virtualNode) {
		n.heardEpoch.Store(1)
		if stored, id := n.storedK(), n.must(incr("k")).Value(); id <= stored {
			t.Fatalf("got %d from a range that ends at %d", id, stored)
		}
	})
}

func TestAnEmptiedRangeIsRefilledWithoutARequest(t *testing.T) {
	runLocal(t, func(n *virtualNode) {
		n.must(op.NextOnce([]byte("k"), []byte("request")))
		n.alone("k")
		for _, change := range []op.Op{op.Raise([]byte("k"), 50_000), ruleOp(t, "k", "INCREMENT", "7")} {
			n.aside(change)
			time.Sleep(2 * stockInterval)
			if id := n.alone("k"); id <= 50_000 || change.Kind == op.KindRuleSet && id%7 != 0 {
				t.Fatalf("got %d after %+v", id, change)
			}
		}
	})
}

func TestAKeyAtItsEndIsNotAskedForAgainAndAgain(t *testing.T) {
	runLocal(t, func(n *virtualNode) {
		n.must(ruleOp(t, "k", "MAX", "5"))
		time.Sleep(time.Minute)
		entries := n.entries()
		time.Sleep(time.Hour)
		if n.entries() != entries {
			t.Fatalf("an idle hour took %d entries", n.entries()-entries)
		}
		n.must(ruleOp(t, "k", "MAX", "none"))
		time.Sleep(2 * stockInterval)
		n.alone("k")
	})
}

func TestALocalKeyThatBeginsAnewIsNotHeldToItsOldValue(t *testing.T) {
	for _, end := range []op.Kind{op.KindDrop, op.KindDel} {
		runLocal(t, func(n *virtualNode) {
			key := []byte("high")
			n.must(ruleOp(t, "high", "PROTECT", "no"), op.Set(key, 1e12))
			if end == op.KindDrop {
				n.must(incr("high"))
			}
			n.must(incr("high"), onKey(end, "high").With(op.Joined), op.Set(key, 0).With(op.Joined))
			// Skipping up to the old value would take a billion ranges.
			stop := time.AfterFunc(time.Minute, func() { n.broken.Store(true) })
			defer stop.Stop()
			if id := n.must(incr("high")).Value(); id > 10*localSizing.Min {
				t.Fatalf("got %d", id)
			}
		})
	}
}

func TestARepeatedONCEKeepsTheNodeRising(t *testing.T) {
	runLocal(t, func(n *virtualNode) {
		once := op.NextOnce([]byte("k"), []byte("request"))
		n.aside(once) // its reply is lost
		if first, next := n.must(once).Value(), n.alone("k"); next <= first {
			t.Fatalf("%d follows %d", next, first)
		}
	})
}

func TestANodesOwnRangeServesOnlyTheDatabaseOfItsKey(t *testing.T) {
	runLocal(t, func(n *virtualNode) {
		first, second := incr("k"), incr("k")
		first.Database, second.Database = 1, 2
		n.must(incr("k"))
		n.must(first)
		n.must(first)
		entries := n.entries()
		if n.must(first); n.entries() != entries {
			t.Error("the key's own database needed the log")
		}
		if res, _ := n.One("", second); res.Cause() != op.OtherDatabase {
			t.Errorf("another database got %+v", res)
		}
	})
}
