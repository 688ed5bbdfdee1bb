package op

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// declaredKinds reads the constants of type Kind from the package's source.
func declaredKinds(t *testing.T) map[string]Kind {
	file, err := parser.ParseFile(token.NewFileSet(), "kinds.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]Kind{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "Kind") {
			literal, _ := spec.Values[0].(*ast.BasicLit)
			n, _ := strconv.Atoi(literal.Value)
			kinds[spec.Names[0].Name] = Kind(n)
		}
	}
	return kinds
}

func TestEveryKindHasACompleteRow(t *testing.T) {
	declared := declaredKinds(t)
	rows := 0
	for kind := range Kind(longForm) {
		rows += int(codec.Bit(kind.Known()))
	}
	if len(declared) != rows {
		t.Errorf("%d kinds are declared, and %d have a row that the log can hold", len(declared), rows)
	}
	for name, kind := range declared {
		switch row := operations[kind]; {
		case row.scope == 0 || row.effect == 0:
			t.Errorf("%s needs a row with scope and effect", name)
		case (kind.Since() == dataformat.V2) != (kind <= KindRanking):
			t.Errorf("%s claims the wrong format: format 2 ends with OpRanking", name)
		case row.ids == nil && (row.retry == RetrySkips || row.access == tokensIfIssuing):
			t.Errorf("%s does not say how many IDs it takes", name)
		}
	}
}

func TestTokensAndRetriesFollowWhatAnOperationDoes(t *testing.T) {
	key := []byte("k")
	for _, c := range []struct {
		op        Op
		permitted bool
		retry     Retry
	}{
		{Incr(key, 1), true, RetrySkips},
		{Incr(key, 0), false, RetryUnsafe},
		{Incr(key, -1), false, RetryUnsafe},
		{Incr([]byte("other"), 1), false, RetrySkips},
		{NextOnce(key, key), true, RetrySafe},
		{Range(key, 5, 5), true, RetrySkips},
		{Snowflake(key, 1), true, RetrySafe},
		{Op{Kind: KindGet, Key: key}, true, RetrySafe},
		{Set(key, 1), false, RetryUnsafe},
		{Keys(key), true, RetrySafe},
		{Lease(key, 1, 0), false, RetryUnsafe},
		{Op{Kind: 99, Key: key}, false, RetryUnsafe},
	} {
		reach := Reach{Patterns: []patterns.Pattern{patterns.Parse("k*")}}
		if reach.Permits(&c.op) != c.permitted || c.op.Retry() != c.retry {
			t.Errorf("%+v: want a token permitted: %v, and retry %d", c.op, c.permitted, c.retry)
		}
	}
}
