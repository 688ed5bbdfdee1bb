package mutants

import "slices"

const (
	endToEnd = "./e2e"
	members  = "./raftnode/internal/members"
	peer     = "./raftnode/internal/peer"
	backups  = "./internal/backups"
	witness  = "./raftnode/internal/witness"

	secondCluster = "A SECOND CLUSTER WAS FOUNDED"
	letIn         = "AN IMPOSTOR WAS LET IN"
)

// nodeMutants are those of raftnode and its parts.
func nodeMutants() []Mutant {
	return slices.Concat(blankMutants(), copyMutants(), logMutants(), standbyMutants(), backupMutants(), []Mutant{
		{
			"new-leader-wait", []edit{{"raftnode/leadership.go", "l.leases.remaining()", "0"}},
			scenarios, "TestNewLeaderWaitsOutTheOldLease", repeated,
		},
		{
			"identity-handshake", []edit{{"raftnode/internal/peer/handshake.go", `h.Cluster == "" || h.Cluster != cluster || h.To != e.Self.ID`, "false"}},
			scenarios, "TestWipedNodeDoesNotVoteForItsFormerSelf", repeated,
		},
	})
}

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

// standbyMutants give a standby a say, or let it hold others up.
func standbyMutants() []Mutant {
	return []Mutant{
		{
			"standby-promotion", []edit{{members + "/change.go", "m.Voter || m.Standby ||", "m.Voter ||"}},
			members, "TestNoLeaderGivesAStandbyAVote", "promotes s",
		},
		{
			"standby-old-leader", []edit{{members + "/standby.go", "p.Active >= uint64(standbyFormat)", "true"}},
			endToEnd, "TestStandbyWaitsUntilNoLeaderCouldPromoteIt", "A STANDBY WAS LISTED",
		},
		{
			"standby-old-format", []edit{{members + "/change.go", "node.Standby && mgr.cfg.Data.ActiveFormat() < standbyFormat", "false"}},
			members, "TestAStandbyJoinsOnlyUnderItsFormat", "got <nil>",
		},
		{
			"standby-for-life", []edit{{members + "/standby.go", "listed.Standby == node.Standby", "true"}},
			members, "TestANodeIsAStandbyForLifeOrNever", "got <nil>",
		},
		{
			"standby-founder", []edit{{members + "/found.go", " && !p.Standby", ""}},
			members, "TestAStandbyIsNoFounder", "a standby founds no cluster",
		},
		{
			"standby-time", []edit{{members + "/survey.go", "Members().Voters()", "Members()"}},
			members, "TestStandbysHaveNoSayInTheTime", "the time is off",
		},
		{
			"standby-local-range", []edit{{"internal/issuer/localkeys.go", "is.node.IsStandby()", "false"}},
			endToEnd, "TestStandbyForwardsAndNeverVotes", "SEQ.RANGE local",
		},
	}
}

// backupMutants lose a good backup, make too many or too few, or put a hole in held numbers.
func backupMutants() []Mutant {
	const scheduler, wrong = backups + "/scheduler.go", "the backups are"
	return []Mutant{
		{
			"backup-read-back", []edit{{scheduler, "return backup, s.readBack(ctx, backup)", "return backup, nil"}},
			backups, "TestAFailingStoreCostsNoGoodBackup", wrong,
		},
		{
			"backup-lost-connection", []edit{{backups + "/store.go", "in.failure != nil", "false"}},
			backups, "TestABackupThatCannotBeReadBackCountsOnceItCan", wrong,
		},
		{
			"backup-own-cluster", []edit{{backups + "/retention.go", "clusterPrefix(upTo.cluster)", "namePrefix"}},
			backups, "TestRetentionDeletesOnlyThisClustersOlderBackups", "no such file",
		},
		{
			"backup-later-dated", []edit{{backups + "/retention.go", " && l.unix <= upTo.unix", ""}},
			backups, "TestAClockThatWasAheadStarvesNothing", wrong,
		},
		{
			"backup-dated-too-early", []edit{{scheduler, "times[0] < dueUnix", "times[0] <= s.lastUnix.Load() || dueUnix < 0"}},
			backups, "TestABackupFromAClockThatWasAheadReplacesNoNewerOne", wrong,
		},
		{
			"backup-of-another", []edit{{scheduler, "believed(m.Backups.LastMs)", "0"}},
			backups, "TestFailoversNeitherDoubleNorStarveBackups", wrong,
		},
		{
			"restore-uncertain-hold", []edit{{"raftnode/internal/datadir/survivor.go", "store.Hold(hold)", "store.Hold(nil)"}},
			endToEnd, "TestAHeldKeyTakesNoNumberFromAnUncommittedEntry", "SEQ.NEXT invoice",
		},
		{
			"backup-under-way", []edit{{scheduler, "|| m.Backups.Running &&", "|| false &&"}},
			backups, "TestFailoversNeitherDoubleNorStarveBackups", wrong,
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

// logMutants let the log lose a write, or take an entry that does not belong in it.
func logMutants() []Mutant {
	const (
		datadir   = "./raftnode/internal/datadir"
		consensus = "./raftnode/internal/consensus"
		lostWrite = "THE LOG HAS LOST A WRITE"
		shrinking = "TestACopyOfTheLogLosesNoWrite"
	)
	return []Mutant{
		{"shrink-revised", []edit{{datadir + "/shrink.go", "l.revisions != c.revisions", "false"}}, datadir, shrinking, lostWrite},
		{
			"shrink-last-step", []edit{{datadir + "/shrink.go", "c.step(); err != nil {\n\t\treturn false", "error(nil); err != nil {\n\t\treturn false"}},
			datadir, shrinking, lostWrite,
		},
		{"shrink-near", []edit{{datadir + "/shrink.go", "math.MaxUint64) > copyStepBytes", "math.MaxUint64) < 0"}}, datadir, shrinking, lostWrite},
		{"shrink-vote", []edit{{datadir + "/stable.go", "keyTerm, keyVote}", "keyTerm}"}}, datadir, shrinking, lostWrite},
		{
			"compact-to-snapshot", []edit{{datadir + "/compact.go", "min(before, d.newest.Index)", "min(before, d.newest.Index+2)"}},
			datadir, "TestCompactionStopsAtTheSnapshot", lostWrite,
		},
		{
			"cached-deletion", []edit{{datadir + "/cache.go", "first <= entry.Index && entry.Index <= last", "false"}},
			datadir, "TestTheCacheForgetsDeletedEntries", "is found: true",
		},
		{
			"extend-term", []edit{{consensus + "/batch.go", "term() == req.Term", "true"}},
			consensus, "TestADeposedLeaderDoesNotExtendAnAppend", "its successor's entries",
		},
	}
}
