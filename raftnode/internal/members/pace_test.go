package members

import (
	"strconv"
	"testing"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

func TestThePaceIsWhatAQuorumNeeds(t *testing.T) {
	const silent = -1
	// Each poll has a number for each voter, which is both its round trip and its sync, in microseconds.
	for name, c := range map[string]struct {
		polls      [][]int64
		trip, sync int64
	}{
		"one slow voter of three":         {[][]int64{{1, 2, 90}}, 90, 2},
		"one slow voter of five":          {[][]int64{{1, 90, 2, 3, 4}}, 4, 3},
		"the slow voter becomes needed":   {[][]int64{{1, 2, 90}, {1, silent, 90}}, 90, 90},
		"likewise, of five":               {[][]int64{{1, 90, 2, 3, 4}, {1, 90, silent, silent, 4}}, 90, 90},
		"a hiccup":                        {[][]int64{{1, 2, 3}, {90, 90, 90}, {90, 90, 90}}, 3, 2},
		"a lasting change":                {[][]int64{{1, 2, 3}, {90, 90, 90}, {90, 90, 90}, {90, 90, 90}}, 90, 90},
		"a poll that nobody has answered": {[][]int64{{1, 90, 90}, {1, silent, silent}}, 90, 1},
	} {
		var meter paceMeter
		var got consensus.Pace
		for _, numbers := range c.polls {
			var poll Poll
			var voters consensus.Configuration
			for i, n := range numbers {
				m := peer.Member{ID: strconv.Itoa(i)}
				voters = append(voters, consensus.Server{Member: m, Voter: true})
				if n != silent {
					poll = append(poll, ProbeResult{Report: peer.Report{Member: m, SyncUs: n}, roundTrip: time.Duration(n) * time.Microsecond})
				}
			}
			got = meter.measure(poll, voters)
		}
		if got != (consensus.Pace{RoundTrip: time.Duration(c.trip) * time.Microsecond, Sync: time.Duration(c.sync) * time.Microsecond}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
