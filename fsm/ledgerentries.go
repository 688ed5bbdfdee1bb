package fsm

import (
	"encoding/binary"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// An entryReader expands a counter's lines into entries.
type entryReader struct {
	t *txn
	c *counter
	// spec is the Spec of the latest line read, and template is compiled from it.
	spec     serial.Spec
	template serial.Template
}

func (t *txn) entriesOf(c *counter) *entryReader {
	return &entryReader{t, c, c.rule.Spec(), c.rule.Template}
}

func (r *entryReader) useFormatOf(l *line) {
	if l.format != r.spec.Format || l.keyPart != r.spec.KeyPart {
		r.spec.Format, r.spec.KeyPart = l.format, l.keyPart
		r.template, _ = serial.Compile(r.spec) // cannot fail: the fields are those of the rule's FORMAT
	}
}

func (r *entryReader) entry(l *line, position int64) op.LedgerEntry {
	e := op.LedgerEntry{
		Position: position, First: l.first, Last: l.last,
		TimeMs: l.timeMs, Period: r.c.rule.Template.Name(l.period),
		Reason: l.reason, Request: l.request,
	}
	e.By, e.Taker = op.Signer(l.by)
	if l.step == 0 {
		return e
	}
	r.useFormatOf(l)
	n := l.first + (position-l.position)*l.step
	e.First, e.Last, e.ID = n, n, r.template.Render(r.c.key, l.stamp, n)
	if data := r.t.rows.Get(r.c.ledger.key(voidRows, position)); data != nil {
		e.Void = op.ReadVoiding(codec.NewReader(data))
	}
	return e
}

func (t *txn) entryAt(c *counter, position int64) (e op.LedgerEntry, found bool) {
	t.scanLines(c, position, func(l *line) bool {
		found = l.position <= position
		if found {
			e = t.entriesOf(c).entry(l, position)
		}
		return false
	})
	return e, found
}

func (c *counter) checkLedger() op.Result {
	if !c.keepsLedger() && !c.hasLedger() {
		return refusal(op.WrongCommand, "%[1]s has no ledger; to begin one: SEQ.RULE SET %[1]s MODE gapless LEDGER yes", op.Quote(c.key))
	}
	return success
}

func (t *txn) listLedger(o *op.Op) op.Result {
	c := t.peek(o.Key)
	if res := c.checkLedger(); res.Code != op.OK || !c.hasLedger() {
		return res
	}
	var b []byte
	_, from, count := o.Listing()
	from, count = max(from, 1), min(count, op.MaxLedgerPage)
	reader := t.entriesOf(&c)
	t.scanLines(&c, from, func(l *line) bool {
		for position := max(from, l.position); position <= l.lastPosition() && count > 0; position++ {
			b, count = new(reader.entry(l, position)).Append(b), count-1
		}
		return count > 0
	})
	return listResult(b)
}

// findEntry finds the entry of an ID as it was issued, or of a skipped number written in the present FORMAT.
func (t *txn) findEntry(c *counter, id string) (op.LedgerEntry, bool) {
	template := &c.rule.Template
	if s, err := template.Decode(c.key, id); err == nil {
		if e, found := t.entryOf(c, s); found && (e.ID == "" || template.SameID(e.ID, id)) {
			return e, true
		}
	}
	s, err := template.Locate(c.key, id)
	if err != nil {
		return op.LedgerEntry{}, false
	}
	e, found := t.entryOf(c, s)
	return e, found && template.SameID(e.ID, id)
}

func (t *txn) entryOf(c *counter, s serial.Serial) (op.LedgerEntry, bool) {
	r, found := t.runBelow(c, s)
	if !found || !r.has(s) {
		return op.LedgerEntry{}, false
	}
	return t.entryAt(c, r.positionOf(s.Number))
}

func (t *txn) lookUp(o *op.Op, c *counter) op.Result {
	if res := c.checkLedger(); res.Code != op.OK {
		return res
	}
	id, _ := o.IDAndReason()
	e, found := t.findEntry(c, id)
	if !found {
		return missing
	}
	return op.Result{Code: op.OK, Text: string(e.Append(nil))}
}

func (t *txn) void(o *op.Op, c *counter) op.Result {
	if res := c.checkLedger(); res.Code != op.OK {
		return res
	}
	id, reason := o.IDAndReason()
	switch e, found := t.findEntry(c, id); {
	case !found:
		return refusal(op.Invalid, "the ledger of %s has no ID %s; give it as SEQ.LEDGER shows it", op.Quote(c.key), op.Quote(id))
	case e.ID == "":
		return refusal(op.Invalid, "%s was skipped (%s), and only an issued ID can be voided", op.Quote(id), e.Reason)
	case o.RequiredTaker() != 0 && o.RequiredTaker() != e.Taker:
		return failed("NOPERM this token did not take " + op.Quote(id) + "; void it with the token that did, or with one that has ACCESS write")
	case e.Void != nil:
		return op.ChangedResult(false)
	case t.checkRoom().Code != op.OK:
		return noRoom
	default:
		by, _ := op.Signer(t.by)
		t.add(c.ledger.key(voidRows, e.Position), (&op.Voiding{Reason: reason, By: by, TimeMs: t.nowMs}).Append(nil))
		return op.ChangedResult(true)
	}
}

// lineOfRequest finds the line that a request ID has written, or returns nil.
func (t *txn) lineOfRequest(c *counter, requestID []byte) (found *line) {
	if !c.hasLedger() {
		return nil
	}
	if data := t.rows.Get(c.ledger.key(requestRows) + string(requestID)); data != nil {
		t.scanLines(c, codec.NewReader(data).Int(), func(l *line) bool {
			found = l
			return false
		})
	}
	return found
}

func (t *txn) lookUpRequest(o *op.Op, c *counter) op.Result {
	if res := c.checkLedger(); res.Code != op.OK {
		return res
	}
	l := t.lineOfRequest(c, o.RequestID())
	if l == nil {
		return missing
	}
	return op.Result{Code: op.OK, Text: string(new(t.entriesOf(c).entry(l, l.position)).Append(nil))}
}

// repeatLine answers a request that has already written a line.
func (t *txn) repeatLine(o *op.Op, c *counter, l *line) op.Result {
	if res := checkRepeat(o, l.count(), l.date); res.Code != op.OK {
		return res
	}
	reader := t.entriesOf(c)
	if position, found := t.firstVoid(c, l); found && t.format >= dataformat.V3 {
		return refusal(op.Voided, "the request %s took %s, which is void; use a new request ID for its replacement",
			op.Quote(l.request), op.Quote(reader.entry(l, position).ID))
	}
	if l.count() == 1 {
		return op.Issue{Last: l.last, Text: reader.entry(l, l.position).ID}.Result()
	}
	reader.useFormatOf(l)
	return op.Issue{Last: l.last, Step: l.step, Spec: reader.spec.Encode(), Stamp: l.stamp}.Result()
}

func (t *txn) firstVoid(c *counter, l *line) (position int64, found bool) {
	prefix := c.ledger.key(voidRows)
	t.rows.Scan(prefix, c.ledger.key(voidRows, l.position), func(key, _ []byte) bool {
		position = int64(binary.BigEndian.Uint64(key[len(prefix):]))
		found = position <= l.lastPosition()
		return false
	})
	return position, found
}
