package mutants

import "slices"

const (
	endToEnd = "./e2e"
	members  = "./raftnode/internal/members"
	peer     = "./raftnode/internal/peer"
	backups  = "./internal/backups"
	datadir  = "./raftnode/internal/datadir"
	fencing  = "./raftnode/internal/fencing"

	secondCluster = "A SECOND CLUSTER WAS FOUNDED"
	letIn         = "AN IMPOSTOR WAS LET IN"
	lostWrite     = "THE LOG HAS LOST A WRITE"
)

// nodeMutants are those of raftnode and its parts.
func nodeMutants() []Mutant {
	return slices.Concat(blankMutants(), foundingMutants(), httpMutants(), copyMutants(), logMutants(), walMutants(), standbyMutants(), backupMutants(), survivorMutants(), []Mutant{
		{
			"new-leader-wait", []edit{{"raftnode/leadership.go", "l.leases.Remaining()", "0"}},
			scenarios, "TestNewLeaderWaitsOutTheOldLease", repeated,
		},
		{
			"identity-handshake", []edit{{"raftnode/internal/peer/handshake.go", `h.Cluster == "" || h.Cluster != cluster || h.To != e.Self.ID`, "false"}},
			scenarios, "TestWipedNodeDoesNotVoteForItsFormerSelf", repeated,
		},
	})
}

// logMutants let the log lose a write, or take an entry that does not belong in it.
func logMutants() []Mutant {
	const (
		consensus = "./raftnode/internal/consensus"
		shrinking = "TestACopyOfTheLogLosesNoWrite"
	)
	return []Mutant{
		{"shrink-revised", []edit{{datadir + "/shrink.go", "l.revisions != c.revisions", "false"}}, datadir, shrinking, lostWrite},
		{
			"shrink-last-step", []edit{{datadir + "/shrink.go", "c.step(); err != nil {\n\t\treturn false", "error(nil); err != nil {\n\t\treturn false"}},
			datadir, shrinking, lostWrite,
		},
		{"shrink-near", []edit{{datadir + "/shrink.go", "math.MaxUint64) > copyStepBytes", "math.MaxUint64) < 0"}}, datadir, shrinking, lostWrite},
		{"shrink-vote", []edit{{datadir + "/checkedlog.go", "keyTerm, keyVote}", "keyTerm}"}}, datadir, shrinking, lostWrite},
		{
			"compact-to-snapshot", []edit{{datadir + "/compact.go", "min(before, d.newest.Index)", "min(before, d.newest.Index+2)"}},
			datadir, "TestCompactionStopsAtTheSnapshot", lostWrite,
		},
		{
			"free-named", []edit{{"internal/durable/outgoing.go", " || hasName(info)", ""}},
			datadir, "TestASnapshotThatStaysIsLeftWhole", "has emptied it",
		},
		{
			"free-read", []edit{{datadir + "/pacedsnapshots.go", "s.store.readers.Load() > 0", "false"}},
			datadir, "TestAFormerSnapshotIsFreedInStepsUnlessItIsBeingRead", "a reader got",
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

// walMutants lose an entry that only the WAL has, or bring a deleted one back.
func walMutants() []Mutant {
	const wal, boltLog = datadir + "/wal.go", datadir + "/boltlog.go"
	const cutting, refusing = "TestAPowerCutAfterAnyWriteLeavesTheWholeLog", "TestALogWithoutItsWholeWALIsRefused"
	return []Mutant{
		{"wal-sync", []edit{{wal, "return w.file.SyncData()", "return nil"}}, datadir, cutting, lostWrite},
		{"wal-truncation", []edit{{boltLog, "last >= end", "last >= end && false"}}, datadir, cutting, lostWrite},
		{"wal-shrink", []edit{{datadir + "/checkedlog.go", "keyOwner, keyWALSalt,", "keyOwner,"}}, datadir, cutting, lostWrite},
		{"wal-gap", []edit{{wal, "if entry.Index > last+1 {", "if entry.Index > last+1 {\nbreak\n} else if false {"}}, datadir, refusing, lostWrite},
		{"wal-owner", []edit{{wal, "!bytes.HasPrefix(content, salt)", "false"}}, datadir, refusing, lostWrite},
		{
			"wal-second-copy", []edit{{wal, "copy(pages[size:], pages[:size])", ""}},
			datadir, "TestDamageToAnyPageOfTheWALLosesNoEntry", lostWrite,
		},
		{
			"wal-format", []edit{{boltLog, "l.format() >= walFormat && ", ""}},
			datadir, "TestOnlyARunningNodeOfANewerFormatHasAWAL", "format 1 has a WAL",
		},
	}
}
