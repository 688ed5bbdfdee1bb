package mutants

// foundingMutants let a lone node count from 1 again.
func foundingMutants() []Mutant {
	const (
		found        = "raftnode/internal/datadir/found.go"
		serves, took = "A NODE WITHOUT DATA SERVES", "INIT TOOK A FOLDER THAT IS NOT EMPTY"
	)
	return []Mutant{
		{
			"found-empty", []edit{{"raftnode/internal/datadir/dir.go", "lock = lockFounded", "_, _ = Found(cfg.Path, 0)"}},
			endToEnd, "TestLoneNodeNeverStartsAgainOnAnEmptyFolder", serves,
		},
		{
			"found-blank", []edit{{found, "err = notFounded(dir)", "_ = f.lock.Close(); _, _ = Found(dir, 0); return lockFolder(dir)"}},
			endToEnd, "TestNodeThatNeverJoinedStandsAloneOnlyAfterInit", serves,
		},
		{"found-over-data", []edit{{found, `if id.Cluster != "" {`, "if false {"}}, endToEnd, "TestInitOfAFolderHarmsNoData", took},
		{"found-beside-data", []edit{{found, "if f.unused() {", "if false {"}}, endToEnd, "TestInitOfAFolderHarmsNoData", took},
		{
			"found-by-variable", []edit{{"cmd/incrd/init.go", `env:"-" `, ""}},
			endToEnd, "TestOnlyTheDataFlagMakesInitFoundAFolder", `"is ready; voters: 2" is missing`,
		},
	}
}
