package fsm

import (
	"time"

	"github.com/incrd/incrd/internal/rows"
	"github.com/incrd/incrd/snowflake"
)

func positionKey(g snowflake.Generator) string { return positionTable + string(EncodeSettings(g)) }

// position returns the record whose value is the last position that a
// generator may have issued, and whose deadline is when its debt is paid.
func (t *txn) position(g snowflake.Generator) record {
	rec := decodeRecord(t.rows.Get(positionKey(g)))
	rec.value = max(rec.value, g.PositionAt(t.state.clockFloorMs))
	return rec
}

// positioned lists the settings that have a position.
func (t *txn) positioned() (all []snowflake.Generator) {
	t.rows.Scan(positionTable, "", func(row string, _ []byte) bool {
		all = append(all, DecodeSettings(row[len(positionTable):]))
		return true
	})
	return all
}

func (t *txn) savePosition(g snowflake.Generator, rec record) {
	t.rows.Put(positionKey(g), rec.encode())
}

func (t *txn) snowflake(op *Op) Result {
	g, ok := t.catalog.Generator(op.Key)
	if !ok {
		return unknownGenerator(op.Key)
	}
	random, debtMs := op.seed()
	last, ok := g.Take(t.position(g.Generator).value, t.nowMs, max(amount(op), 1), random)
	if !ok {
		return g.ranOut()
	}
	t.savePosition(g.Generator, record{value: last, deadlineMs: addSaturating(t.nowMs, debtMs)})
	if !g.Issued {
		g.Issued = true
		t.saveGenerator(g)
	}
	return Flakes{last, string(EncodeSettings(g.Generator))}.Result()
}

// reserve starts or extends the leader's range lease on a generator's positions. The
// leader serves up to the bound, and the next leader starts above it.
func (t *txn) reserve(op *Op) Result {
	g := DecodeSettings(string(op.Key))
	if g.Validate() != nil {
		return Result{Code: Missing}
	}
	rec := t.position(g)
	served := op.lastServed()
	if op.GrantIndex() == 0 {
		served, rec.grantIndex = rec.value, int64(t.state.Applied)
	} else if !rec.heldBy(op.GrantIndex()) {
		return Result{Code: Missing}
	}
	rec.value = max(rec.value, g.Ahead(max(served, g.PositionAt(t.nowMs)), ReserveAhead))
	rec.deadlineMs = addSaturating(t.nowMs+ReserveAhead.Milliseconds(), op.debtMs())
	t.savePosition(g, rec)
	return Reservation{served, rec.value, rec.grantIndex}.result()
}

func (t *txn) giveBackPositions(op *Op) Result {
	row := positionTable + string(op.Key)
	rec := decodeRecord(t.rows.Get(row))
	if !rec.heldBy(op.GrantIndex()) {
		return Result{Code: Missing}
	}
	rec.value, rec.grantIndex = op.lastServed(), 0
	t.rows.Put(row, rec.encode())
	return Result{Code: OK}
}

// Debt is how long from nowMs a generator needs to earn the IDs that earlier
// leaders have taken. Without it, each handover would forgive a burst.
func (s *Store) Debt(g snowflake.Generator, nowMs int64) (debt time.Duration) {
	s.rows.Do(func(tx *rows.Tx) {
		debt = time.Duration(max(decodeRecord(tx.Get(positionKey(g))).deadlineMs-nowMs, 0)) * time.Millisecond
	})
	return debt
}
