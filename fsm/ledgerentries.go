package fsm

import (
	"fmt"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/serial"
)

// MaxLedgerPage is the most entries that one OpLedger lists.
const MaxLedgerPage = 1000

// A LedgerEntry accounts for one number that was issued, or for some that were skipped.
type LedgerEntry struct {
	Position, First, Last int64
	// TimeMs is the store's time. Period is empty unless numbering restarts.
	TimeMs int64
	Period string
	// ID is empty if the numbers were skipped, and then Reason says why.
	ID, Reason string
	// Request is the ID of a ONCE, and By the token's name. Either may be empty.
	Request, By string
	// Void is nil unless the ID has been voided.
	Void *Voiding
}

// State is issued, void or skipped. The last two have a reason.
func (e *LedgerEntry) State() (state, reason string) {
	switch {
	case e.Void != nil:
		return "void", e.Void.Reason
	case e.ID == "":
		return "skipped", e.Reason
	default:
		return "issued", ""
	}
}

// A Voiding says why, when and by which token an ID was voided.
type Voiding struct {
	Reason, By string
	TimeMs     int64
}

func (v *Voiding) append(b []byte) []byte {
	return codec.AppendInt(codec.AppendText(codec.AppendText(b, v.Reason), v.By), v.TimeMs)
}

func readVoiding(in *codec.Reader) *Voiding { return &Voiding{in.Text(), in.Text(), in.Int()} }

func (e *LedgerEntry) append(b []byte) []byte {
	for _, n := range [...]int64{e.Position, e.First, e.Last, e.TimeMs} {
		b = codec.AppendInt(b, n)
	}
	for _, text := range [...]string{e.Period, e.ID, e.Reason, e.Request, e.By} {
		b = codec.AppendText(b, text)
	}
	b = codec.AppendBool(b, e.Void != nil)
	if e.Void != nil {
		b = e.Void.append(b)
	}
	return b
}

// DecodeLedger reads the result of an OpLedger or an OpLookUp.
func DecodeLedger(text string) (entries []LedgerEntry) {
	for in := codec.NewReader([]byte(text)); in.More(); {
		e := LedgerEntry{in.Int(), in.Int(), in.Int(), in.Int(), in.Text(), in.Text(), in.Text(), in.Text(), in.Text(), nil}
		if in.Bool() {
			e.Void = readVoiding(in)
		}
		entries = append(entries, e)
	}
	return entries
}

// An entryReader makes entries of a counter's lines.
type entryReader struct {
	t *txn
	c *counter
	// spec is the latest line's, and template is made of it.
	spec     serial.Spec
	template serial.Template
}

func (t *txn) entriesOf(c *counter) *entryReader {
	return &entryReader{t, c, c.rule.spec(), c.rule.template}
}

func (r *entryReader) entry(l *line, position int64) LedgerEntry {
	e := LedgerEntry{
		Position: position, First: l.first, Last: l.last, TimeMs: l.timeMs, Period: r.c.rule.template.Name(l.period),
		Reason: l.reason, Request: l.request, By: l.by,
	}
	if l.step == 0 {
		return e
	}
	if l.format != r.spec.Format || l.keyPart != r.spec.KeyPart {
		r.spec.Format, r.spec.KeyPart = l.format, l.keyPart
		r.template, _ = serial.Compile(r.spec) // it has the fields of the rule's own
	}
	n := l.first + (position-l.position)*l.step
	e.First, e.Last, e.ID = n, n, r.template.Render(r.c.key, l.stamp, n)
	if data := r.t.rows.Get(r.c.ledger.key(voidRows, position)); data != nil {
		e.Void = readVoiding(codec.NewReader(data))
	}
	return e
}

func (t *txn) entryAt(c *counter, position int64) (e LedgerEntry, found bool) {
	t.scanLines(c, position, func(l *line) bool {
		found = l.position <= position
		if found {
			e = t.entriesOf(c).entry(l, position)
		}
		return false
	})
	return e, found
}

func (c *counter) checkLedger() Result {
	if !c.keepsLedger() && !c.hasLedger() {
		return refusal(WrongCommand, fmt.Sprintf("%[1]s has no ledger; to begin one: SEQ.RULE SET %[1]s MODE gapless LEDGER yes", Quote(c.key)))
	}
	return Result{Code: OK}
}

func (t *txn) listLedger(op *Op) Result {
	c := t.peek(op.Key)
	if res := c.checkLedger(); res.Code != OK || !c.hasLedger() {
		return res
	}
	var b []byte
	from, count := op.page()
	from, count = max(from, 1), min(count, MaxLedgerPage)
	reader := t.entriesOf(&c)
	t.scanLines(&c, from, func(l *line) bool {
		for position := max(from, l.position); position <= l.lastPosition() && count > 0; position++ {
			b, count = new(reader.entry(l, position)).append(b), count-1
		}
		return count > 0
	})
	return listResult(b)
}

// findEntry finds an ID as it was issued, or one of today's FORMAT whose number was skipped.
func (t *txn) findEntry(c *counter, id string) (LedgerEntry, bool) {
	template := &c.rule.template
	if s, err := template.Decode(c.key, id); err == nil {
		if e, found := t.entryOf(c, s); found && (e.ID == "" || template.SameID(e.ID, id)) {
			return e, true
		}
	}
	s, err := template.Locate(c.key, id)
	if err != nil {
		return LedgerEntry{}, false
	}
	e, found := t.entryOf(c, s)
	return e, found && template.SameID(e.ID, id)
}

func (t *txn) entryOf(c *counter, s serial.Serial) (LedgerEntry, bool) {
	r, found := t.runBelow(c, s)
	if !found || !r.has(s) {
		return LedgerEntry{}, false
	}
	return t.entryAt(c, r.positionOf(s.Number))
}

func (t *txn) lookUp(op *Op, c *counter) Result {
	if res := c.checkLedger(); res.Code != OK {
		return res
	}
	id, _ := op.idAndReason()
	e, found := t.findEntry(c, id)
	if !found {
		return Result{Code: Missing}
	}
	return Result{Code: OK, Text: string(e.append(nil))}
}

func (t *txn) void(op *Op, c *counter) Result {
	if res := c.checkLedger(); res.Code != OK {
		return res
	}
	id, reason := op.idAndReason()
	switch e, found := t.findEntry(c, id); {
	case !found:
		return refusal(Invalid, fmt.Sprintf("the ledger of %s has no ID %s; give it as SEQ.LEDGER shows it", Quote(c.key), Quote([]byte(id))))
	case e.ID == "":
		return refusal(Invalid, fmt.Sprintf("%s was skipped (%s), and only an issued ID can be voided", Quote([]byte(id)), e.Reason))
	case e.Void != nil:
		return ChangedResult(false)
	default:
		t.rows.Put(c.ledger.key(voidRows, e.Position), (&Voiding{reason, t.by, t.nowMs}).append(nil))
		return ChangedResult(true)
	}
}

func (t *txn) recallFromLedger(c *counter, requestID []byte) (Issue, bool) {
	if !c.hasLedger() {
		return Issue{}, false
	}
	data := t.rows.Get(c.ledger.key(requestRows) + string(requestID))
	if data == nil {
		return Issue{}, false
	}
	e, found := t.entryAt(c, codec.NewReader(data).Int())
	return Issue{Last: e.Last, Text: e.ID}, found
}
