package cache

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// formatted returns a cache that knows the key k, after an ID.
func formatted(t *testing.T, format string, value int64) *bench {
	b := newBench(t)
	var patch rule.Patch
	if err := patch.Set("FORMAT", format); err != nil {
		t.Fatal(err)
	}
	b.commit(patch.Op(next.Key), op.Raise(next.Key, value-1), next, b.lease("k", 1))
	return b
}

var next = op.Op{Kind: op.KindNext, Key: []byte("k")}

func TestTheCacheServesACodeAndLeavesItsCipherToTheCaller(t *testing.T) {
	b := formatted(t, "{code:8}", 1)
	var res op.Result
	if answer := b.Serve(&next, &res, new(time.Duration)); answer != Served || res.Issue().Last != 2 || res.Issue().Text != "" || res.Issue().Spec == "" {
		t.Errorf("got %d, %+v", answer, res.Issue())
	}
}

func TestTheForecastHasAWidthThatIsAboutToBeOutgrown(t *testing.T) {
	for name, c := range map[string]struct {
		format         string
		value, seconds int64 // the key issues one ID in each second
		warned         bool
	}{
		"nearly full":                {"{n:3}", 990, 1, true},
		"just outgrown":              {"{n:3}", 999, 1, true},
		"outgrown long ago":          {"{n:3}", 5000, 1, false},
		"one request":                {"{n:3}", 5, 1, false},
		"a steady rate":              {"{n:3}", 5, 12, true},
		"no width":                   {"{n}", 990, 12, false},
		"a restart comes first":      {"{yy}{mm}{dd}{n:6}", 5, 12, false},
		"the restart comes too late": {"{yy}{mm}{dd}{n:3}", 5, 12, true},
	} {
		b := formatted(t, c.format, c.value)
		var forecast *Forecast
		for range c.seconds {
			if !b.serves(next) {
				b.commit(next, b.lease("k", 1))
			}
			b.now.Elapsed += time.Second
			forecast = b.Meter()
		}
		if forecast.OfWidth != c.warned || string(forecast.Key) != "k" {
			t.Errorf("%s: got %+v", name, forecast)
		}
	}
}
