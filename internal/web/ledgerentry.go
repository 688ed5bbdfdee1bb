package web

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// A ledgerEntry has the fields of an entry of SEQ.LEDGER, for the JSON API and the status page. Time and By are those
// of the issue or the skip, even if the entry is void.
type ledgerEntry struct {
	Position int64   `json:"position,string"`
	State    string  `json:"state"`
	ID       *string `json:"id"`
	First    int64   `json:"first,string"`
	Last     int64   `json:"last,string"`
	Time     string  `json:"time"`
	Request  *string `json:"request"`
	By       *string `json:"by"`
	Reason   *string `json:"reason"`
	Period   string  `json:"period,omitempty"`
	*voidInfo
}

type voidInfo struct {
	VoidedTime string  `json:"voided_time"`
	VoidedBy   *string `json:"voided_by"`
}

// showEntry passes each text through quote, and makes an empty text null.
func showEntry(e *op.LedgerEntry, quote func(string) string) ledgerEntry {
	optional := func(text string) *string {
		if text == "" {
			return nil
		}
		return new(quote(text))
	}
	state, reason := e.State()
	shown := ledgerEntry{
		Position: e.Position, State: state, ID: optional(e.ID), First: e.First, Last: e.Last, Time: snowflake.FormatTime(e.TimeMs),
		Request: optional(e.Request), By: optional(e.By), Reason: optional(reason), Period: e.Period,
	}
	if e.Void != nil {
		shown.voidInfo = &voidInfo{snowflake.FormatTime(e.Void.TimeMs), optional(e.Void.By)}
	}
	return shown
}

func showEntries(entries []op.LedgerEntry, quote func(string) string) []ledgerEntry {
	shown := make([]ledgerEntry, len(entries))
	for i := range entries {
		shown[i] = showEntry(&entries[i], quote)
	}
	return shown
}
