package mutants

// httpMutants spend IDs that nobody sees, or show the number behind a code.
func httpMutants() []Mutant {
	const (
		unseen, warm      = "internal/web/issue.go", "TestHTTPNeverShowsTheNumberBehindACode"
		requests, lagging = "TestHTTPSpendsNoIDThatNobodySees", "TestLaggingFollowerShowsNoNumberBehindACode"
		v1, pages         = "internal/web/v1access.go", "TestV1ServesNoPageOfAnotherOrigin"
		spent, shown      = "AN ID WAS SPENT UNSEEN", "THE NUMBER BEHIND A CODE WAS SHOWN"
	)
	return []Mutant{
		{"unseen-method", []edit{{unseen, "!slices.Contains(methods, r.Method)", "false"}}, endToEnd, requests, spent},
		{"unseen-site", []edit{{unseen, "case fromAnotherSite(r):", "case false:"}}, endToEnd, requests, spent},
		{"unseen-prefetch", []edit{{unseen, "case speculative(r), ", "case "}}, endToEnd, requests, spent},
		{"unseen-element", []edit{{unseen, ", forAnElement(r):", ":"}}, endToEnd, requests, spent},
		{"v1-origin", []edit{{v1, "sameOrigin.Check(c.r) != nil", "false"}}, endToEnd, pages, spent},
		{"v1-host", []edit{{v1, "!c.trustsHost(c.r)", "false"}}, endToEnd, pages, spent},
		{"v1-token", []edit{{v1, "c.token = token", "_ = token"}}, endToEnd, pages, spent},
		{"code-store", []edit{{"fsm/origin.go", "t.format >= dataformat.V3 && c.rule.Hides(o)", "false"}}, scenarios, lagging, shown},
		{"code-cache", []edit{{"internal/issuer/cache/counter.go", " || k.rule.Hides(o)", ""}}, endToEnd, warm, shown},
		{"code-local", []edit{{"internal/issuer/local.go", " || info.Rule.Hides(o)", ""}}, endToEnd, warm, shown},
	}
}
