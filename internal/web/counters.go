package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/issuer"
)

const (
	pageRows    = 25
	maxSearches = 4
	// One request looks at no more keys than this, and for no longer. The page
	// asks again from where it stopped.
	searchKeys = 100_000
	searchTime = 250 * time.Millisecond
	maxStride  = 2048
)

type counterPage struct {
	Counters []counterRow `json:"counters"`
	// Next is the cursor from which to go on, or 0 at the end.
	Next int64 `json:"next,string"`
	// Stale means that there is no leader, so the values are this node's reserved bounds.
	Stale bool `json:"stale"`
}

type counterRow struct {
	Key       string  `json:"key"`
	Mode      string  `json:"mode"`
	Value     int64   `json:"value,string"`
	Remaining int64   `json:"remaining,string"`
	Rate      float64 `json:"rate"`
	// SecondsLeft is null for a counter that is not in use.
	SecondsLeft *float64 `json:"secondsLeft"`
}

func (b *backend) serveCounters(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	text := readName(query.Get("q"))
	cursor, err := strconv.ParseInt(cmp.Or(query.Get("cursor"), "0"), 10, 64)
	if err != nil || cursor < 0 {
		writeText(w, http.StatusBadRequest, "the cursor must be one that an earlier reply gave")
		return
	} else if len(text) > fsm.MaxKeyBytes {
		writeText(w, http.StatusBadRequest, errLongKey.Error())
		return
	}
	select {
	case b.searches <- struct{}{}:
		defer func() { <-b.searches }()
	default:
		writeText(w, http.StatusServiceUnavailable, "too many searches are running; try again")
		return
	}
	keys, next := search(b.scanLocally, text, cursor)
	if text != "" {
		// A key that is named in full comes first, however far away it lies.
		keys = slices.DeleteFunc(keys, func(key string) bool { return key == text })
		if cursor == 0 {
			keys = slices.Insert(keys, 0, text)
		}
	}
	page := b.describe(keys)
	page.Next = next
	writeJSON(w, page)
}

// A scanner looks at count keys from a cursor on. It returns those that match a
// glob, and the next cursor or 0.
type scanner func(glob []byte, cursor, count int64) (keys []string, next int64)

// scanLocally reads this node's copy, since a listing would hold up the leader's commits.
func (b *backend) scanLocally(glob []byte, cursor, count int64) (keys []string, next int64) {
	res, _ := b.Store.Read(new(fsm.ScanOp(glob, cursor, count)), b.Cluster.Now().UnixMs) // a listing always succeeds
	return fsm.DecodeStrings(res.Text), res.Cursor()
}

// search returns up to pageRows keys that contain text, oldest first, and the
// cursor from which to go on.
func search(scan scanner, text string, cursor int64) (keys []string, next int64) {
	glob := []byte{'*'}
	for _, c := range []byte(text) {
		glob = append(glob, '\\', c)
	}
	glob = append(glob, '*')
	began, stride := time.Now(), int64(pageRows)
	for left := int64(searchKeys); left > 0 && len(keys) < pageRows && time.Since(began) < searchTime; {
		count := min(stride, left)
		found, after := scan(glob, cursor, count)
		left -= count
		if room := pageRows - len(keys); len(found) > room {
			// A cursor cannot point into a stride, so take it again in smaller ones.
			stride = int64(room)
			continue
		}
		keys, cursor = append(keys, found...), after
		if cursor == 0 {
			break
		}
		stride = min(2*stride, maxStride)
	}
	return keys, cursor
}

// describe asks the leader, which alone knows exact values and rates.
func (b *backend) describe(keys []string) counterPage {
	ops, results := make([]fsm.Op, len(keys)), make([]fsm.Result, len(keys))
	for i, key := range keys {
		ops[i] = fsm.Op{Kind: fsm.OpInfo, Key: []byte(key)}
	}
	page := counterPage{Counters: []counterRow{}, Stale: b.Cluster.View().Leader == ""}
	if !page.Stale {
		b.Issuer.Do("", ops, results)
		page.Stale = slices.ContainsFunc(results, func(res fsm.Result) bool { return res.Err() != nil })
	}
	for i, key := range keys {
		if page.Stale {
			results[i], _ = b.Store.Read(&ops[i], b.Cluster.Now().UnixMs) // an expired key may linger on the page
		}
		if results[i].Code != fsm.OK {
			continue
		}
		d := issuer.Describe(&results[i])
		row := counterRow{Key: showName(key), Mode: d.Rule.Mode.String(), Value: d.Value, Remaining: d.Remaining, Rate: d.Rate}
		if seconds := d.SecondsLeft(); !math.IsInf(seconds, 1) {
			row.SecondsLeft = &seconds
		}
		page.Counters = append(page.Counters, row)
	}
	return page
}
