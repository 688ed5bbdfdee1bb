package web

import (
	"net/http"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// ledgerRows is how many of a ledger's latest entries the page shows.
const ledgerRows = 10

type counterDetails struct {
	counterRow
	Stale bool    `json:"stale"`
	Rule  ruleRow `json:"rule"`
	// LastID is empty if the last ID is unknown.
	LastID string `json:"lastId"`
	Period string `json:"period"`
	Lent   bool   `json:"lent"`
	// WidthLeft is how many IDs still fit a {n:width}, and ExpiresInMs is the time to live. Either may be null.
	WidthLeft   *int64 `json:"widthLeft,string"`
	ExpiresInMs *int64 `json:"expiresInMs"`
	// Ledger is null if the counter has none.
	Ledger []ledgerRow `json:"ledger"`
}

type ledgerRow struct {
	Position int64  `json:"position,string"`
	State    string `json:"state"`
	ID       string `json:"id"`
	First    int64  `json:"first,string"`
	Last     int64  `json:"last,string"`
	Time     string `json:"time"`
	Request  string `json:"request"`
	By       string `json:"by"`
	Reason   string `json:"reason"`
}

func (b *backend) serveCounter(w http.ResponseWriter, r *http.Request) {
	key := readName(r.URL.Query().Get("key"))
	if len(key) > op.MaxKeyBytes {
		writeText(w, http.StatusBadRequest, errLongKey.Error())
		return
	}
	results, stale := b.readCounters([]string{key})
	if results[0].Code != op.OK {
		writeText(w, http.StatusNotFound, "no counter has this key; it may have expired or been deleted")
		return
	}
	d := b.Issuer.Describe([]byte(key), &results[0])
	profile := b.Node.Store().Profile([]byte(key), d.Value)
	details := counterDetails{counterRow: showCounter(key, &d), Stale: stale, Rule: showRule(&d.Rule), Period: profile.Period, Lent: d.Lent}
	if !stale { // a stale value is the end of a range lease, not an issued ID
		details.LastID = showText(profile.ID)
	}
	if width, padded := d.Width(); padded {
		details.WidthLeft = &width.Left
	}
	if deadlineMs := fsm.DecodeInfo(results[0].Text).DeadlineMs; deadlineMs != 0 {
		details.ExpiresInMs = new(max(deadlineMs-b.storeTimeMs(), 0))
	}
	if profile.Ledger {
		details.Ledger = b.ledgerUpTo(key, profile.LedgerEnd)
	}
	writeJSON(w, details)
}

// ledgerUpTo reads the last entries up to a position from this node's store, newest first.
func (b *backend) ledgerUpTo(key string, end int64) []ledgerRow {
	res, _ := b.Node.Store().Read(new(op.Ledger([]byte(key), end-ledgerRows+1, ledgerRows)), b.Node.Now().UnixMs)
	if res.Code != op.OK {
		return nil // the key or its ledger has just been removed
	}
	entries := op.DecodeLedger(res.Text)
	rows := make([]ledgerRow, len(entries))
	for i, e := range entries {
		state, reason := e.State()
		rows[len(rows)-1-i] = ledgerRow{
			Position: e.Position, State: state, ID: showText(e.ID), First: e.First, Last: e.Last, Time: snowflake.FormatTime(e.TimeMs),
			Request: showText(e.Request), By: showText(e.By), Reason: showText(reason),
		}
	}
	return rows
}
