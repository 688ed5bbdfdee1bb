package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

const (
	onceLifetimeMs = 24 * 60 * 60 * 1000
	maxOnceRecords = 5_000_000
)

func onceKey(o *op.Op) string {
	return string(append(codec.AppendText([]byte(onceTable), o.Key), o.RequestID()...))
}

// recallOnce repeats a known request ID's earlier answer, or refuses a new request ID for lack of room.
func (t *txn) recallOnce(o *op.Op, c *counter) (res op.Result, answered bool) {
	if data := t.rows.Get(onceKey(o)); data != nil {
		r := codec.NewReader(data)
		return op.Issue{Last: r.Int(), Text: r.Text()}.Result(), true
	}
	if issue, found := t.recallFromLedger(c, o.RequestID()); found || c.keepsLedger() {
		return issue.Result(), found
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

func (t *txn) recordOnce(o *op.Op, issue op.Issue) {
	row, data := onceKey(o), codec.AppendText(codec.AppendInt(nil, issue.Last), issue.Text)
	if caller := t.onceCaller(o); caller != 0 {
		data = codec.AppendInt(data, caller)
	}
	t.add(row, data)
	t.grow(deadlineBytes(row))
	t.moveDeadline(row, 0, t.nowMs+onceLifetimeMs)
	t.countOnce(t.onceCaller(o), 1)
}

func (t *txn) forgetOnce(row string) {
	r := codec.NewReader(t.rows.Get(row))
	_, _, caller := r.Int(), r.Bytes(), r.Int()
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
