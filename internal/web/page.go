package web

import (
	"embed"
	"net/http"
)

// pagePolicy is the Content-Security-Policy, and allows only the page's own files. Trusted types are required and none
// is allowed, so the browser refuses any attempt to turn text into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// maxSearches is how many requests may scan keys, rules or worker leases at once.
const maxSearches = 8

//go:embed page
var pageFiles embed.FS

func (b *backend) routePage() {
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /{$}":             func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "page/index.html") },
		"GET /page/{file}":     func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, r.URL.Path) },
		"GET /status/overview": func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, b.overview.get(b.readOverview)) },
		"GET /status/counters": b.searching(b.serveCounters),
		"GET /status/counter":  b.serveCounter,
		"GET /status/rankings": b.serveRankings,
		"GET /status/rules":    b.searching(b.serveRules),
		"GET /status/workers":  b.searching(b.serveWorkers),
		"GET /status/decode":   b.serveDecode,
	} {
		b.routes.Handle(pattern, b.forOperators(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", pagePolicy)
			w.Header().Set("Referrer-Policy", "no-referrer")
			handle(w, r)
		})))
	}
}

func (b *backend) searching(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case b.searches <- struct{}{}:
			defer func() { <-b.searches }()
			handle(w, r)
		default:
			writeText(w, http.StatusServiceUnavailable, "too many searches are running; try again")
		}
	}
}
