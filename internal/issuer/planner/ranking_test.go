package planner

import (
	"fmt"
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

func TestTheLatestKeysThatRanOutStayRankedForAWhile(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	nearest := func() []string {
		results, _ := r.do(op.Op{Kind: op.KindRanking})
		return results[0].Ranking().Nearest
	}
	r.do(ruleOp(t, "*", "MAX", "5"))
	var keys []string
	for i := range 40 {
		key := fmt.Sprint("key", i)
		keys = append(keys, key)
		r.do(op.Raise([]byte(key), 5), incr(key), incr(key))
	}
	if got, want := nearest(), keys[len(keys)-cache.Ranked:]; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	r.elapsed += exhaustedMemory
	r.do(incr("key0"))
	if got := nearest(); !slices.Equal(got, []string{"key0"}) {
		t.Fatalf("got %v, want only the key that is still asked for", got)
	}
}
