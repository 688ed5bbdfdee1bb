package web

import (
	"embed"
	"net/http"
)

// pagePolicy is the Content-Security-Policy, and allows only the page's own files. Trusted types are required and none
// is allowed, so the browser refuses any attempt to turn text into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

const (
	// maxSearches is how many requests may scan keys, rules or worker leases at once.
	maxSearches = 8
	// maxReports is how many other requests for a long reply may run at once. Each holds its reply until the client reads.
	maxReports = 64
)

//go:embed page
var pageFiles embed.FS

func (b *backend) routePage() {
	searching, reporting := atMost(maxSearches, "searches"), atMost(maxReports, "requests of the status page")
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /{$}":             func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "page/index.html") },
		"GET /page/{file}":     func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, r.URL.Path) },
		"GET /status/overview": reporting(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, b.overview.get(b.readOverview)) }),
		"GET /status/counters": searching(b.serveCounters),
		"GET /status/counter":  reporting(b.serveCounter),
		"GET /status/ledger":   reporting(b.serveLedgerView),
		"GET /status/rankings": reporting(b.serveRankings),
		"GET /status/rules":    searching(b.serveRules),
		"GET /status/workers":  searching(b.serveWorkers),
		"GET /status/decode":   b.serveDecode,
	} {
		b.routes.Handle(pattern, b.forOperators(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", pagePolicy)
			w.Header().Set("Referrer-Policy", "no-referrer")
			handle(w, r)
		})))
	}
}
