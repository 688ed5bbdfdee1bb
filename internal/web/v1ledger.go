package web

import (
	"fmt"
	"math"
	"mime"
	"net/http"

	"github.com/incrd/incrd/fsm/op"
)

const (
	defaultLedgerPage = 100
	// maxLedgerReads is how many requests may hold a page of a ledger at once. A page can have several MiB.
	maxLedgerReads = 16
)

var (
	errLongID          = overLimit("the ID", op.MaxIDBytes)
	errManyLedgerReads = problem{http.StatusServiceUnavailable, "busy", "too many pages of ledgers are being read; try again"}
)

type ledgerPage struct {
	Entries []ledgerEntry `json:"entries"`
	// Next is the position after a full page, and otherwise 0.
	Next int64 `json:"next,string,omitempty"`
}

type voidReply struct {
	Changed bool `json:"changed"`
}

func serveLedger(c *call) error {
	var lookUp op.Op
	switch id, request := readJSONText(c.query.Get("id")), readJSONText(c.query.Get("request")); {
	case id == "" && request == "":
		return c.listLedger()
	case len(c.query) > 1:
		return invalid("id or request finds one entry; give either without other parameters")
	case len(id) > op.MaxIDBytes:
		return errLongID
	case len(request) > op.MaxKeyBytes:
		return overLimit("the request ID", op.MaxKeyBytes)
	case id != "":
		lookUp = op.LookUp(c.key, []byte(id))
	default:
		lookUp = op.LookUpRequest(c.key, []byte(request))
	}
	res, err := c.run(lookUp)
	if err != nil {
		return err
	}
	writeObject(c, ledgerPage{Entries: showEntries(op.DecodeLedger(res.Text), jsonText)})
	return nil
}

func (c *call) listLedger() error {
	from, err := c.positive("from", 1, math.MaxInt64)
	if err != nil {
		return err
	}
	count, err := c.positive("count", defaultLedgerPage, op.MaxLedgerPage)
	if err != nil {
		return err
	} else if !c.ledgerReads.enter() {
		return errManyLedgerReads
	}
	defer c.ledgerReads.leave()
	res, err := c.run(op.Ledger(c.key, from, count))
	if err != nil {
		return err
	}
	page := ledgerPage{Entries: showEntries(op.DecodeLedger(res.Text), jsonText)}
	if int64(len(page.Entries)) == count {
		page.Next = page.Entries[count-1].Position + 1
	}
	writeObject(c, page)
	return nil
}

func serveVoid(c *call) error {
	if media, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); media != jsonType[0] {
		return problem{http.StatusUnsupportedMediaType, "not_json", "send the body as JSON, with Content-Type: application/json"}
	}
	body, err := c.readBody("id", "reason")
	id, reason := readJSONText(body["id"]), body["reason"]
	switch {
	case err != nil:
		return err
	case id == "" || reason == "" || len(reason) > op.MaxKeyBytes:
		return invalid(fmt.Sprintf(`the body needs an id, and a reason of 1 to %d bytes, as in {"id":"7","reason":"cancelled"}`, op.MaxKeyBytes))
	case len(id) > op.MaxIDBytes:
		return errLongID
	}
	res, err := c.run(op.Void(c.key, []byte(id), []byte(reason)))
	if err != nil {
		return err
	}
	writeObject(c, voidReply{res.Changed()})
	return nil
}
