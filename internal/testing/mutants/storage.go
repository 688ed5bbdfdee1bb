package mutants

// storageMutants let the store read an old row or none, from which a counter would repeat its IDs.
func storageMutants() []Mutant {
	const pkg, dir = "./fsm/internal/storage", "fsm/internal/storage/"
	return []Mutant{
		{
			"store-unfinished", []edit{{dir + "flush.go", "return markUnfinished(tx, owner)", "return writeDigest(tx, owner, m.digest)"}},
			pkg, "TestHalfAFlushIsNeverRead", "a crash after piece",
		},
		{
			"store-filter", []edit{{dir + "writebehind.go", "db.filter.add(changes)", ""}},
			pkg, "TestNewKeysSeldomReachTheFile", "the filter hides",
		},
		{
			"store-former-filter", []edit{{dir + "db.go", "db.filter = nil", ""}},
			pkg, "TestAReplacementsKeysPassTheFilter", "hides a key",
		},
		{
			"store-stamp", []edit{{dir + "arena.go", "a.from(at)[0] = a.stamp", ""}},
			pkg, "TestABusyLayerIsChangedInPlaceAndFlushedAgain", "the file has",
		},
		{
			"store-shared-change", []edit{{dir + "arena.go", " || at < a.shared && a.forks.Load() > 0", ""}},
			pkg, "TestADeepLayerKeepsItsOrder", "a scan of",
		},
		{
			"store-hint", []edit{{dir + "tree.go", "n.splits != h.splits || ", ""}},
			pkg, "TestAHintOutlivesNoSplit", "a scan of",
		},
		{
			"store-block", []edit{{dir + "blocks.go", "c.rest, err = unsealBlock(lastKey, sealed)", "c.rest = sealed[:len(sealed)-codec.SealSize]"}},
			pkg, "TestDamageAfterOpeningIsFatal", "a read",
		},
		{
			"store-lost-entries", []edit{{"raftnode/internal/datadir/dir.go", "err == nil && state.Applied > d.files.lastIndex()", "err == nil && state.Applied < 0"}},
			"./raftnode/internal/datadir", "TestAHalfFlushedStoreStillShowsThatTheLogHasLostEntries", "",
		},
	}
}
