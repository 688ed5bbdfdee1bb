package mutants

// defaultMutants are those of the safeguards against ordinary acts: of deletions, starts, rules and restores.
func defaultMutants() []Mutant {
	const (
		protect, origin, inherit, hold = "fsm/protect.go", "fsm/origin.go", "fsm/rule/inherit.go", "fsm/hold.go"
		firstDeadline, belowStart      = "TestOnlyANewCounterGetsAFirstDeadlineByDefault", "TestNobodyIsToldThatANumberBelowTheStartIsTheirs"
		tally, holds                   = "TestATallyBehavesAsInRedisWhateverWiderRulesSay", "TestARestoreHoldsGaplessAndNamedKeysUntilEachIsRaised"
		aboveStart, sameID             = "TestAKeyThatTheCopyLacksStartsTheSkipAboveItsSTART", "TestAFormatGivesNoTwoKeysTheSameID"
		afterRead, databases           = "TestAStepThatHasFoundAKeyMissingCannotStartItHigher", "TestAnotherDatabaseIsRefusedOnEveryPath"
		issuer                         = "./internal/issuer"
	)
	inStore := func(name, file, old, mutated, test, symptom string) Mutant {
		return Mutant{name, []edit{{file, old, mutated}}, "./fsm", test, symptom}
	}
	inFrontEnd := func(name, file, old, mutated, test, symptom string) Mutant {
		return Mutant{name, []edit{{file, old, mutated}}, "./resp", test, symptom}
	}
	return []Mutant{
		inStore("protect-delete", protect, "case deadlineMs <= t.nowMs:", "case false:", "TestACounterWithoutADeadlineCannotBeEndedByDefault", "as protected"),
		inStore("protect-age", protect, "c.createdMs == 0 || t.nowMs-c.createdMs > youngMs", "c.createdMs == 0", firstDeadline, `"aged"`),
		inStore("protect-import", "fsm/counter.go", " && !c.carriedOver", "", firstDeadline, `"imported"`),
		inStore("tally-exact", "fsm/rule/rule.go", "!r.pause.on && !r.tally", "!r.pause.on", tally, "op 31"),
		inStore("tally-over-ids", inherit, "accidental |= permissive & tallyOption", "", "TestAWiderRuleMakesNoTallyOfIDs", "would inherit"),
		inStore("hold-period", "fsm/periods.go", "t.mayBeLostIn(c, &history, period)", "false", "TestAHeldKeyWaitsAgainInEachPeriodThatTheLostClusterMayHaveNumbered", "as held"),
		inStore("database-store", "fsm/txn.go", "!t.latest.reachedBy(o)", "false", "TestAKeyBelongsToTheFirstDatabaseThatWritesIt", "as database"),
		inFrontEnd("start-across-scripts", "internal/issuer/planner/scripts.go", "run.read = &read", "", "TestAReadOfABuiltKeyGuardsThatKeyAlone", ":1000"),
		inFrontEnd("database-cache", "internal/issuer/cache/counter.go", "|| c.sharedKeys ||", "|| true ||", databases, "database"),
		{
			"database-local", []edit{{"internal/issuer/local.go", " && info.Database != o.Database", " && false"}},
			issuer, "TestANodesOwnRangeServesOnlyTheDatabaseOfItsKey", "another database got",
		},

		inStore("start-seed", origin, "start <= 0 || value >= start", "start <= 0 || value == 0 || value >= start", "TestASeedOfZeroDoesNotLowerTheStart", "want 1000"),
		inStore("start-first-id", "fsm/assignment.go", "verdict.Code == op.Aborted", "false", belowStart, "SETNX 1 gave"),
		inStore("start-decrement", "fsm/increment.go", "dataformat.V3 && c.value > 0", "dataformat.V3 && false", "TestASeedOfZeroDoesNotLowerTheStart", "as rewind"),
		inStore("start-after-read", origin, "o.Has(op.AfterRead) && c.value != 0", "false", belowStart, "as start"),
		inFrontEnd("start-script", "resp/internal/scripting/host.go", "h.seen[index] = true", "", afterRead, "got :1"),
		inFrontEnd("start-transaction", "resp/transaction.go", "op.MarkAfterReads(block)", "", afterRead, ":1049"),
		inStore("start-serialized", origin, "t.format < dataformat.V3 || !serialized", "true || !serialized", "TestNoRuleSilentlyMissesAKeyThatJavaHasSerialized", "would miss it"),
		inStore("set-past-max", "fsm/assignment.go", "value > max(c.value, c.rule.Last())", "false", "TestASetTakesNoIDThatAnIncrementWouldBeRefused", "as exhausted"),

		inStore("inherit-later", inherit, "if next.named != rule.named || next.differences(rule) != 0 {", "if false {", "TestARuleFollowsTheRulesAroundItNowAndLater", ""),
		inStore("inherit-parent", inherit, "covering.ParsedPattern().Covers(ancestors[len(ancestors)-1].ParsedPattern())", "true",
			"TestAKeyThatGetsARuleOfItsOwnInheritsNothingFromARuleThatHadLostIt", "as protected"),
		inStore("inherit-stride", inherit, "a.accidentalStride(rule) {\n\t\treturn", "false {\n\t\treturn", "TestAStrideReachesAGaplessKeyOnlyFromARuleThatNamesBoth", "gaps"),
		inStore("inherit-rewind", inherit, "if rule.named.has(ofIDs) {", "if false && rule.named.has(ofIDs) {", "TestAWiderRuleLetsNoGaplessStrictOrStridedKeyRepeat", "would inherit"),
		inStore("inherit-upgrade", inherit, "rule.named = rule.differences(a.merged())", "", "TestAnUpgradeChangesNoRule", "has changed"),
		inStore("inherit-survey", "fsm/activation.go", "t.dropSurvey()", "", "TestASurveyFromBeforeAnUpgradeBeginsAnew", "not deferred"),
		inStore("overlap-loser", "fsm/rule/overlap.go", "i == 0 && lost != 0", "i < 0", "TestANewPatternTakesNoSafeguardFromAnotherRulesKeysUnasked", "wins some"),
		inStore("overlap-inherited", "fsm/rule/overlap.go", "losers.Set(pattern, rule)", "",
			"TestAChangeThatAnInnerRuleInheritsTakesNoSafeguardFromAnOverlappingOne", "take keys"),
		inStore("format-key", "fsm/rule/serial/adjacency.go", "parts[numberAt(parts)].width == 0", "false", sameID, "<nil>"),
		inStore("format-width", "fsm/rule/rule.go", "min(r.Max, r.widthLimit())", "r.Max", sameID, "at 1000"),
		inStore("format-widening", "fsm/rules.go", "m.To.Template.ShiftsKey(&m.From.Template)", "false", sameID, "is fixed"),
		inStore("token-name", "fsm/tokenplan.go", "dataformat.V3 && res.Code != op.OK", "dataformat.V3 && false && res.Code != op.OK", "TestASecretIsNoTokensNameOrID", "as unsafe_change"),

		{
			"failed-script", []edit{{"internal/issuer/planner/scripts.go", "s.tookGapless = true", ""}},
			issuer + "/planner", "TestAScriptThatFailsKeepsNoGaplessNumber", "the keys are at 2",
		},
		inFrontEnd("pipeline-after-loading", "resp/batch.go", "if c.outage.lasts() {", "if false {", "TestNothingRunsOfAPipelineThatHasBegunWithLoading", "got :1"),
		{
			"pipeline-unknown", []edit{{"internal/issuer/issuer.go", "slices.ContainsFunc(ops, func", "slices.ContainsFunc(ops[:1], func"}},
			issuer, "TestAFailedCommitSaysWhatIsSafeToRetry", "want UNKNOWN",
		},
		inFrontEnd("javascript", "resp/internal/wire/writer.go", "w.RoundsIntegers && !fitsFloat(n)", "false", "TestJavaScriptClientsGetLargeIntegersAsStrings", "got :9007"),

		inStore("hold-gapless", hold, "if c.rule.Gapless() {", "if false {", holds, ""),
		inStore("hold-missing", hold, "!c.exists && t.state.restore.open", "false", holds, `"inv:since"`),
		inStore("hold-low-raise", "fsm/assignment.go", "c.held && o.Value() < c.value", "false", holds, "as held"),
		inStore("hold-uncertain", hold, "t.uncertain() && ", "false && ", "TestAnUncertainNumberIsNotEnteredAsIssued", "the ledger is"),
		inStore("hold-lapses", "fsm/rule/rule.go", "waivedFloor == floors", "waivedFloor != 0", "TestAWaivedFloorOutlastsAnUpgradeButNoLaterRestore", `"po:since"`),
		inStore("restore-start", origin, "case t.state.restore.skipped > 0:", "case false:", aboveStart, `"high:since"`),
		inStore("restore-seed-value", origin, "codec.AddSaturating(value, t.state.restore.skipped)", "value", aboveStart, `"seeded"`),
		inStore("restore-restarted", "fsm/restore.go", "c.deadlineMs != 0 || c.period != 0", "false", aboveStart, `"day"`),
		inStore("restore-tally", "fsm/rules.go", "if m.EndsTally() {", "if false {",
			"TestATallyThatBecomesASequenceAfterARestoreGetsTheSkipOrTheHold", `"k:low"`),
		inStore("restore-secret", "fsm/activation.go", "t.state.Format < dataformat.V3 && format >= dataformat.V3", "format >= dataformat.V3",
			"TestARuleThatARestoreHasLostGivesTheSameCodesAgain", "after the restore"),
	}
}
