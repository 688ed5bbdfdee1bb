package fsm

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

func kindsOf(format dataformat.Version) (kinds []op.Kind) {
	for kind := range op.Kind(math.MaxUint8) {
		if kind.Known() && (kind <= op.KindSweep || kind.Since() <= format) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func TestEveryKindHasAFunction(t *testing.T) {
	for _, kind := range kindsOf(dataformat.Newest()) {
		if int(kind) >= len(appliers) || appliers[kind] == nil {
			t.Errorf("appliers has nothing for the kind %d", kind)
		}
	}
}

// tableOf copies the rows of one table.
func (h *harness) tableOf(prefix string) map[string]string {
	table := map[string]string{}
	h.rows.Do(func(tx *storage.Tx) {
		tx.Scan(prefix, "", func(key, value []byte) bool {
			table[string(key[len(prefix):])] = string(value)
			return true
		})
	})
	return table
}

func changedKeys(before, after map[string]string) (keys []string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for key := range all {
		if before[key] != after[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// The leader's cache is exact only if no operation changes more than its row admits.
func TestOperationsKeepWithinTheirScopeAndEffect(t *testing.T) {
	h, random := format1Harness(t), rand.New(rand.NewPCG(1, 2))
	h.commit(1, activation(dataformat.Newest()))
	changers := map[op.Scope]bool{}
	for i := range 6000 {
		next := randomOps(h, random, 1)[0]
		if next.Kind.Scope() == op.LeaderOnly {
			continue
		}
		if i%50 == 0 { // or rules and loans would soon freeze every key
			h.run(h.ruleOp("*", "PROTECT", "no", "REWIND", "allow"), h.ruleOp("a*", "PROTECT", "no"),
				keyOp(op.KindDrop, "a", 0), keyOp(op.KindDrop, "ab", 0), incr("ab"), expireIn("ab", 1e12))
			if i%100 == 0 {
				next = h.ruleOp("a*", "PROTECT", "yes") // ends the deadline of ab
			}
		}
		counters, positions := h.tableOf(counterTable), h.tableOf(positionTable)
		h.run(next)
		scope := next.Kind.Scope()
		for _, key := range changedKeys(counters, h.tableOf(counterTable)) {
			changers[scope] = true
			within := scope == op.AllCounters || scope == op.OneCounter && key == string(next.Key) ||
				scope == op.MatchingCounters && patterns.Parse(string(next.Key)).Matches(key)
			if !within || next.Kind.Reads() {
				t.Fatalf("%+v changed the counter %q", next, key)
			}
		}
		if len(changedKeys(positions, h.tableOf(positionTable))) > 0 {
			changers[scope] = true
			if scope != op.OneGenerator && scope != op.AllGenerators && scope != op.WholeStore || next.Kind.Reads() {
				t.Fatalf("%+v changed a generator's position", next)
			}
		}
	}
	if want := []op.Scope{op.OneCounter, op.MatchingCounters, op.OneGenerator}; slices.ContainsFunc(want, func(s op.Scope) bool { return !changers[s] }) {
		t.Fatalf("only operations of the scopes %v changed anything", changers)
	}
}
