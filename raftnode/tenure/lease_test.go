package tenure

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

func TestALeaseCountsFromBeforeItsRenewal(t *testing.T) {
	lease := Lease{Least: 300}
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
	var now time.Duration
	book := Book{Elapsed: func() time.Duration { return now }}
	waits := func(want time.Duration, when string) {
		t.Helper()
		if got := book.Remaining(); got != want {
			t.Fatalf("%s: the wait is %d, want %d", when, got, want)
		}
	}
	book.Stored(op.Header{Kind: op.Renew, Term: 2, Lease: 1000}, 2, 7)
	now = 500
	waits(600, "after a renewal")
	book.Stored(op.Header{Kind: op.Claim, Term: 3}, 3, 8)
	book.Stored(op.Header{Kind: op.Release, Term: 2}, 3, 9)
	book.Inherited(fsm.State{})
	waits(600, "after a claim, a release in the wrong term and a snapshot without a lease")
	book.Stored(op.Header{Kind: op.Release, Term: 3}, 3, 10)
	waits(0, "after a release")
	book.Inherited(fsm.State{Lease: 100})
	waits(110, "after a snapshot")
	if index := book.LatestRenewal(); index != 7 {
		t.Errorf("the latest renewal is at %d", index)
	}
}

func TestAShorterRenewalStillCoversTheLease(t *testing.T) {
	tenure := New(1, 300, op.Seed{})
	for _, step := range []struct{ now, wanted, promised time.Duration }{{0, 0, 300}, {100, 2000, 2000}, {600, 0, 1500}, {2000, 0, 300}} {
		tenure.Lease.Fit(step.now, step.wanted)
		if got := tenure.Renewal(op.Batch{}).Lease; got != step.promised {
			t.Fatalf("at %d the renewal is for %d, want %d", step.now, got, step.promised)
		}
		tenure.Lease.Renewed(step.now)
		last, _ := tenure.Lease.Held(step.now + step.promised - 1)
		if after, _ := tenure.Lease.Held(step.now + step.promised); !last || after {
			t.Fatalf("the lease from %d does not end with its renewal's", step.now)
		}
	}
}
