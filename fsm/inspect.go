package fsm

import (
	"encoding/binary"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/internal/codec"
)

// This file reads one node's copy of the store for people to look at. Nothing here is an operation.

// A Profile is what an op.KindInfo leaves out.
type Profile struct {
	// ID is the counter's value in its FORMAT. It is empty before the first ID, and
	// if that shows more of its date than the store keeps.
	ID string
	// Period is empty unless numbering restarts.
	Period string
	// Ledger says whether it has one, and LedgerEnd is the position of its latest entry.
	Ledger    bool
	LedgerEnd int64
}

// Profile describes a counter whose exact value the leader has given. A dated one
// has no range leases, so the store's own value is used, which goes with its period.
func (s *Store) Profile(key []byte, value int64) (p Profile) {
	var c counter
	s.mu.Lock()
	s.rows.Do(func(tx *storage.Tx) { c = s.newTxn(tx, s.state.NowMs).peek(key) })
	s.mu.Unlock()
	template := &c.rule.Template
	if template.Dated() {
		value = c.value
	}
	stamp, known := template.StampOf(c.period)
	if known && value > c.rule.Origin() && (!template.Coded() || value >= 0 && value <= template.Last()) {
		p.ID = template.Render(key, stamp, value)
	}
	p.Period, p.Ledger = template.Name(c.period), c.keepsLedger() || c.hasLedger()
	if c.hasLedger() {
		p.LedgerEnd = c.ledger.latest.lastPosition()
	}
	return p
}

// A WorkerLease is a worker number that is kept for a holder.
type WorkerLease struct {
	Generator, Holder string
	Worker, UntilMs   int64
}

// maxInspectedHolders bounds a look at the holders, most of whom may be long gone.
const maxInspectedHolders = 2 * maxPoolWorkers

// WorkerLeases lists up to limit of those whose windows have not ended, and reports whether there may be more.
func (s *Store) WorkerLeases(nowMs int64, limit int) (leases []WorkerLease, more bool) {
	s.mu.Lock()
	t := txn{rows: s.rows.Freeze()}
	s.mu.Unlock()
	defer t.rows.Release()
	inspected := 0
	t.rows.Scan(holderTable, "", func(row string, data []byte) bool {
		name := codec.NewReader([]byte(row[len(holderTable):])).Bytes()
		lease := WorkerLease{Generator: string(name), Holder: row[len(codec.AppendText([]byte(holderTable), name)):]}
		g, _ := s.Generator(name) // none is ever removed
		lease.Worker = int64(binary.BigEndian.Uint64(data))
		lease.UntilMs = t.worker(withWorker(g.Generator, lease.Worker)).untilMs
		held := lease.UntilMs > nowMs
		inspected++
		more = inspected > maxInspectedHolders || held && len(leases) == limit
		if held && !more {
			leases = append(leases, lease)
		}
		return !more
	})
	return leases, more
}
