package web

import (
	"net/http"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

type counterDetails struct {
	counterRow
	Stale bool    `json:"stale"`
	Rule  ruleRow `json:"rule"`
	// Formatted is as in an fsm.Profile. It is empty without a FORMAT.
	Formatted string `json:"formatted"`
	Period    string `json:"period"`
	Lent      bool   `json:"lent"`
	// WidthLeft is how many IDs still fit a {n:width}, and ExpiresInMs is the time to live. Either may be null.
	WidthLeft   *int64 `json:"widthLeft,string"`
	ExpiresInMs *int64 `json:"expiresInMs"`
	HasLedger   bool   `json:"hasLedger"`
	// LastIssued is the ledger's latest entry with an ID, or null. Nothing else knows which ID was issued last.
	LastIssued *ledgerEntry `json:"lastIssued"`
}

func (b *backend) serveCounter(w http.ResponseWriter, r *http.Request) {
	key := readName(r.URL.Query().Get("key"))
	if len(key) > op.MaxKeyBytes {
		writeText(w, http.StatusBadRequest, errLongKey.Error())
		return
	}
	results, stale := b.readCounters([]string{key})
	if results[0].Code != op.OK {
		why := "No counter has this key. It may have expired or been deleted."
		if stale {
			why = "No leader answers, and this node knows no counter with this key."
		}
		writeText(w, http.StatusNotFound, why)
		return
	}
	d := b.Issuer.Describe([]byte(key), &results[0])
	profile := b.Node.Store().Profile([]byte(key), d.Value)
	details := counterDetails{counterRow: showCounter(key, &d), Stale: stale, Rule: showRule(&d.Rule), Period: profile.Period, Lent: d.Lent}
	if profile.Formatted != "" && d.Rule.Format != "" {
		details.Formatted = showName(profile.Formatted)
	}
	if width, padded := d.Width(); padded {
		details.WidthLeft = &width.Left
	}
	if deadlineMs := fsm.DecodeInfo(results[0].Text).DeadlineMs; deadlineMs != 0 {
		details.ExpiresInMs = new(max(deadlineMs-b.storeTimeMs(), 0))
	}
	if _, last, ok := b.Node.Store().LedgerSpan([]byte(key)); ok {
		details.HasLedger, details.LastIssued = true, b.lastWithID([]byte(key), last)
	}
	writeJSON(w, details)
}
