package tenure

import (
	"errors"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

var ready = Facts{TimeKnown: true, Active: dataformat.V3, Common: dataformat.V3}

func TestATenureServesOnlyAfterAllItsConditions(t *testing.T) {
	tenure := New(7, time.Second, op.Seed{1})
	for i, c := range []struct {
		facts Facts
		do    Action
		kind  op.EntryKind
	}{
		{ready, Propose, op.Claim},
		{Facts{EarlierLeases: time.Millisecond, TimeKnown: true}, Wait, 0},
		{Facts{}, Wait, 0},
		{Facts{TimeKnown: true, Active: dataformat.V1, Common: dataformat.V3}, Propose, op.Activate},
		{ready, Serve, 0},
		{Facts{Resigning: true}, Propose, op.Release},
		{ready, End, 0},
	} {
		if step := tenure.Next(c.facts); step.Do != c.do || step.Entry.Kind != c.kind {
			t.Fatalf("step %d is %+v", i, step)
		}
	}
}

// An entry without requests has no results that could be found missing, and would renew the lease.
func TestAProposalThatFailsOrReachesAnotherTermEndsTheTenure(t *testing.T) {
	for name, c := range map[string]struct {
		outcome *fsm.Outcome
		err     error
	}{"an error": {nil, errors.New("no quorum")}, "another term": {&fsm.Outcome{WrongTerm: true}, nil}} {
		tenure := New(7, time.Second, op.Seed{})
		claim := tenure.Next(ready).Entry
		if _, err := tenure.Applied(&claim, c.outcome, c.err); err == nil || tenure.Next(ready).Do != End {
			t.Errorf("the tenure goes on after %s", name)
		}
	}
}
