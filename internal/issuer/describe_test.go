package issuer

import (
	"math"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

func TestAnOutlookHasTheLimitThatComesFirst(t *testing.T) {
	never := math.Inf(1)
	for _, c := range []struct {
		format, max string
		value       int64
		rate        float64
		want        Outlook
	}{
		{"none", "100", 40, 2, Outlook{60, 30, false}},
		{"none", "100", 40, 0, Outlook{60, never, false}},
		{"none", "100", 100, 0, Outlook{0, 0, false}},
		{"{n:2}", "1000", 39, 2, Outlook{60, 30, true}},
		{"{n:2}", "1000", 100, 2, Outlook{900, 450, false}},
		{"{yyyy}{mm}{dd}-{n}", "100000", 0, 2, Outlook{100000, 50000, false}},
		{"{yyyy}{mm}{dd}-{n}", "100000", 0, 1, Outlook{100000, never, false}},
	} {
		var patch rule.Patch
		store := fsm.InMemory(fsm.FormatLimits)
		if patch.Set("FORMAT", c.format) != nil || patch.Set("MAX", c.max) != nil {
			t.Fatalf("%+v is not a rule", c)
		}
		entry := op.Entry{Header: op.Header{Kind: op.Renew}, Format: dataformat.V1}
		entry.Requests = []op.Request{{Ops: []op.Op{patch.Op([]byte("k"))}}}
		if _, err := store.Apply(1, 0, entry.Encode()); err != nil {
			t.Fatal(err)
		}
		d := Description{Rule: *store.Rule([]byte("k")), Value: c.value, Rate: c.rate}
		_, d.Remaining = d.Rule.Following(d.Value)
		if got := d.Outlook(); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
