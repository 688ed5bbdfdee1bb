package mutants

const (
	simulation = "./internal/testing/simulation"
	// simulatedSchedules is how many a mutant may survive.
	simulatedSchedules = "3000"
	// anyBreach is for a mutant that shows as a stale ID in one schedule, and as a stale read in another.
	anyBreach = "to replay it"
)

// simulatedMutants must be caught by seeded schedules alone, none of which was written for them.
func simulatedMutants() []Mutant {
	const book, overlap = "raftnode/tenure/leaderlease.go", "LEADER LEASES OVERLAP"
	var all []Mutant
	add := func(name, symptom string, edits ...edit) {
		all = append(all, Mutant{"simulated-" + name, edits, simulation, "TestSchedules", symptom})
	}
	add("lease-check", anyBreach, leaseCheck)
	add("lease-check-in-round", anyBreach, leaseCheckInRound)
	add("new-leader-wait", overlap, edit{book, "return b.deadline - now", "return 0"})
	add("lease-margin", overlap, edit{book, "return length + length/10", "return length"})
	add("replay", ranTwice, replay)
	add("stale-retry", ranTwice, edit{"internal/issuer/planner/draft.go", "call.Retry && !store.Remembers(call.Generation)", "false"})
	add("stop-before-give-back", repeated, stopBeforeGiveBack...)
	add("give-back-value", repeated, edit{"internal/issuer/cache/grants.go", "(k.key()), k.value,", "(k.key()), k.value-1,"})
	add("give-back-at-handover", "NOT GAPLESS", edit{"internal/issuer/planner/round.go", "p.windUp()", "true"})
	add("past-periods", repeated, pastPeriods)
	return all
}
