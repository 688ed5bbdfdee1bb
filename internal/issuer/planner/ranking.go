package planner

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// exhaustedMemory is how long a counter stays ranked after it was last asked for an ID that it did not have.
const exhaustedMemory = time.Hour

// exhaustedKeys are the latest counters to have refused a request for lack of IDs, oldest
// first. Such a counter has no rate any more, so a forecast would miss it just when it matters most.
type exhaustedKeys []exhaustedKey

type exhaustedKey struct {
	key string
	at  time.Duration
}

func (r *exhaustedKeys) note(key []byte, now time.Duration) {
	*r = slices.DeleteFunc(*r, func(old exhaustedKey) bool { return old.key == string(key) })
	if len(*r) == cache.Ranked {
		*r = slices.Delete(*r, 0, 1)
	}
	*r = append(*r, exhaustedKey{string(key), now})
}

// rank answers an op.KindRanking.
func (p *Planner) rank() op.Result {
	var nearest []string
	for _, r := range p.exhausted {
		if p.now.Elapsed-r.at < exhaustedMemory && !slices.Contains(p.nearest, r.key) {
			nearest = append(nearest, r.key)
		}
	}
	return op.Ranking{Busiest: p.busiest, Nearest: append(nearest, p.nearest...)}.Result()
}
