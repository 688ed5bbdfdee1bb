package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
)

// The status page reads ledgers with the operations of SEQ.LEDGER and SEQ.LOOKUP, but from this node's store. So a
// ledger can be read without a leader, and may lag.

const (
	ledgerRows = 10
	// lastIDReach is how many of the latest entries are searched for an ID. Each raise adds an entry without one.
	lastIDReach = 100
)

// A ledgerView is a page of a ledger, or what a look-up has found.
type ledgerView struct {
	// Entries has the newest first.
	Entries []ledgerEntry `json:"entries"`
	// First and Last are the positions that the ledger keeps. First is above Last if the ledger keeps none.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// More means that the request that was looked up has entries beyond these.
	More bool `json:"more"`
}

// serveLedgerView looks up the text of the parameter find, or else lists the entries up to the position upTo.
func (b *backend) serveLedgerView(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	key := []byte(readName(query.Get("key")))
	if len(key) > op.MaxKeyBytes {
		writeText(w, http.StatusBadRequest, errLongKey.Error())
		return
	}
	var view ledgerView
	view.First, view.Last, _ = b.Node.Store().LedgerSpan(key)
	upTo, err := strconv.ParseInt(cmp.Or(query.Get("upTo"), strconv.FormatInt(view.Last, 10)), 10, 64)
	if err != nil {
		writeText(w, http.StatusBadRequest, "upTo must be a position in the ledger")
		return
	}
	var entries []op.LedgerEntry
	if text := query.Get("find"); text == "" {
		// A page that has since been removed for its age gives way to the oldest entry that is kept.
		entries = b.entriesUpTo(key, min(max(upTo, view.First), view.Last), ledgerRows)
	} else if entries, view.More = b.findEntries(key, text); len(entries) == 0 {
		entries, view.More = b.findEntries(key, readPasted(text))
	}
	slices.Reverse(entries)
	view.Entries = showEntries(entries, showName)
	writeJSON(w, view)
}

// readEntries gives none if the key or its ledger has just been removed.
func (b *backend) readEntries(o op.Op) []op.LedgerEntry {
	res, _ := b.Node.Store().Read(&o, b.Node.Now().UnixMs)
	if res.Code != op.OK {
		return nil
	}
	return op.DecodeLedger(res.Text)
}

// entriesUpTo returns up to count entries that end at a position, oldest first.
func (b *backend) entriesUpTo(key []byte, position, count int64) []op.LedgerEntry {
	entries := b.readEntries(op.Ledger(key, position-count+1, count))
	return slices.DeleteFunc(entries, func(e op.LedgerEntry) bool { return e.Position > position })
}

// findEntries returns the entries of a request, and the entry of an ID, oldest first. One text can be both. more means
// that the request has more than ledgerRows entries.
func (b *backend) findEntries(key []byte, text string) (found []op.LedgerEntry, more bool) {
	if first := b.readEntries(op.LookUpRequest(key, []byte(text))); len(first) > 0 {
		found = b.readEntries(op.Ledger(key, first[0].Position, ledgerRows+1))
		found = slices.DeleteFunc(found, func(e op.LedgerEntry) bool { return e.Request != text })
		found, more = found[:min(len(found), ledgerRows)], len(found) > ledgerRows
	}
	found = append(found, b.readEntries(op.LookUp(key, []byte(text)))...)
	slices.SortFunc(found, func(x, y op.LedgerEntry) int { return cmp.Compare(x.Position, y.Position) })
	return slices.CompactFunc(found, func(x, y op.LedgerEntry) bool { return x.Position == y.Position }), more
}

// lastWithID returns the latest entry that has an ID, up to a position, or nil.
func (b *backend) lastWithID(key []byte, position int64) *ledgerEntry {
	for _, e := range slices.Backward(b.entriesUpTo(key, position, lastIDReach)) {
		if e.ID != "" {
			return new(showEntry(&e, showName))
		}
	}
	return nil
}
