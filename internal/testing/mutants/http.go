package mutants

// httpMutants spend IDs that nobody sees, or show the number behind a code.
func httpMutants() []Mutant {
	const (
		unseen, warm      = "internal/web/issue.go", "TestHTTPNeverShowsTheNumberBehindACode"
		requests, lagging = "TestHTTPSpendsNoIDThatNobodySees", "TestLaggingFollowerShowsNoNumberBehindACode"
		spent, shown      = "AN ID WAS SPENT UNSEEN", "THE NUMBER BEHIND A CODE WAS SHOWN"
	)
	return []Mutant{
		{"unseen-method", []edit{{unseen, "!slices.Contains(methods, r.Method)", "false"}}, endToEnd, requests, spent},
		{"unseen-site", []edit{{unseen, "case fromAnotherSite(r):", "case false:"}}, endToEnd, requests, spent},
		{"unseen-prefetch", []edit{{unseen, "case speculative(r), ", "case "}}, endToEnd, requests, spent},
		{"unseen-element", []edit{{unseen, ", forAnElement(r):", ":"}}, endToEnd, requests, spent},
		{"code-store", []edit{{"fsm/origin.go", "t.format >= dataformat.V3 && c.rule.Hides(o)", "false"}}, scenarios, lagging, shown},
		{"code-cache", []edit{{"internal/issuer/cache/counter.go", " || k.rule.Hides(o)", ""}}, endToEnd, warm, shown},
		{"code-local", []edit{{"internal/issuer/local.go", " || info.Rule.Hides(o)", ""}}, endToEnd, warm, shown},
	}
}
