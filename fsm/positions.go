package fsm

import (
	"fmt"

	"github.com/incrd/incrd/snowflake"
)

func positionKey(g snowflake.Generator) string { return positionTable + string(EncodeSettings(g)) }

// position returns the record whose value is the last position that a
// generator may have issued.
func (t *txn) position(g snowflake.Generator) record {
	rec := decodeRecord(t.rows.Get(positionKey(g)))
	rec.value = max(rec.value, g.PositionAt(t.state.clockFloorMs))
	return rec
}

func (t *txn) savePosition(g snowflake.Generator, rec record) {
	t.rows.Put(positionKey(g), rec.encode())
}

func (t *txn) snowflake(op *Op) Result {
	g, ok := t.catalog.Generator(op.Key)
	if !ok {
		return unknownGenerator(op.Key)
	}
	last, ok := g.Take(t.position(g.Generator).value, t.nowMs, max(op.N, 1), uint16(op.M))
	if !ok {
		return refusal(fmt.Sprintf("generator %s ran out on %s; make a new one with SNOWFLAKE.CREATE and a later EPOCH",
			Quote(op.Key), snowflake.FormatTime(g.EndMs())))
	}
	t.savePosition(g.Generator, record{value: last})
	if !g.Issued {
		g.Issued = true
		t.saveGenerator(g)
	}
	return Result{Code: OK, N: last, Text: string(EncodeSettings(g.Generator))}
}

// reserve starts or extends the leader's lease on a generator's positions. The
// leader serves up to the bound, and the next leader starts above it.
func (t *txn) reserve(op *Op) Result {
	g := DecodeSettings(string(op.Key))
	if g.Validate() != nil {
		return Result{Code: Missing}
	}
	rec := t.position(g)
	served := op.N
	if op.K == 0 {
		served, rec.holder = rec.value, int64(t.state.Applied)
	} else if !rec.heldBy(op.K) {
		return Result{Code: Missing}
	}
	rec.value = max(rec.value, g.Ahead(max(served, g.PositionAt(t.nowMs)), ReserveAhead))
	t.savePosition(g, rec)
	return Result{Code: OK, N: served, M: rec.value, K: rec.holder}
}

func (t *txn) giveBackPositions(op *Op) Result {
	row := positionTable + string(op.Key)
	if rec := decodeRecord(t.rows.Get(row)); !rec.heldBy(op.K) {
		return Result{Code: Missing}
	}
	t.rows.Put(row, (&record{value: op.N}).encode())
	return Result{Code: OK}
}
