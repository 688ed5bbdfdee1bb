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
	const book, overlap = "raftnode/tenure/lease.go", "LEADER LEASES OVERLAP"
	var all []Mutant
	add := func(name, symptom string, edits ...edit) {
		all = append(all, Mutant{"simulated-" + name, edits, simulation, "TestSchedules", symptom})
	}
	add("lease-check", anyBreach, leaseCheck)
	add("lease-check-in-round", anyBreach, leaseCheckInRound)
	add("new-leader-wait", overlap, edit{book, "return b.deadline - b.Elapsed()", "return 0"})
	add("lease-margin", overlap, edit{book, "return length + length/10", "return length"})
	add("shorter-lease", overlap, edit{book, "max(wanted, time.Duration(l.end.Load())-now)", "wanted"})
	add("replay", ranTwice, replay)
	add("stale-retry", ranTwice, edit{"internal/issuer/planner/draft.go", "call.Retry && !store.Remembers(call.Generation)", "false"})
	add("stop-before-give-back", repeated, stopBeforeGiveBack...)
	add("give-back-value", repeated, edit{"internal/issuer/cache/grants.go", "(k.key()), k.value,", "(k.key()), k.value-1,"})
	add("give-back-at-handover", "NOT GAPLESS", edit{"internal/issuer/planner/round.go", "p.windUp()", "true"})
	add("past-periods", repeated, pastPeriods)

	const steps, renewer, retries = "raftnode/tenure/tenure.go", "raftnode/tenure/renewer.go", "raftnode/retry/retry.go"
	add("claim", anyBreach, edit{steps, "case t.stage == begun:", "case false:"})
	add("tenure-wait", overlap, edit{steps, "f.EarlierLeases > 0", "false"})
	add("early-release", overlap, edit{steps, "case f.Resigning:", "case f.Resigning: t.stage = served; return t.Next(f); case false:"})
	add("uncommitted-renewal", anyBreach, edit{renewer, " || !committed", ""})
	add("earlier-renewal", anyBreach, edit{renewer, "stored == r.before || ", ""})
	add("retry-mark", ranTwice, edit{retries, "a.call.Retry || errors.Is", "errors.Is"})
	add("retry-verdict", anyBreach, edit{retries, "case a.call.Retry:", "case false:"})
	add("retry-number", anyBreach, edit{retries, "call.ID.Seq++", "call.ID.Seq = 1"})
	add("change-drain", "STALE RULE", edit{"internal/issuer/planner/longchange.go", "!j.cache.Drain()", "false"})
	add("failed-script", "NOT GAPLESS", edit{"internal/issuer/planner/scripts.go", "s.tookGapless = true", ""})
	add("retry-session", anyBreach, edit{retries, "return !errors.Is(err, pipeline.ErrUnknown)", "return true"})
	return all
}
