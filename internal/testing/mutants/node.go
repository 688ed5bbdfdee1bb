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
