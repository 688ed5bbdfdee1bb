package mutants

// standbyMutants give a standby a say, or let it hold others up.
func standbyMutants() []Mutant {
	return []Mutant{
		{
			"standby-promotion", []edit{{members + "/change.go", "m.Voter || m.Standby ||", "m.Voter ||"}},
			members, "TestNoLeaderGivesAStandbyAVote", "promotes s",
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
			"standby-time", []edit{{members + "/poll.go", "Members().Voters()", "Members()"}},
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
			"backup-under-way", []edit{{scheduler, "|| m.Backups.Running &&", "|| false &&"}},
			backups, "TestFailoversNeitherDoubleNorStarveBackups", wrong,
		},
	}
}

// survivorMutants misjudge whether the last entry of a survivor's log was committed.
func survivorMutants() []Mutant {
	const (
		survivor    = "raftnode/internal/datadir/survivor.go"
		known, lost = "TestARestoreKeepsTheLastEntryIfTheSurvivorKnewItToBeCommitted", "A COMMITTED NUMBER WAS LOST"
	)
	return []Mutant{
		{
			"restore-uncertain-hold", []edit{{survivor, "entry.Data, hold)", "entry.Data, nil)"}},
			endToEnd, "TestAHeldKeyTakesNoNumberFromAnUncommittedEntry", "SEQ.RAISE invoice",
		},
		{"restore-mark", []edit{{survivor, "index = m.Committed", "_ = m"}}, endToEnd, known, lost},
		{"restore-store", []edit{{survivor, "index = max(index, state.Applied)", "_ = state"}}, endToEnd, known, lost},
		{"restore-only-voter", []edit{{survivor, "len(voters) == 1 &&", "len(voters) < 0 &&"}}, endToEnd, known, lost},
	}
}
