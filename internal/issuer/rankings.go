package issuer

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/issuer/planner"
)

// MaxRanked is the most counters in a ranking.
const MaxRanked = cache.Ranked

// reviewWait is how long a ranking waits for the leader to read its store. That is enough for half a million counters.
const reviewWait = time.Second

// Rankings have the counters with the highest rates, and those that need attention first, in order.
type Rankings struct {
	Busiest, Nearest []Ranked
	// Held is as in an op.Ranking.
	Held []string
	Gap  op.RankingGap
}

// A Ranked is a counter in a ranking.
type Ranked struct {
	Key string
	Description
}

// Rankings asks the leader for its candidates, which are up to a second old, and then
// for the exact state of each candidate. So a key that has been deleted or mended since is left out.
func (is *Issuer) Rankings() (Rankings, error) {
	candidates, err := is.candidates()
	if err != nil {
		return Rankings{}, err
	}
	counters, err := is.describeAll(slices.Concat(candidates.Busiest, candidates.Nearest))
	return Rankings{
		Busiest: lowest(counters, candidates.Busiest, func(d *Description) float64 { return 1 / d.Rate }),
		Nearest: lowest(counters, candidates.Nearest, func(d *Description) float64 { return d.Outlook().Leeway() }),
		Held:    candidates.Held,
		Gap:     candidates.Gap,
	}, err
}

func (is *Issuer) candidates() (op.Ranking, error) {
	for began := time.Now(); ; time.Sleep(planner.TickInterval) {
		res, err := is.One("", op.Op{Kind: op.KindRanking})
		if err != nil {
			return op.Ranking{}, err
		}
		if ranking := res.Ranking(); ranking.Gap != op.UnreadCounters || time.Since(began) >= reviewWait {
			return ranking, nil
		}
	}
}

// describeAll describes each key that exists once, in the order of their names.
func (is *Issuer) describeAll(keys []string) (counters []Ranked, err error) {
	slices.Sort(keys)
	keys = slices.Compact(keys)
	ops, results := make([]op.Op, len(keys)), make([]op.Result, len(keys))
	for i, key := range keys {
		ops[i] = op.Op{Kind: op.KindInfo, Key: []byte(key)}
	}
	is.Do("", ops, results)
	for i, key := range keys {
		if err := results[i].Err(); err != nil {
			return nil, err
		} else if results[i].Code == op.OK {
			counters = append(counters, Ranked{key, is.Describe(ops[i].Key, &results[i])})
		}
	}
	return counters, nil
}

// lowest returns the candidates with the smallest finite score, in order.
func lowest(counters []Ranked, candidates []string, score func(*Description) float64) []Ranked {
	finite := slices.DeleteFunc(slices.Clone(counters), func(c Ranked) bool {
		return !slices.Contains(candidates, c.Key) || math.IsInf(score(&c.Description), 1)
	})
	slices.SortFunc(finite, func(a, b Ranked) int {
		return cmp.Or(cmp.Compare(score(&a.Description), score(&b.Description)), strings.Compare(a.Key, b.Key))
	})
	return finite[:min(len(finite), MaxRanked)]
}
