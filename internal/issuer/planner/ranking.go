package planner

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// rank answers an op.KindRanking. The latest forecast is up to a second old, so the store is asked again.
func (p *Planner) rank() op.Result {
	nearest, allSpent := p.cache.NearlySpent()
	held, allHeld := p.cache.Held()
	ranking := op.Ranking{Busiest: p.forecast.Busiest, Nearest: nearest, Held: held}
	for _, n := range p.forecast.Nearest {
		ranking.Nearest = append(ranking.Nearest, n.Key)
	}
	if !allSpent || !allHeld {
		ranking.Gap = op.UnreadCounters
	} else if !p.forecast.RatesKnown {
		ranking.Gap = op.UnmeasuredRates
	}
	return ranking.Result()
}

// noteTouches tells the cache what a committed entry has done to counters, beyond what its range leases show.
func (p *Planner) noteTouches() {
	for i := range p.touches.list {
		t := &p.touches.list[i]
		if t.followedIDs != t.refusedIDs {
			p.cache.Count(t.key, t.followedIDs-t.refusedIDs)
		}
		if t.writes && !t.wantsLease || t.refusedIDs > 0 {
			p.cache.Recheck(t.key)
		}
	}
}

// noteWideChange is noteTouches for a committed change of rules, or a deletion by pattern. It ignores a rule's
// command that has changed nothing, or a client that keeps sending one would let no forecast be complete.
func (p *Planner) noteWideChange(o *op.Op) {
	changes := p.cfg.Store.WideRuleChanges()
	switch {
	case o.Kind.Scope() == op.MatchingCounters && patterns.Stars(string(o.Key)) == 0:
		p.cache.Recheck(o.Key)
	case (o.Kind == op.KindRuleSet || o.Kind == op.KindRuleDel) && changes == p.wideRuleChanges:
	default:
		p.wideRuleChanges = changes
		p.cache.DoubtAll()
	}
}

// refusesIDs reports whether a request for a counter's IDs has failed.
func refusesIDs(o *op.Op, res *op.Result) bool {
	return res.Code == op.Failed && o.Kind.Scope() == op.OneCounter && o.IDs() > 0
}

// noteRefusal has noteTouches take the IDs of a refused operation out of its key's rate.
func (p *Planner) noteRefusal(o *op.Op) {
	t, _ := p.touches.of(o.Key)
	t.refusedIDs = codec.AddSaturating(t.refusedIDs, p.spent(o))
}
