package mutants

// siteMutants are those of sites, and of edits that are made together.
func siteMutants() []Mutant {
	const (
		sites, shares, formats = "fsm/sites.go", "TestNothingButSITEAnyLeavesTheShare", "TestGaplessAndFormattedKeysNeedTheSiteShownOrOneSite"
		takeover, taking       = "TestASiteTakesOverAnothersKeysOnlyAfterARaise", "TestARunningClusterTakesASiteOnlyIfItsIDsLieInThatShare"
		workers, threeSites    = "TestASiteUsesOnlyItsOwnWorkers", "TestThreeSitesNeverIssueTheSameID"
		pruning                = "TestDeletionsAmongEditsObeyEverySafeguard"
	)
	inStore := func(name, file, old, mutated, test, symptom string) Mutant {
		return Mutant{name, []edit{{file, old, mutated}}, "./fsm", test, symptom}
	}
	return []Mutant{
		inStore("site-origin", "fsm/rule/rule.go", "return max(origin, r.Share().Origin)", "return origin", shares, "left its share"),
		inStore("site-end", "fsm/rule/rule.go", "min(r.LastAnywhere(), r.Share().Last)", "r.LastAnywhere()", shares, "left its share"),
		inStore("site-set", sites, "case share.Has(value):", "case true:", shares, "left its share"),
		inStore("site-lift", sites, "if m.EntersShare() {", "if false {", shares, "left its share"),
		inStore("site-raise", "fsm/assignment.go", "o.Value() > c.rule.Share().Last ||", "", "TestASiteCountsWithinItsShare", "as site"),
		inStore("site-format", "fsm/rule/site.go", `r.Mode == Gapless || r.Format != ""`, "false", formats, "needs {site}"),
		inStore("site-takeover", "fsm/rule/site.go", "if !m.To.Strict {", "if false {", takeover, "CREATE strict"),
		inStore("site-takeover-hold", sites, "c.held, c.flags = true, ", "c.flags = ", takeover, "as held"),
		inStore("site-code", "fsm/rule/site.go", "m.From.secret == p.DefaultSecret()", "false", "TestACodeMovesToAnotherSiteOnlyWithItsSecret", "codes"),
		inStore("site-redivide", sites, "issued && m.Redivides() && !m.To.Strict", "false", "TestAKeyThatHasIssuedChangesItsSITEOnlyIfItWaitsForARaise", "CREATE strict"),
		inStore("site-history", sites, " || issued && lowest != home", "", taking, "can be site 0"),
		inStore("site-worker", sites, "case !home.HasWorker(g.Worker, g.MaxWorker()):", "case false:", workers, "as site"),
		inStore("site-pool", sites, " && t.state.Site.MayLease(worker, g.MaxWorker())", " && worker < 1000", workers, ""),
		inStore("site-rest", sites, "untilMs+siteMarginMs > t.nowMs", "false", "TestAClusterTakesASiteOnlyOnceOtherSitesWorkersAreAtRest", "worker 1023"),
		inStore("edits-pause", "fsm/rule/planall.go", "if len(resumed) > 0 {", "if false {", pruning, "moving:*"),
		inStore("edits-generator", "fsm/generators.go", "g.Issued || g.Leased", "false", pruning, "generator used"),
		{"site-bare-cache", []edit{{"internal/issuer/cache/increments.go", " || latest.rule.ShowsSite()", ""}}, endToEnd, threeSites, "bare"},
		{"site-founding", []edit{{"raftnode/leadership.go", "f.Site = peer", "_ = peer"}}, endToEnd, "TestAClusterHasItsSiteFromItsFirstID", "first ID"},
	}
}
