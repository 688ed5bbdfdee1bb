package mutants

// blankMutants let a wiped member found a second cluster.
func blankMutants() []Mutant {
	return []Mutant{
		{
			"blank-callers", []edit{{members + "/callers.go", "r.addCaller(h.From.Peer, h.Cluster)", ""}},
			endToEnd, "TestWipedSeedFoundsNothingWhileAMemberWithoutALeaderCallsIt", secondCluster,
		},
		{
			"blank-listens", []edit{{members + "/found.go", "left > 0", "false"}},
			members, "TestInitListensForMembersFirst", "got <nil>",
		},
		{
			"blank-claim", []edit{{members + "/manager.go", "mgr.claimUnlessCalled(ctx, ", "mgr.claim("}},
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
	const consensus = "./raftnode/internal/consensus"
	return []Mutant{
		{
			"copy-descent", []edit{{fencing + "/judge.go", "!mayDescend(p, n.Incarnation)", "false"}},
			scenarios, "TestCloneMakesNoSecondMajority", repeated,
		},
		{
			"copy-position", []edit{{fencing + "/judge.go", "p.Began.Before(n.Reached)", "p.Now.Before(n.Reached)"}},
			fencing, "TestAnIncarnationMustBeginAtTheNotedPosition", "want a refusal",
		},
		{
			"copy-follower-progress", []edit{{consensus + "/transport.go", "Reached(string(id), ", `Reached("", `}},
			endToEnd, "TestFollowerThatIsOneEntryBehindItselfIsRefused", letIn,
		},
		{
			"copy-leader-progress", []edit{{consensus + "/logwrappers.go", "Reached(string(leader), ", "Reached(string(leader[:0]), "}},
			endToEnd, "TestLeaderThatIsOneEntryBehindItselfIsRefused", letIn,
		},
		{
			"copy-reported-progress", []edit{{members + "/poll.go", "r.cfg.Fencer.Reached(report.ID, report.Committed)", ""}},
			members, "TestAReportShowsHowFarAMemberHasCome", "got <nil>",
		},
		{
			"copy-memory", []edit{{fencing + "/judge.go", "p.Now.Before(known.Reached)", "false"}},
			fencing, "TestAnAnswerFromBeforeAKnownPositionIsRefused", "takes part",
		},
		{
			"copy-live-twin", []edit{{members + "/start.go", "errors.Is(p.err, errTwin)", "false"}},
			endToEnd, "TestCopyOfAnIdleMemberGivesWayToIt", letIn,
		},
		{
			"copy-check-first", []edit{{fencing + "/judge.go", "p.Stage == peer.Registering || p.Stage == peer.Running", "true"}},
			members, "TestACopyThatOneMemberRefusesDisplacesTheOriginalAtNoOther", "has seen a start",
		},
		{
			"copy-register-order", []edit{{members + "/start.go", "strings.Compare(a.memberID, b.memberID)", "strings.Compare(a.addr, b.addr)"}},
			members, "TestOneOfTwoTwinsSurvivesHoweverTheirRegistrationsInterleave", "held up",
		},
		{
			"copy-address", []edit{{members + "/manager.go", " && request.Process.IsRunning()", ""}},
			members, "TestACopyThatOneMemberRefusesDisplacesTheOriginalAtNoOther", "looks for",
		},
		{
			"copy-note-saved", []edit{{fencing + "/judge.go", "f.saveUpTo(v.change)", ""}},
			fencing, "TestAnIncarnationIsOnTheDiskBeforeItTakesPart", "before the write",
		},
		{
			"copy-start-dials", []edit{{peer + "/handshake.go", "h.Process.Stage != Running", "false"}},
			peer, "TestRaftNeedsARunningProcessAtBothEnds", "from checking to running",
		},
		{
			"copy-start-answers", []edit{{peer + "/handshake.go", "e.Fencer.Self().Stage != Running", "false"}},
			peer, "TestRaftNeedsARunningProcessAtBothEnds", "from running to checking",
		},
		{
			"copy-cut-off", []edit{{fencing + "/judge.go", "m.cutOff()\n\t\tm = f.accept(p)", "m = f.accept(p)"}},
			fencing, "TestANewIncarnationCutsOffTheFormerOnlyOnceItRegisters", "keeps its connections",
		},
		{
			"copy-marked", []edit{{fencing + "/fencer.go", `f.history.Fenced != ""`, "false"}},
			endToEnd, "TestMemberThatWasDownRefusesARolledBackNodeLater", letIn,
		},
	}
}
