package fsm

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/rule"
)

func BenchmarkRule(b *testing.B) {
	long := strings.Repeat("x", 200)
	for name, tc := range map[string]struct {
		patterns []string
		key      string
	}{
		"no rules":    {nil, "orders:eu:2026"},
		"exact":       {[]string{"*", "orders:*", "orders:eu:2026"}, "orders:eu:2026"},
		"prefix":      {[]string{"*", "orders:*", "invoices:eu:*"}, "orders:eu:2026"},
		"long prefix": {[]string{long + "*"}, long + "y"},
	} {
		b.Run(name, func(b *testing.B) {
			store, err := Open(b.TempDir()+"/counters.db", "owner", func(err error) { b.Error(err) })
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = store.Close() }()
			for _, pattern := range tc.patterns {
				store.rules.Set(&rule.Rule{Pattern: pattern})
			}
			key := []byte(tc.key)
			b.ReportAllocs()
			for b.Loop() {
				store.Rule(key)
			}
		})
	}
}
