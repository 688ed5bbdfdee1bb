package raftnode

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestTheRoomIsThatOfAMajorityOfTheVoters(t *testing.T) {
	const unmeasured, tooFew = 0, -2
	for _, c := range []struct {
		limits []int64
		voters int
		want   int64
	}{
		{[]int64{5}, 1, 5},
		{[]int64{9, op.NoRoom, 5}, 3, 5},
		{[]int64{9, op.NoRoom, op.NoRoom}, 3, op.NoRoom},
		{[]int64{9, op.NoRoom}, 3, op.NoRoom}, // the one that is short is needed for the quorum
		{[]int64{9, 5}, 2, 5},
		{[]int64{9, 8, 7, 6}, 4, 7},
		{[]int64{9, 8, 7, 6}, 5, 7},
		{[]int64{unmeasured, 9, 5}, 3, 9},
		{[]int64{unmeasured, unmeasured, 5}, 3, unmeasured},
		{[]int64{9}, 3, tooFew},
		{nil, 0, tooFew},
	} {
		var disks []DiskState
		for _, limit := range c.limits {
			disks = append(disks, DiskState{MaxGrownBytes: limit, MaxLoggedBytes: limit})
		}
		if room, ok := roomOfMajority(disks, c.voters); ok != (c.want != tooFew) || ok && (room.MaxGrownBytes != c.want || room.MaxLoggedBytes != c.want) {
			t.Errorf("%v of %d voters: got %+v, want %d", c.limits, c.voters, room, c.want)
		}
	}
}
