package web

import (
	"net/http"

	"github.com/incrd/incrd/internal/issuer"
)

type rankings struct {
	Busiest []counterRow `json:"busiest"`
	Nearest []counterRow `json:"nearest"`
}

func (b *backend) serveRankings(w http.ResponseWriter, _ *http.Request) {
	ranked, err := b.Issuer.Rankings()
	if err != nil {
		writeText(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	writeJSON(w, rankings{showRanked(ranked.Busiest), showRanked(ranked.Nearest)})
}

func showRanked(counters []issuer.Ranked) []counterRow {
	rows := make([]counterRow, len(counters))
	for i := range counters {
		rows[i] = showCounter(counters[i].Key, &counters[i].Description)
	}
	return rows
}
