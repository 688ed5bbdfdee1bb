package fsm

import (
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

func positionKey(g snowflake.Generator) string { return positionTable + string(op.EncodeSettings(g)) }

// position returns a generator's record. The value is the last position that may have been issued, and the deadline is
// when the generator's debt (see snowflake.Pace) is paid.
func (t *txn) position(g snowflake.Generator) record {
	rec := decodeRecord(t.rows.Get(positionKey(g)))
	rec.value = max(rec.value, g.PositionAt(t.state.clockFloorMs))
	return rec
}

// positionedSettings lists the generator settings that have a stored position.
func (t *txn) positionedSettings() (all []snowflake.Generator) {
	t.rows.Scan(positionTable, "", func(row, _ []byte) bool {
		all = append(all, op.DecodeSettings(string(row[len(positionTable):])))
		return true
	})
	return all
}

func (t *txn) savePosition(g snowflake.Generator, rec record) {
	t.rows.Put(positionKey(g), rec.append(t.scratch[:0]))
}

// goOnFrom makes a generator issue no position before first.
func (t *txn) goOnFrom(g snowflake.Generator, first int64) {
	if first > t.position(g).value {
		t.savePosition(g, record{value: first - 1})
	}
}

func (t *txn) snowflake(o *op.Op, g op.Generator) op.Result {
	if res := checkSiteWorker(&g, t.state.Site); res.Code != op.OK {
		return res
	}
	if err := o.CheckShard(g.Layout); err != nil && t.format >= dataformat.V3 {
		return op.Failure(err)
	}
	random, debtMs := o.Seeded()
	last, ok := g.Take(t.position(g.Generator).value, t.nowMs, max(o.IDs(), 1), random)
	if !ok {
		return ranOut(&g)
	}
	t.savePosition(g.Generator, record{value: last, deadlineMs: codec.AddSaturating(t.nowMs, debtMs)})
	if !g.Issued {
		g.Issued = true
		t.saveGenerator(g)
	}
	return op.Flakes{Last: last, Settings: string(op.EncodeSettings(g.Generator))}.Result()
}

// reserve starts or extends the leader's range lease on a generator's positions. The leader serves only up to the
// committed bound, and the next leader starts above the bound.
func (t *txn) reserve(o *op.Op) op.Result {
	g := op.DecodeSettings(string(o.Key))
	if g.Validate() != nil {
		return missing
	}
	rec := t.position(g)
	served, debtMs := o.Served()
	if o.GrantIndex() == 0 {
		served, rec.grantIndex = rec.value, int64(t.state.Applied)
	} else if !rec.leasedBy(o.GrantIndex()) {
		return missing
	}
	rec.value = max(rec.value, g.Ahead(max(served, g.PositionAt(t.nowMs)), op.ReserveAhead))
	rec.deadlineMs = codec.AddSaturating(t.nowMs+op.ReserveAhead.Milliseconds(), debtMs)
	t.savePosition(g, rec)
	return op.Reservation{Served: served, Bound: rec.value, GrantIndex: rec.grantIndex}.Result()
}

func (t *txn) giveBackPositions(o *op.Op) op.Result {
	row := positionTable + string(o.Key)
	rec := decodeRecord(t.rows.Get(row))
	if !rec.leasedBy(o.GrantIndex()) {
		return missing
	}
	served, _ := o.Served()
	rec.value, rec.grantIndex = served, 0
	t.rows.Put(row, rec.append(t.scratch[:0]))
	return success
}

// Debt is how long from nowMs a generator needs to earn the IDs that earlier leaders took. If a new leader started
// without the debt, each handover would forgive a burst.
func (s *Store) Debt(g snowflake.Generator, nowMs int64) (debt time.Duration) {
	s.rows.Do(func(tx *storage.Tx) {
		debt = time.Duration(max(decodeRecord(tx.Get(positionKey(g))).deadlineMs-nowMs, 0)) * time.Millisecond
	})
	return debt
}
