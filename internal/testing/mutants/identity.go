package mutants

// blankMutants let a wiped member found a second cluster.
func blankMutants() []Mutant {
	return []Mutant{
		{
			"blank-callers", []edit{{members + "/callers.go", "r.callers.add(h.From.Peer, h.Cluster)", ""}},
			endToEnd, "TestWipedSeedFoundsNothingWhileAMemberWithoutALeaderCallsIt", secondCluster,
		},
		{
			"blank-listens", []edit{{members + "/found.go", "left > 0", "false"}},
			members, "TestInitListensForMembersFirst", "got <nil>",
		},
		{
			"blank-claim", []edit{{members + "/control.go", "mgr.claimUnlessCalled(ctx, ", "mgr.claim("}},
			members, "TestANodeThatMembersCallCannotBeClaimed", "got <nil>",
		},
		{
			"blank-silent-caller", []edit{{members + "/callers.go", "return p.named", `return ""`}},
			members, "TestASilentCallerBlocksInitUntilItsAddressAnswersAsBlank", "got <nil>",
		},
	}
}

// copyMutants let a copied or rolled-back folder take part.
func copyMutants() []Mutant {
	const progress = "raftnode/internal/consensus/progress.go"
	return []Mutant{
		{
			"copy-descent", []edit{{witness + "/judge.go", "!mayDescend(s, n.Run)", "false"}},
			scenarios, "TestCloneMakesNoSecondMajority", repeated,
		},
		{
			"copy-position", []edit{{witness + "/judge.go", "s.Began.Before(n.Reached)", "s.Now.Before(n.Reached)"}},
			witness, "TestARunMustBeginAtTheNotedPosition", "want a refusal",
		},
		{
			"copy-follower-progress", []edit{{progress, "t.reached(string(id), ", `t.reached("", `}},
			endToEnd, "TestFollowerThatIsOneEntryBehindItselfIsRefused", letIn,
		},
		{
			"copy-leader-progress", []edit{{progress, "reached(string(leader), ", "reached(string(leader[:0]), "}},
			endToEnd, "TestLeaderThatIsOneEntryBehindItselfIsRefused", letIn,
		},
		{
			"copy-reported-progress", []edit{{members + "/survey.go", "r.cfg.Witness.Reached(report.ID, report.Committed)", ""}},
			members, "TestAReportShowsHowFarAMemberHasCome", "got <nil>",
		},
		{
			"copy-memory", []edit{{witness + "/judge.go", "s.Now.Before(known.Reached)", "false"}},
			witness, "TestAnAnswerFromBeforeAKnownPositionIsRefused", "takes part",
		},
		{
			"copy-live-twin", []edit{{members + "/start.go", "errors.Is(p.err, errTwin)", "false"}},
			endToEnd, "TestCopyOfAnIdleMemberGivesWayToIt", letIn,
		},
		{
			"copy-check-first", []edit{{witness + "/judge.go", "s.Stage == peer.Claiming || s.Stage == peer.Running", "true"}},
			members, "TestACopyThatOneMemberRefusesDisplacesTheOriginalAtNoOther", "has seen a start",
		},
		{
			"copy-claim-order", []edit{{members + "/start.go", "strings.Compare(a.witness, b.witness)", "strings.Compare(a.addr, b.addr)"}},
			members, "TestOneOfTwoTwinsSurvivesHoweverTheirClaimsInterleave", "held up",
		},
		{
			"copy-address", []edit{{members + "/control.go", " && request.Standing.Admitted()", ""}},
			members, "TestACopyThatOneMemberRefusesDisplacesTheOriginalAtNoOther", "looks for",
		},
		{
			"copy-note-saved", []edit{{witness + "/judge.go", "w.saveUpTo(v.change)", ""}},
			witness, "TestARunIsOnTheDiskBeforeItTakesPart", "before the write",
		},
		{
			"copy-start-dials", []edit{{peer + "/handshake.go", "h.Standing.Stage != Running", "false"}},
			peer, "TestRaftNeedsARunningProcessAtBothEnds", "from checking to running",
		},
		{
			"copy-start-answers", []edit{{peer + "/handshake.go", "e.Witness.Standing().Stage != Running", "false"}},
			peer, "TestRaftNeedsARunningProcessAtBothEnds", "from running to checking",
		},
		{
			"copy-cut-off", []edit{{witness + "/judge.go", "m.cutOff()\n\t\tm = w.accept(s)", "m = w.accept(s)"}},
			witness, "TestANewRunCutsOffTheFormerOnlyOnceItClaims", "keeps its connections",
		},
		{
			"copy-marked", []edit{{witness + "/witness.go", `w.lineage.Disowned != ""`, "false"}},
			endToEnd, "TestMemberThatWasDownRefusesARolledBackNodeLater", letIn,
		},
	}
}
