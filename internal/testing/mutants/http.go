package mutants

// httpMutants spend IDs that nobody sees, or show the number behind a code.
func httpMutants() []Mutant {
	const (
		unseen, issue     = "internal/web/unseen.go", "internal/web/issue.go"
		requests, lagging = "TestHTTPSpendsNoIDThatNobodySees", "TestLaggingFollowerShowsNoNumberBehindACode"
		spent, shown      = "AN ID WAS SPENT UNSEEN", "THE NUMBER BEHIND A CODE WAS SHOWN"
	)
	return []Mutant{
		{"unseen-method", []edit{{unseen, "!slices.Contains(methods, r.Method)", "false"}}, endToEnd, requests, spent},
		{"unseen-site", []edit{{unseen, "case fromAnotherSite(r):", "case false:"}}, endToEnd, requests, spent},
		{"unseen-prefetch", []edit{{unseen, "case speculative(r), ", "case "}}, endToEnd, requests, spent},
		{"unseen-element", []edit{{unseen, ", forAnElement(r):", ":"}}, endToEnd, requests, spent},
		{"unseen-refusal", []edit{{issue, "b.Issuer.Do(token, []fsm.Op{describe}, results[:1])", ""}}, scenarios, lagging, spent},
		{"code-lagging-local", []edit{{issue, " && info.Epoch >= b.Cluster.Epoch()", ""}}, scenarios, lagging, shown},
		{
			"code-in-between", []edit{{issue, "op.With(fsm.Joined)}, results)", "op.With(fsm.Joined)}, results); results[0] = fsm.Result{}"}},
			scenarios, "TestCodeThatIsSetDuringARequestShowsNoNumber", shown,
		},
	}
}
