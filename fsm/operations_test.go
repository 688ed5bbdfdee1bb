package fsm

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/internal/rows"
)

func kindsOf(format Version) (kinds []Kind) {
	for kind := range Kind(longForm) {
		if kind.known() && operations[kind].since <= format {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// declaredKinds reads the constants of type Kind from the package's source.
func declaredKinds(t *testing.T) map[string]Kind {
	file, err := parser.ParseFile(token.NewFileSet(), "operations.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]Kind{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "Op") {
			literal, _ := spec.Values[0].(*ast.BasicLit)
			n, _ := strconv.Atoi(literal.Value)
			kinds[spec.Names[0].Name] = Kind(n)
		}
	}
	return kinds
}

func TestEveryKindHasACompleteRow(t *testing.T) {
	declared := declaredKinds(t)
	if len(declared) != len(kindsOf(Newest())) {
		t.Errorf("%d kinds are declared, and %d have a row that the log can hold", len(declared), len(kindsOf(Newest())))
	}
	for name, kind := range declared {
		switch row := operations[kind]; {
		case row.since == 0 || row.scope == 0 || row.effect == 0 || row.apply == nil:
			t.Errorf("%s needs a row with since, scope, effect and apply", name)
		case (row.since == Format1) != (kind <= OpSweep):
			t.Errorf("%s claims the wrong format: format 1 ends with OpSweep", name)
		case row.ids == nil && (row.retry == RetrySkips || row.access == tokensIfIssuing):
			t.Errorf("%s does not say how many IDs it takes", name)
		}
	}
}

// tableOf copies the rows of one table.
func (h *harness) tableOf(prefix string) map[string]string {
	table := map[string]string{}
	h.rows.Do(func(tx *rows.Tx) {
		tx.Scan(prefix, "", func(key string, value []byte) bool {
			table[key[len(prefix):]] = string(value)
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
	h.commit(1, activation(Newest()))
	changers := map[Scope]bool{}
	for i := range 6000 {
		next := randomOps(h, random, 1)[0]
		if next.Kind.Scope() == LeaderOnly {
			continue
		}
		if i%50 == 0 { // or rules and loans would soon freeze every key
			h.run(h.ruleOp("*", "PROTECT", "no", "REWIND", "allow"), h.ruleOp("a*", "PROTECT", "no"),
				op(OpDrop, "a", 0), op(OpDrop, "ab", 0), incr("ab"), expireIn("ab", 1e12))
			if i%100 == 0 {
				next = h.ruleOp("a*", "PROTECT", "yes") // ends the deadline of ab
			}
		}
		counters, positions := h.tableOf(counterTable), h.tableOf(positionTable)
		h.run(next)
		scope := next.Kind.Scope()
		for _, key := range changedKeys(counters, h.tableOf(counterTable)) {
			changers[scope] = true
			within := scope == AllCounters || scope == OneCounter && key == string(next.Key) ||
				scope == MatchingCounters && patterns.Parse(string(next.Key)).Matches(key)
			if !within || next.Kind.Reads() {
				t.Fatalf("%+v changed the counter %q", next, key)
			}
		}
		if len(changedKeys(positions, h.tableOf(positionTable))) > 0 {
			changers[scope] = true
			if scope != OneGenerator && scope != AllGenerators && scope != WholeStore || next.Kind.Reads() {
				t.Fatalf("%+v changed a generator's position", next)
			}
		}
	}
	if want := []Scope{OneCounter, MatchingCounters, OneGenerator}; slices.ContainsFunc(want, func(s Scope) bool { return !changers[s] }) {
		t.Fatalf("only operations of the scopes %v changed anything", changers)
	}
}

func TestTokensAndRetriesFollowWhatAnOperationDoes(t *testing.T) {
	key := []byte("k")
	for _, c := range []struct {
		op        Op
		permitted bool
		retry     Retry
	}{
		{IncrOp(key, 1), true, RetrySkips},
		{IncrOp(key, 0), false, RetryUnsafe},
		{IncrOp(key, -1), false, RetryUnsafe},
		{IncrOp([]byte("other"), 1), false, RetrySkips},
		{NextOnceOp(key, key), true, RetrySafe},
		{RangeOp(key, 5, 5), true, RetrySkips},
		{SnowflakeOp(key, 1), true, RetrySafe},
		{Op{Kind: OpGet, Key: key}, true, RetrySafe},
		{SetOp(key, 1), false, RetryUnsafe},
		{KeysOp(key), false, RetrySafe},
		{LeaseOp(key, 1, 0), false, RetryUnsafe},
		{Op{Kind: 99, Key: key}, false, RetryUnsafe},
	} {
		if reachOf([]string{"k*"}).Permits(&c.op) != c.permitted || c.op.Retry() != c.retry {
			t.Errorf("%+v: want a token permitted: %v, and retry %d", c.op, c.permitted, c.retry)
		}
	}
}
