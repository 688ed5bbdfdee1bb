package workload

import (
	"fmt"
	"testing"
)

var withStandby = []Target{{Name: "n1"}, {Name: "n2"}, {Name: "n3"}, {Name: "far", Standby: true}}

func infoOf(role string, voters int) string {
	return fmt.Sprintf("raft_role:%s\r\nraft_term:7\r\nraft_voters:%d\r\n", role, voters)
}

func TestAStandbyThatLeadsOrVotesIsASurprise(t *testing.T) {
	for _, c := range []struct {
		voter, standby string
		surprises      bool
	}{
		{infoOf("leader", 3), infoOf("standby", 3), false},
		{infoOf("candidate", 2), "", false},
		{infoOf("follower", 3), infoOf("leader", 3), true},
		{infoOf("follower", 3), infoOf("candidate", 3), true},
		{infoOf("leader", 4), "", true},
	} {
		var l Load
		if l.watchStandby(withStandby, []string{c.voter, "", "", c.standby}); (l.record.Surprise != "") != c.surprises {
			t.Errorf("%q and %q give the surprise %q", c.voter, c.standby, l.record.Surprise)
		}
	}
}

func TestOnlyVotersConfirmAReign(t *testing.T) {
	for want, infos := range map[string][]string{
		"n1": {infoOf("leader", 3), infoOf("follower", 3), "", ""},
		"":   {infoOf("leader", 3), "", "", infoOf("standby", 3)},
	} {
		if leader, _ := reigning(withStandby, infos); leader != want {
			t.Errorf("%q give the leader %q, want %q", infos, leader, want)
		}
	}
}
