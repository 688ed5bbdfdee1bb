package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
)

// paceSamples is of how many answers a member's best pace is taken, so that one hiccup changes no timeout.
const paceSamples = 3

// A paceMeter has the latest samples of each voter, by node ID.
type paceMeter struct{ samples map[string][]consensus.Pace }

// measure takes a poll, and returns the pace that the timeouts must allow for.
//
// The round trip is the longest that a quorum needs after the loss of any one voter, or the leader would be lost with
// that voter. A voter that is silent counts as it last answered, since one lost probe must not shrink the timeouts.
//
// The sync is the slowest that a quorum needs now, so one sick disk does not slow the others' failover down.
func (m *paceMeter) measure(poll Poll, voters consensus.Configuration) consensus.Pace {
	all := map[string][]consensus.Pace{}
	var trips, silentTrips, syncs []time.Duration
	for _, v := range voters {
		samples := m.samples[v.ID]
		if p, up := poll.Live(v.ID); up {
			samples = append(samples[max(len(samples)+1-paceSamples, 0):], consensus.Pace{RoundTrip: p.roundTrip, Sync: p.sync()})
			trips, syncs = append(trips, best(samples).RoundTrip), append(syncs, best(samples).Sync)
		} else if len(samples) > 0 {
			silentTrips = append(silentTrips, best(samples).RoundTrip)
		}
		all[v.ID] = samples
	}
	m.samples = all
	slices.Sort(trips)
	slices.Sort(syncs)
	need := quorum(len(voters))
	return consensus.Pace{RoundTrip: longestOfFirst(need+1, append(trips, silentTrips...)), Sync: longestOfFirst(need, syncs)}
}

func best(samples []consensus.Pace) consensus.Pace {
	p := samples[0]
	for _, s := range samples {
		p = consensus.Pace{RoundTrip: min(p.RoundTrip, s.RoundTrip), Sync: min(p.Sync, s.Sync)}
	}
	return p
}

func longestOfFirst(n int, times []time.Duration) (longest time.Duration) {
	for _, t := range times[:min(n, len(times))] {
		longest = max(longest, t)
	}
	return longest
}

// Pace is that of the voters' links and disks, as of the latest polls.
func (r *Roster) Pace() consensus.Pace { return *cmp.Or(r.pace.Load(), new(consensus.Pace)) }
