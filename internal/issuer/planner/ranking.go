package planner

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// refusalMemory is how long a counter stays ranked after it was last asked for an ID that it did not have.
const refusalMemory = time.Hour

// refusals are the latest counters to have refused a request for lack of IDs, the
// latest last. They have no rate any more, so a forecast would lose sight of them
// just when they matter most.
type refusals []refusal

type refusal struct {
	key string
	at  time.Duration
}

func (r *refusals) note(key []byte, now time.Duration) {
	others := slices.DeleteFunc(*r, func(old refusal) bool { return old.key == string(key) })
	if len(others) == cache.Ranked {
		others = slices.Delete(others, 0, 1)
	}
	others = append(others, refusal{string(key), now})
	*r = others
}

// rank answers an op.KindRanking.
func (p *Planner) rank() op.Result {
	busiest, forecast := p.Ranking()
	var nearest []string
	for _, r := range p.refusals {
		if p.now.Elapsed-r.at < refusalMemory && !slices.Contains(forecast, r.key) {
			nearest = append(nearest, r.key)
		}
	}
	return op.Ranking{Busiest: busiest, Nearest: append(nearest, forecast...)}.Result()
}
