package importer

import (
	"strings"
	"testing"
)

func planOf(t *testing.T, counters ...counter) *plan {
	t.Helper()
	p := newPlan(Options{})
	for _, c := range counters {
		if err := p.addCounter(c); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func TestTwoSourcesForOneKeyEarnAWarning(t *testing.T) {
	p := planOf(t,
		counter{key: "bill", value: 5, origin: "the table bill"}, counter{key: "bill", value: 9, origin: "leaf_alloc"},
		counter{key: "trip", value: 1, origin: "tiny_id_info"}, counter{key: "trip", value: 2, origin: "tiny_id_info"})
	if len(p.warnings.lines) != 1 || !strings.Contains(p.warnings.lines[0], `"bill" comes from both leaf_alloc and the table bill`) || p.counters[0].value != 9 {
		t.Fatalf("got %v with the warnings %q", p.counters, p.warnings.lines)
	}
}

func TestTheLongestLifetimeOfAKeyCounts(t *testing.T) {
	for _, c := range []struct{ high, low, want int64 }{{60, 0, 0}, {0, 60, 0}, {60, 90, 90}, {90, 60, 90}} {
		p := planOf(t, counter{key: "a", value: 9, lifetimeMS: c.high}, counter{key: "a", value: 5, lifetimeMS: c.low})
		if got := p.counters[0].lifetimeMS; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestKeysThatDifferOnlyInCaseEarnAWarning(t *testing.T) {
	p := planOf(t, counter{key: "Bill"}, counter{key: "bill"}, counter{key: "Été"}, counter{key: "ÉTÉ"}, counter{key: "Trip"})
	p.warnOfCase()
	if len(p.warnings.lines) != 2 || !strings.HasPrefix(p.warnings.lines[0], `"bill" and "Bill"`) || !strings.HasPrefix(p.warnings.lines[1], `"Été" and "ÉTÉ"`) {
		t.Fatalf("got the warnings %q", p.warnings.lines)
	}
}

func TestAPrefixReachesCountersAndTokens(t *testing.T) {
	build := func() *plan {
		p := planOf(t, counter{key: "trip"})
		if err := p.addGrant(grant{token: "t", key: "trip"}); err != nil {
			t.Fatal(err)
		}
		return p
	}
	p := build()
	if err := p.finish("eu:"); err != nil || p.counters[0].key != "eu:trip" || p.grants[0].key != "eu:trip" {
		t.Fatalf("got %v and %v, %v", p.counters, p.grants, err)
	}
	for prefix, want := range map[string]string{"*:": "wildcard", strings.Repeat("x", maxKeyBytes): "longer than 1 KiB"} {
		if err := build().finish(prefix); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the prefix %.10q gives %v, want %q", prefix, err, want)
		}
	}
}
