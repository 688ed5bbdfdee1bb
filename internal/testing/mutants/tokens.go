package mutants

// tokenMutants are those of the guards that keep a token to its own keys and numbers.
func tokenMutants() []Mutant {
	const (
		plan, draft     = "fsm/tokenplan.go", "internal/issuer/planner/draft.go"
		voids, listings = "TestAnIssueTokenVoidsOnlyTheNumbersThatItTook", "TestATokenListsOnlyItsOwnKeysAndRules"
	)
	return []Mutant{
		{"void-taker", []edit{{"fsm/ledgerentries.go", "o.RequiredTaker() != e.Taker", "false"}}, "./resp", voids, "NOPERM"},
		{"token-identity", []edit{{plan, " || p.index.identities[n] > 0", ""}}, "./resp", voids, "NOPERM"},
		{"token-quota", []edit{{draft, "Token: reach.Identity.Number()", "Token: call.Token.Number()"}}, "./resp", "TestARotationKeepsTheTokensKeysAndName", "MAXKEYS"},
		{"token-scan", []edit{{draft, "call.Ops[0].ListFor(call.Token)", ""}}, "./resp", listings, "bank"},
		{"token-keys", []edit{{"internal/issuer/listing.go", "o.ListFor(token)", ""}}, "./resp", listings, "bank"},
		{"token-read", []edit{{"fsm/op/tokens.go", ", r.Access == AccessRead && !o.Kind.Reads()", ""}}, "./resp", "TestAReadTokenTakesNothing", "NOPERM"},
	}
}
