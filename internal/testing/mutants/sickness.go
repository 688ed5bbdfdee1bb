package mutants

// sicknessMutants stop the service of a cluster that has a sick member or slow hardware, or let a node lie about it.
func sicknessMutants() []Mutant {
	const (
		node, consensus = "./raftnode", "./raftnode/internal/consensus"
		health          = "raftnode/internal/members/health.go"
	)
	return []Mutant{
		{"slow-leader", []edit{{health, "faster++", ""}}, node, "TestALeaderWithASlowDiskGivesWay", "for service"},
		{"all-slow", []edit{{health, " && p.sync()*healthierFactor < disk.Sync", ""}}, node, "TestALeaderStaysIfNoQuorumIsFaster", ""},
		{"blocked-port", []edit{{health, "cutOff++", ""}}, node, "TestALeaderWhosePeerPortIsBlockedGivesWay", "for service"},
		{
			"yield-pause", []edit{{health, "< yieldPause", "< 0"}},
			node, "TestASickLeaderDoesNotKeepGivingWayToMembersThatCannotReachEachOther", "",
		},
		{"fitted-timeouts", []edit{{health, "mgr.raft.SetPace(pace)", ""}}, node, "TestOrdinaryHardwareNeedsNoTuning", "for service"},
		{
			"stale-view", []edit{{consensus + "/view.go", "missed.term > term || !leads && in.untakenFor() > forgetAfter", "false"}},
			node, "TestAReplacedLeaderWhoseDiskHangsNamesItsSuccessor", "the old leader says",
		},
		{
			"stalled-commits", []edit{{"raftnode/internal/members/roster.go", " && !view.Service().Stalled()", ""}},
			node, "TestNoNodeIsReadyWhileEveryCommitIsTooSlow", "a node is ready",
		},
		{
			"ticks", []edit{{consensus + "/streams.go", "opened.tickUntilClosed()", ""}},
			node, "TestAMemberCatchesUpOverANarrowLink", "to catch up",
		},
		{
			"unstored-term", []edit{{consensus + "/inbox.go", "new(raft.AppendEntriesResponse)", "&raft.AppendEntriesResponse{Success: true}"}},
			consensus, "TestAnInboxAnswersForABusyMainLoopUntilThatIsStuck", "CLAIMS A TERM",
		},
	}
}
