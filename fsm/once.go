package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

const (
	onceLifetimeMs = 24 * 60 * 60 * 1000
	maxOnceRecords = 5_000_000
)

// A onceRecord is what a request ID asked for and got, on a key without a ledger. Its size does not grow with the count.
type onceRecord struct {
	issue  op.Issue
	caller int64
	count  int64
	date   op.Date
}

// encode leaves out the fields that a request for one ID of today does not need, as data formats 1 and 2 did.
func (rec *onceRecord) encode() []byte {
	b := codec.AppendText(codec.AppendInt(nil, rec.issue.Last), rec.issue.Text)
	plain := rec.count == 1 && rec.date == 0
	if rec.caller != 0 || !plain {
		b = codec.AppendInt(b, rec.caller)
	}
	if plain {
		return b
	}
	for _, n := range [...]int64{rec.count, int64(rec.date), rec.issue.Step, int64(rec.issue.Stamp)} {
		b = codec.AppendInt(b, n)
	}
	return codec.AppendText(b, rec.issue.Spec)
}

func decodeOnceRecord(data []byte) onceRecord {
	r := codec.NewReader(data)
	rec := onceRecord{issue: op.Issue{Last: r.Int(), Text: r.Text()}, caller: r.Int(), count: 1}
	if r.More() {
		rec.count, rec.date = r.Int(), op.Date(r.Int())
		rec.issue.Step, rec.issue.Stamp, rec.issue.Spec = r.Int(), serial.Stamp(r.Int()), r.Text()
	}
	return rec
}

func onceKey(o *op.Op) string {
	return string(append(codec.AppendText([]byte(onceTable), o.Key), o.RequestID()...))
}

// recallOnce repeats a known request ID's earlier answer, or refuses a new request ID for lack of room.
func (t *txn) recallOnce(o *op.Op, c *counter) (res op.Result, answered bool) {
	if data := t.rows.Get(onceKey(o)); data != nil {
		rec := decodeOnceRecord(data)
		if res = checkRepeat(o, rec.count, rec.date); res.Code == op.OK {
			res = rec.issue.Result()
		}
		return res, true
	}
	if l := t.lineOfRequest(c, o.RequestID()); l != nil {
		return t.repeatLine(o, c, l), true
	}
	if c.keepsLedger() {
		return res, false
	}
	free := maxOnceRecords - t.state.onceRecords
	if free <= 0 {
		return refusal(op.OverLimit, "the limit of %d ONCE records in 24 hours is reached; retry when older ones have expired",
			maxOnceRecords), true
	}
	// A token gets at most half of the room that the other tokens leave, so there is always room for another token.
	if made := t.onceRecordsOf(t.onceCaller(o)); made >= free {
		return refusal(op.OverLimit, "this token has made %d ONCE records in 24 hours, which is its share of the limit of %d; "+
			"retry when older ones have expired", made, maxOnceRecords), true
	}
	res = t.checkRoom()
	return res, res.Code != op.OK
}

// checkRepeat refuses a known request ID unless it asks for the count and the date that it first did.
func checkRepeat(o *op.Op, count int64, date op.Date) op.Result {
	if asked := o.NextOptions(); asked.Count == count && asked.Date == date {
		return success
	}
	at := "no AT"
	if date != 0 {
		at = "AT " + date.String()
	}
	return refusal(op.OtherRequest, "the request %s was first made with COUNT %d and %s; repeat it as it was, or use a new request ID",
		op.Quote(o.RequestID()), count, at)
}

func (t *txn) recordOnce(o *op.Op, issue op.Issue) {
	row, asked := onceKey(o), o.NextOptions()
	t.add(row, (&onceRecord{issue, t.onceCaller(o), asked.Count, asked.Date}).encode())
	t.grow(deadlineBytes(row))
	t.moveDeadline(row, 0, t.nowMs+onceLifetimeMs)
	t.countOnce(t.onceCaller(o), 1)
}

func (t *txn) forgetOnce(row string) {
	caller := decodeOnceRecord(t.rows.Get(row)).caller
	t.rows.Delete(row)
	t.countOnce(caller, -1)
}

// onceCaller identifies the token that sent an operation, or is 0 if no share applies.
func (t *txn) onceCaller(o *op.Op) int64 {
	if t.format < onceShares {
		return 0
	}
	return o.Caller()
}

func (t *txn) onceRecordsOf(caller int64) int64 {
	if caller == 0 {
		return 0
	}
	return codec.NewReader(t.rows.Get(numberedKey(shareTable, caller))).Int()
}

func (t *txn) countOnce(caller, change int64) {
	t.state.onceRecords += change
	if caller == 0 {
		return
	}
	if made := t.onceRecordsOf(caller) + change; made > 0 {
		t.rows.Put(numberedKey(shareTable, caller), codec.AppendInt(nil, made))
	} else {
		t.rows.Delete(numberedKey(shareTable, caller))
	}
}
