package tenure

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

func TestALeaseCountsFromBeforeItsRenewal(t *testing.T) {
	lease := Lease{Length: 300}
	if held, renew := lease.Held(0); held || !renew {
		t.Fatal("a new lease is held, or wants no renewal")
	}
	lease.Renewed(1000)
	for now, want := range map[time.Duration][2]bool{1100: {true, false}, 1101: {true, true}, 1299: {true, true}, 1300: {false, true}} {
		if held, renew := lease.Held(now); [2]bool{held, renew} != want {
			t.Errorf("at %d: held %v, renew %v", now, held, renew)
		}
	}
}

func TestTheWaitFollowsTheLatestRenewalOrRelease(t *testing.T) {
	var book Book
	waits := func(want time.Duration, when string) {
		t.Helper()
		if got := book.Remaining(2000); got != want {
			t.Fatalf("%s: the wait is %d, want %d", when, got, want)
		}
	}
	book.Stored(op.Header{Kind: op.Renew, Term: 2, Lease: 1000}, 2, 1500)
	waits(600, "after a renewal")
	book.Stored(op.Header{Kind: op.Claim, Term: 3}, 3, 1600)
	book.Stored(op.Header{Kind: op.Release, Term: 2}, 3, 1700)
	book.Inherited(fsm.State{}, 1800)
	waits(600, "after a claim, a fenced release and a snapshot without a lease")
	book.Stored(op.Header{Kind: op.Release, Term: 3}, 3, 2000)
	waits(0, "after a release")
	book.Inherited(fsm.State{Lease: 100}, 2000)
	waits(110, "after a snapshot")
}
