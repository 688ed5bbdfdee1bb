package web

import (
	"embed"
	"net/http"
	"strings"

	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/snowflake"
)

// pagePolicy allows only the page's own files. Requiring trusted types, and
// allowing none, makes the browser refuse any attempt to turn text into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed page
var pageFiles embed.FS

func (b *backend) routePage() {
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /{$}":             func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "page/index.html") },
		"GET /page/{file}":     func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, r.URL.Path) },
		"GET /status/overview": func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, b.overview.get(b.survey)) },
		"GET /status/counters": b.serveCounters,
		"GET /status/decode":   b.serveDecode,
	} {
		b.routes.Handle(pattern, b.forOperators(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", pagePolicy)
			w.Header().Set("Referrer-Policy", "no-referrer")
			handle(w, r)
		})))
	}
}

// An overview is what the page polls for. Here and in the page's other replies,
// a number that may pass 2^53 is a string, since JavaScript would round it.
type overview struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Leader  string `json:"leader"`
	Term    uint64 `json:"term"`
	Keys    int64  `json:"keys"`
	// ElapsedMs is when the members were asked, on a clock that never steps.
	ElapsedMs  int64          `json:"elapsedMs"`
	NowMs      int64          `json:"nowMs"`
	Members    []memberRow    `json:"members"`
	Generators []generatorRow `json:"generators"`
}

type memberRow struct {
	ID     string        `json:"id"`
	Name   string        `json:"name"`
	Client string        `json:"client"`
	Role   raftnode.Role `json:"role"`
	Voter  bool          `json:"voter"`
	Lag    uint64        `json:"lag"`
	SkewMs int64         `json:"skewMs"`
	Issued uint64        `json:"issued,string"`
	// Version is empty, as is Client, while the member is unreachable.
	Version string `json:"version"`
}

type generatorRow struct {
	Name    string `json:"name"`
	Layout  string `json:"layout"`
	UnitMs  int64  `json:"unitMs"`
	EpochMs int64  `json:"epochMs"`
	EndMs   int64  `json:"endMs"`
	Worker  int64  `json:"worker,string"`
	Issued  bool   `json:"issued"`
}

// survey asks the members afresh: counts of uneven age would make the plot jump.
func (b *backend) survey() overview {
	now, status := b.Cluster.Now(), b.Cluster.FreshStatus()
	o := overview{
		Cluster: status.Cluster, Name: status.Name, Version: b.cfg.Version, Leader: status.Leader, Term: status.Term,
		Keys: b.Store.State().Keys, ElapsedMs: now.Elapsed.Milliseconds(), NowMs: now.UnixMs, Members: []memberRow{},
	}
	for _, m := range status.Members {
		o.Members = append(o.Members, memberRow{
			ID: m.ID, Name: m.Name, Client: m.Client, Role: m.Role, Voter: m.Voter,
			Lag: m.Lag, SkewMs: m.ClockSkewMs, Issued: m.Issued, Version: m.Version,
		})
	}
	for _, g := range b.Store.Generators() {
		o.Generators = append(o.Generators, generatorRow{
			Name: showName(g.Name), Layout: g.String(), UnitMs: g.UnitMs, EpochMs: g.EpochMs, EndMs: g.EndMs(),
			Worker: g.Worker, Issued: g.Issued,
		})
	}
	return o
}

func (b *backend) serveDecode(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	parts, err := b.decode(strings.TrimSpace(query.Get("id")), readName(query.Get("generator")))
	if err != nil {
		writeText(w, http.StatusBadRequest, err.Error())
		return
	}
	writeJSON(w, struct {
		Time     string `json:"time"`
		Worker   int64  `json:"worker,string"`
		Sequence int64  `json:"sequence,string"`
	}{snowflake.FormatTime(parts.TimestampMs), parts.Worker, parts.Sequence})
}
