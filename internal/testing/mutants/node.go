package mutants

// nodeMutants are those of raftnode and its parts.
func nodeMutants() []Mutant {
	return []Mutant{
		{
			"new-leader-wait", []edit{{"raftnode/leadership.go", "l.leases.remaining()", "0"}},
			scenarios, "TestNewLeaderWaitsOutTheOldLease", repeated,
		},
		{
			"identity-handshake", []edit{{"raftnode/internal/peer/handshake.go", `h.Cluster == "" || h.Cluster != cluster || h.To != e.Self.ID`, "false"}},
			scenarios, "TestWipedNodeDoesNotVoteForItsFormerSelf", repeated,
		},
	}
}
