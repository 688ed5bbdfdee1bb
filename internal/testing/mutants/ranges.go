package mutants

// rangeMutants are those of local and lent ranges, and of the checks on changes of rules.
func rangeMutants() []Mutant {
	const issuer, keys, oldRange = "./internal/issuer", "internal/issuer/localkeys.go", "SERVED FROM AN OLD RANGE"
	return []Mutant{
		{
			"local-floor", []edit{{keys, "k.feed.SkipThrough(info.Loans.Floor)", ""}},
			scenarios, "TestAnAcknowledgedChangeHasReachedEveryRange", oldRange,
		},
		{
			"local-stride", []edit{{"fsm/info.go", " && info.Rule.SameIDs(&earlier.Rule)", ""}},
			scenarios, "TestAnAcknowledgedChangeHasReachedEveryRange", oldRange,
		},
		{
			"local-announcement", []edit{{"raftnode/internal/members/epoch.go", "r.heardEpoch.raise(request.Epoch)", ""}},
			scenarios, "TestANodeWhoseLogIsStuckServesNoOldRange", oldRange,
		},
		{
			"local-restock", []edit{{"internal/issuer/issuer.go", "restock(context.Background(), slices.Compact(passed))", "_ = slices.Compact(passed)"}},
			issuer, "TestAnEmptiedRangeIsRefilledWithoutARequest", "needed a commit",
		},
		{
			"gapless-range", []edit{{"fsm/loans.go", "dataformat.V3 && c.rule.Mode == rule.Gapless", "dataformat.V3 && false"}},
			"./fsm", "TestAGaplessKeyLendsNoRange", "",
		},
		{
			"client-order", []edit{{"client/counter.go", "if r.First <= c.leased {", "if false {"}},
			"./client", "TestACounterThatHasGoneBackIsRefused", "came",
		},
		{
			"strict-create", []edit{{"fsm/assignment.go", "!c.exists && c.rule.Strict", "false"}},
			"./fsm", "TestStrictKeysComeOnlyFromARaise", "",
		},
		{
			"survey-saves", []edit{{"fsm/counter.go", "s != nil && t.inspect(s, new(*c))", "false"}},
			"./fsm", "TestASurveySeesWhatChangesBehindIt", "",
		},
		{
			"survey-rules", []edit{{"fsm/deferral.go", "s != nil && mayShareKeys(o, s.within) || ", "s != nil && false || "}},
			"./fsm", "TestOnlyChangesOfTheSameKeysWaitForEachOther", "under a survey",
		},
		{
			"survey-clock", []edit{{"fsm/clock.go", "t.dropSurvey()", ""}},
			"./fsm", "TestASurveyEndsWithAResetOfTheClock", "not deferred",
		},
		{
			"refit", []edit{{"fsm/rules.go", "res.Code == op.OK && s.unfit", "false"}},
			"./fsm", "TestWorkInPiecesLooksLikeOneEntry", "want",
		},
		{
			"drained-lease", []edit{{"internal/issuer/planner/touches.go", " || d.planner.cache.Drains(t.key)", ""}},
			"./internal/issuer/planner", "TestAKeyGetsNoRangeLeaseBehindADrain", "after the change",
		},
		{
			"foreseen-reply", []edit{{"fsm/op/effects.go", "results)) == o.n", "results)) >= 0"}},
			"./fsm", "TestAReplyThatWasNotForeseenIsWithheld", "given again",
		},
		{
			"kept-lease-commit", []edit{{"raftnode/tenure/renewer.go", " || !committed", ""}},
			"./raftnode", "TestTheLeaseOutlastsASlowEntryButNotItsQuorumOrDisk", "still holds",
		},
		{
			"kept-lease-entry", []edit{{"raftnode/tenure/renewer.go", "stored == r.before || ", ""}},
			"./raftnode", "TestTheLeaseOutlastsASlowEntryButNotItsQuorumOrDisk", "still holds",
		},
		{
			"lapsed-lease", []edit{{"internal/issuer/planner/serve.go", "!held || p.closed", "!held && false || p.closed"}},
			"./internal/issuer/planner", "TestLapsedCallsAreServedOnceAndOnlyUnderTheLease", "without the lease",
		},
		{
			"lapsed-proof", []edit{{"internal/issuer/planner/serve.go", "i < p.inFlight.confirms", "i >= 0"}},
			"./internal/issuer/planner", "TestAServedCallDoesNotPassItsProofToALaterOne", "lapsed again",
		},
		{
			"waiting-retry", []edit{{"internal/issuer/planner/round.go", "append(d.waiting, p.parked...)", "append(p.parked, d.waiting...)"}},
			"./internal/issuer/planner", "TestAScriptThatItsRetryHasOvertakenRunsOnce", "gapless IDs",
		},
		{
			"unissued-generator", []edit{{"internal/issuer/cache/generator.go", "&& stored.Issued", "&& (stored.Issued || true)"}},
			"./resp", "TestAVoidScriptDoesNotLetAGeneratorGoBack", "a later EPOCH",
		},
		{
			"rival-guards", []edit{{"fsm/rule/overlap.go", "& changed; lost != 0", "& changed; false"}},
			"./fsm", "TestANewPatternTakesNoSafeguardFromAnotherRulesKeysUnasked", "",
		},
		{
			"rival-rules", []edit{{"fsm/rule/plan.go", "append(rivals, ", "append(rivals[:0], "}},
			"./fsm", "TestNoChangeOfRulesGetsPastTheChecksOfAKey", "moved",
		},
	}
}
