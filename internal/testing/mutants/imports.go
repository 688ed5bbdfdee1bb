package mutants

// importMutants are those of the import and the export.
func importMutants() []Mutant {
	const (
		continuity, check, writer = "cmd/incrd/internal/importer/continuity.go", "cmd/incrd/internal/importer/check.go", "cmd/incrd/internal/importer/writer.go"
		continues, releases       = "TestAnExportGoesOnlyWhereItsIDsContinue", "TestImportReleasesEveryHeldKeyThatItsSourceNames"
		periods, strides          = "TestAnExportedValueBelongsToItsPeriod", "TestImportGivesAStrideOnlyWhereNoRuleIsAgainstIt"
		numbering                 = "cmd/incrd/internal/importer/numbering.go"
		unit, residues            = "./cmd/incrd/internal/importer", "cmd/incrd/internal/importer/residues.go"
		apart                     = "TestAnAutoIncrementIsKeptApartOnlyByResidues"
		sites                     = "cmd/incrd/internal/importer/sites.go"
		e2e, accepted             = "./e2e", "the import succeeded"
	)
	never := func(file, condition string) []edit { return []edit{{file, condition, "false && " + condition}} }
	return []Mutant{
		// Either of the two would tell the secrets apart by itself.
		{"export-secret", append(never(continuity, "from.secretID != to.secretID"), edit{numbering, "inherits, n.secretID, option", `inherits, "", option`}), e2e, continues, accepted},
		{"export-format", never(continuity, "!to.template.Continues("), e2e, continues, accepted},
		{"export-key-width", never(continuity, "to.template.ShiftsKey("), e2e, continues, accepted},
		{"export-name", never(continuity, "st.keySum != keySum(st.key)"), e2e, "TestAnExportedCodeKeepsItsKey", accepted},
		{"export-silent", never(continuity, "silent || "), e2e, "TestAnExportThatCannotVouchForACodeIsRefused", accepted},
		{"export-early-period", never(continuity, "period < st.note.period"), e2e, periods, accepted},
		{"export-past-period", never(continuity, "period > st.note.period"), e2e, periods, "at 41"},
		{"export-held", never(continuity, "st.note.heldIn != s.clusterID"), e2e, "TestAnExportReleasesHeldKeysOnlyInTheirOwnCluster", accepted},
		{"export-stride", never("cmd/incrd/internal/importer/export.go", "!r.rule.tally"), e2e, "TestAnExportKeepsItsStride", accepted},
		{"export-check", never(check, `st.misfit != ""`), e2e, continues, accepted},
		{"export-joined", never("cmd/incrd/internal/importer/plan.go", "a.note != nil && ("), "./cmd/incrd/internal/importer", "TestRowsOfOneKeyMustAgreeInTheirNotes", ""},
		{"import-release", []edit{{writer, "= st.landing() //", "= st.value //"}}, e2e, releases, "inv:lower is held"},
		{"import-check-held", never(check, "st.hold == held"), e2e, releases, "held since a restore"},
		{"import-check-seed", never(check, "st.seeded < st.current"), e2e, "TestImportCheckTrustsSTARTOnlyWhereSETNXHeedsIt", accepted},
		{"import-margin", never(writer, "st.value > max(exact, st.current)"), e2e, "TestImportPutsNoMarginOnAGaplessKey", accepted},
		{"import-gapless-stride", never("cmd/incrd/internal/importer/strides.go", "r.gapless:"), e2e, strides, accepted},
		{"import-doubts", []edit{{"cmd/incrd/internal/importer/doubts.go", "p.doubts.lines == nil", "true"}}, e2e, "TestImportAndCheckFailForWhatTheyCannotAccountFor", accepted},
		{"import-column-max", []edit{{"cmd/incrd/internal/importer/strides.go", "n.max = c.max", ""}}, e2e, "TestImportGivesAKeyTheMAXOfItsColumn", "INCR a"},
		{"import-spelling", never("cmd/incrd/internal/importer/grants.go", "!slices.Contains(spelt"), e2e, "TestImportDoubtsATokenForAnotherSpellingOfItsCounter", accepted},
		{"import-danger", []edit{{writer, "w.dangers == 0", "true"}}, e2e, "TestImportCheckComparesLifetimes", accepted},
		{"import-auto-margin", never(residues, "p.margin > 0 && !c.beside"), unit, apart, "a margin"},
		{"import-residues", never(residues, "ours.increment > 1"), unit, apart, "was forgotten"},
		{"import-servers", never(residues, "int64(len(known))"), unit, apart, "is missing"},
		{"import-others", []edit{{residues, "!p.anyBeside ||", "true ||"}}, unit, "TestOtherCountersBesideAServerThatGoesOnNeedAMargin", "margin of 0"},
		{"import-computed", never("cmd/incrd/internal/importer/sqldump/counters.go", "f.computedAt != 0"), unit, "TestEveryWayToFillAColumnIsFollowedOrDoubted", "--ignore bill"},
		{"import-suspect", never("cmd/incrd/internal/importer/sqltables.go", "suspectColumns(t) != nil || s.gen"), unit, "TestTablesThatMayHoldCounters", "tenants.lastInvoiceNo"},
		{"import-site-restore", never(sites, "st.evidence == otherSitesID"), e2e, "TestImportAfterARestoreNeedsTheSitesOwnIDs", accepted},
		{"import-site-rows", []edit{{"cmd/incrd/internal/importer/sqldump/counters.go", "= f.highestInShare, true", "= 0, true"}}, e2e, "TestImportTakesTheHighestRowOfTheSitesShare", "INCR"},
		{"export-site-share", never(sites, "source.Shared() &&"), e2e, "TestAnExportOfASiteGoesOnlyWhereItIsRight", accepted},
		{"import-lax-stride", []edit{{"cmd/incrd/internal/importer/strides.go", "range r.lax", "range r.lax[:0]"}}, e2e, strides, accepted},
	}
}
