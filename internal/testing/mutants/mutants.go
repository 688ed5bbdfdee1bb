// Package mutants shows that the tests catch real bugs. It removes one
// safeguard at a time, with a build overlay, and requires a test to fail.
package mutants

import "slices"

// A Mutant is the product without one safeguard.
type Mutant struct {
	Name  string
	edits []edit
	// pkg and test name the test that must catch it, and symptom is what that
	// test must say. A failure for any other reason is not a catch.
	pkg, test, symptom string
}

// An edit replaces text that occurs exactly once in a file.
type edit struct{ file, old, new string }

const (
	scenarios = "./internal/testing/torture"
	repeated  = "ID REPEATED OR WENT BACK"
	ranTwice  = "WRITE RAN TWICE"
)

// All lists the mutants.
func All() []Mutant {
	return slices.Concat(coreMutants(), nodeMutants(), rangeMutants(), timeMutants(), workerMutants(), serialMutants(), simulatedMutants(),
		defaultMutants(), importMutants(), sicknessMutants(), storageMutants(), tokenMutants(), siteMutants(), invoiceMutants())
}

// These edits are tried against the simulation as well.
var (
	leaseCheck        = edit{"internal/issuer/planner/planner.go", "if held && !call.Retry {", "if _ = held; !call.Retry {"}
	leaseCheckInRound = edit{"internal/issuer/planner/round.go", "if !held {", "if _ = held; false {"}
	replay            = edit{"internal/issuer/planner/draft.go", "call.Retry && store.Replay(call.ID, call.Results)", "false && store != nil"}
	// Either of the two would stop the serving by itself.
	stopBeforeGiveBack = []edit{
		{"internal/issuer/planner/planner.go", "if p.closed {", "if false {"},
		{"internal/issuer/planner/round.go", "p.cache.Keys() > 0", "false"},
		{
			"internal/issuer/cache/room.go", "Trim() {\n",
			"Trim() {\nif c.emptying() { for i := range c.counters.length { k := c.counters.at(i); lease, details := k.rangeLease, *k.details; " +
				"c.detach(k); k.rangeLease, *k.details = lease, details }; return }\n",
		},
	}
)

// coreMutants are those of the planner, the cache and the store.
func coreMutants() []Mutant {
	return []Mutant{
		{"lease-check", []edit{leaseCheck}, scenarios, "TestDeposedLeaderServesNothing", repeated},
		{"lease-check-in-round", []edit{leaseCheckInRound}, scenarios, "TestDeposedLeaderServesNothing", repeated},
		{
			"term-fence", []edit{{"fsm/store.go", "if entry.Term != term {", "if false {"}},
			"./fsm", "TestEntryFromAnotherTermDoesNothing", "",
		},
		{
			"wrong-term", []edit{{"raftnode/tenure/tenure.go", " || outcome.WrongTerm", ""}},
			"./raftnode/tenure", "TestAProposalThatFailsOrReachesAnotherTermEndsTheTenure", "another term",
		},
		{
			"snowflake-bound", []edit{{"internal/issuer/cache/generator.go", " || last > g.bound", ""}},
			scenarios, "TestSnowflakesStayBelowTheCommittedBound", repeated,
		},
		{
			"read-fence", []edit{{"internal/issuer/planner/draft.go", " && d.planner.cfg.Store.Term() == d.planner.term", " && true"}},
			"./internal/issuer/planner", "TestADeposedLeaderDoesNotReadItsSuccessorsRangeLease", "GET gave",
		},
		{"uncertain-once", []edit{{"fsm/increment.go", "t.uncertain()", "false"}}, "./fsm", "TestAnUncertainONCEIsNotAnsweredAgain", ""},
		{"replay", []edit{replay}, scenarios, "TestRetriedWriteTakesEffectOnce", ranTwice},
		{
			"give-back-check", []edit{{"fsm/rangeleases.go", "grantIndex != 0 && rec.grantIndex == grantIndex", "grantIndex != 0"}},
			"./fsm", "TestGiveBackNeedsTheLatestGrant", "",
		},
		{"stop-before-give-back", stopBeforeGiveBack, scenarios, "TestHandoverStopsServingBeforeItGivesBack", repeated},
	}
}
