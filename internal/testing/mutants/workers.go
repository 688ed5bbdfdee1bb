package mutants

const (
	workers     = "fsm/workers.go"
	holderStock = "internal/holder/window.go"
)

// workerMutants are those of worker leases, in the store and in the Go client, and of the shard field.
func workerMutants() []Mutant {
	const (
		apart = "TestNoTwoWindowsOfAWorkerOverlap"
		pools = "TestAPoolNeverHasAGeneratorsOwnWorker"
		sides = "TestAWorkerThatChangesSidesGoesOnAboveWhatItMade"
	)
	return []Mutant{
		{"window-start", []edit{{workers, "max(w.untilMs, t.windowFloorMs())", "t.windowFloorMs()"}}, "./fsm", apart, "overlaps"},
		{"window-floor", []edit{{workers, "max(w.untilMs, t.windowFloorMs())", "w.untilMs"}}, "./fsm", apart, "overlaps"},
		{
			"window-horizon", []edit{{workers, "min(t.nowMs+op.MaxWindow.Milliseconds(), g.EndMs())", "g.EndMs()"}},
			"./fsm", apart, "overlaps",
		},
		{"window-own-pool", []edit{{workers, "case t.leases(next, next.Worker):", "case false:"}}, "./fsm", pools, "own WORKER 7"},
		{"window-own-other", []edit{{workers, "case t.leases(next, other.Worker):", "case false:"}}, "./fsm", pools, "generator default"},
		{"window-own-taken", []edit{{workers, "case t.leases(&other, next.Worker):", "case false:"}}, "./fsm", pools, "POOL of the generator app"},
		{"window-own-before", []edit{{workers, "positionKey(g)); data != nil", "positionKey(g)); false"}}, "./fsm", sides, "own IDs"},
		{
			"window-own-after", []edit{{"fsm/generators.go", "t.passWindows(next, leasedUntilMs)", ""}},
			"./fsm", "TestAGeneratorStaysAboveItsWorkersWindowsWhenTheClockIsReset", "within a window",
		},
		{"window-own-live", []edit{{"fsm/generators.go", "leasedUntilMs > t.nowMs", "false"}}, "./fsm", sides, "may be leased until"},
		{"shard-pool", []edit{{workers, "pool.Count > 0 && next.Sharded()", "false"}}, "./fsm", "TestAShardedLayoutLeasesNoWorkers", "cannot have a POOL"},
		{
			"shard-above", []edit{{"fsm/generators.go", "old.IDInShard(last, old.MaxShard())", "old.ID(last)"}},
			"./fsm", "TestANameKeepsRisingWhenItsShardFieldChanges", "follows",
		},
		{
			"shard-spill", []edit{{"snowflake/generator.go", "shard&g.MaxShard()", "shard"}},
			"./snowflake", "TestAShardNeverSpillsIntoOtherFields", "another position",
		},
		{
			"window-client-end", []edit{{holderStock, "w.TimeAt(position) < w.UntilMs", "w.TimeAt(position) <= w.UntilMs"}},
			"./internal/holder", "TestItStopsAtTheEndOfItsWindow", "OUTSIDE ITS WINDOWS",
		},
		{
			"window-client-start", []edit{{holderStock, "max(nowMs, w.FromMs), 1", "nowMs, 1"}},
			"./internal/holder", "TestALostReplyOnlyWastesItsWindow", "OUTSIDE ITS WINDOWS",
		},
		{
			"window-client-order", []edit{{holderStock, "spare := s.unspent(s.spare)", "spare := s.spare"}},
			"./internal/holder", "TestIDsRiseIntoALowerWorkersEarlierWindows", repeated,
		},
	}
}
