package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
)

type counterPage struct {
	Counters []counterRow `json:"counters"`
	// Next is the cursor of the next page, or 0 at the end.
	Next int64 `json:"next,string"`
	// More means that the next page is known to have a counter.
	More bool `json:"more"`
	// Stale means that there is no leader, so the values are this node's reserved bounds.
	Stale bool `json:"stale"`
}

type counterRow struct {
	Key       string  `json:"key"`
	Mode      string  `json:"mode"`
	Paused    bool    `json:"paused"`
	Held      bool    `json:"held"`
	Tally     bool    `json:"tally"`
	Value     int64   `json:"value,string"`
	Remaining int64   `json:"remaining,string"`
	Rate      float64 `json:"rate"`
	// OtherSite is the site that alone issues the counter's IDs, or empty if this site issues them.
	OtherSite string `json:"otherSite"`
	// These are a rule.Outlook, with null for a time that never ends. Left counts to the width if OfWidth is set, and
	// Remaining always to MAX.
	SecondsLeft *float64 `json:"secondsLeft"`
	Left        int64    `json:"left,string"`
	OfWidth     bool     `json:"ofWidth"`
	NearlySpent bool     `json:"nearlySpent"`
}

func showCounter(key string, d *issuer.Description) counterRow {
	outlook := d.Outlook()
	row := counterRow{
		Key: showName(key), Mode: d.Rule.Mode.String(), Paused: d.Rule.Paused(), Value: d.Value, Remaining: d.Remaining,
		Held: d.Held, Tally: d.Rule.Tally(), Rate: d.Rate, Left: outlook.Remaining, OfWidth: outlook.OfWidth, NearlySpent: outlook.NearlySpent,
	}
	if !math.IsInf(outlook.Seconds, 1) {
		row.SecondsLeft = &outlook.Seconds
	}
	if d.Rule.Foreign() {
		row.OtherSite = d.Rule.Site.String()
	}
	return row
}

func (b *backend) serveCounters(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	text := readPasted(query.Get("q"))
	cursor, err := strconv.ParseInt(cmp.Or(query.Get("cursor"), "0"), 10, 64)
	if err != nil || cursor < 0 {
		writeText(w, http.StatusBadRequest, "the cursor must be one that an earlier reply gave")
		return
	} else if len(text) > op.MaxKeyBytes {
		writeText(w, http.StatusBadRequest, errLongKey.Error())
		return
	}
	// Exact matches come first, however late the scan would reach them.
	var keys, exact []string
	if text != "" {
		exact = b.Node.Store().Spellings(text)
	}
	if cursor == 0 {
		keys = exact
	}
	scanned, next, more := search(scanner(b.scanLocally).without(exact), text, cursor, pageRows-len(keys))
	keys = append(keys, scanned...)
	results, stale := b.readCounters(keys)
	page := counterPage{Counters: []counterRow{}, Next: next, More: more, Stale: stale}
	for i, key := range keys {
		if results[i].Code == op.OK {
			page.Counters = append(page.Counters, showCounter(key, new(b.Issuer.Describe([]byte(key), &results[i]))))
		}
	}
	writeJSON(w, page)
}

// readCounters asks the leader, since only the leader knows exact values and rates. Without a leader, the results come
// from this node's store and are stale.
func (b *backend) readCounters(keys []string) (results []op.Result, stale bool) {
	ops, results := make([]op.Op, len(keys)), make([]op.Result, len(keys))
	for i, key := range keys {
		ops[i] = op.Op{Kind: op.KindInfo, Key: []byte(key)}
	}
	if b.Node.View().Leader != "" {
		b.Issuer.Do("", ops, results)
		if !slices.ContainsFunc(results, func(res op.Result) bool { return res.Err() != nil }) {
			return results, false
		}
	}
	for i := range ops {
		results[i], _ = b.Node.Store().Read(&ops[i], b.Node.Now().UnixMs) // an expired key may linger on the page
	}
	return results, true
}

type rankings struct {
	Busiest []counterRow `json:"busiest"`
	Nearest []counterRow `json:"nearest"`
	// Held has some of the counters that wait for a raise.
	Held []string `json:"held"`
	// Incomplete means that the lists may lack counters for now.
	Incomplete bool `json:"incomplete"`
}

func (b *backend) serveRankings(w http.ResponseWriter, _ *http.Request) {
	ranked, err := b.Issuer.Rankings()
	if err != nil {
		writeText(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	held := make([]string, len(ranked.Held))
	for i, key := range ranked.Held {
		held[i] = showName(key)
	}
	writeJSON(w, rankings{showRanked(ranked.Busiest), showRanked(ranked.Nearest), held, ranked.Gap != op.NoGap})
}

func showRanked(counters []issuer.Ranked) []counterRow {
	rows := make([]counterRow, len(counters))
	for i := range counters {
		rows[i] = showCounter(counters[i].Key, &counters[i].Description)
	}
	return rows
}
