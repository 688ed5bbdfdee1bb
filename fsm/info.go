package fsm

import (
	"encoding/binary"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

// Info is the store's description of a counter.
type Info struct {
	// Value includes any range that is out on lease.
	Value      int64
	DeadlineMs int64
	Lent       bool
	// Held means that the counter waits for a raise after a restore.
	Held bool
	// Database is the database that owns the key, or 0.
	Database uint8
	// Epoch is the store's epoch when the counter was read.
	Epoch int64
	Rule  rule.Rule
	Loans Loans
}

// One byte of an encoded Info has these bits, and the database above them. Before data format 3, only infoLent is used.
const (
	infoLent = 1 << iota
	infoHeld
	infoDatabase
)

func (t *txn) info(c *counter) string {
	b := codec.AppendInt(codec.AppendInt(make([]byte, 0, 64), c.value), c.deadlineMs)
	b = append(b, byte(codec.Bit(c.has(flagLent))*infoLent+codec.Bit(t.held(c))*infoHeld)+c.database*infoDatabase)
	b = codec.AppendInt(b, t.state.Epoch)
	b = c.rule.Append(b)
	if t.state.Format >= loanRecords && c.rule.Mode == rule.Local {
		loans := c.loans()
		b = codec.AppendInt(codec.AppendBool(codec.AppendInt(b, loans.Floor), loans.NodesOnly), loans.createdVersion)
	}
	return string(b)
}

// DecodeInfo reads the Text of a result that describes a counter.
func DecodeInfo(text string) Info {
	r := codec.NewReader([]byte(text))
	value, deadlineMs, bits := r.Int(), r.Int(), r.Byte()
	info := Info{
		Value: value, DeadlineMs: deadlineMs,
		Lent: bits&infoLent != 0, Held: bits&infoHeld != 0, Database: bits / infoDatabase,
		Epoch: r.Int(), Rule: rule.Read(r), Loans: noLoans,
	}
	if r.More() {
		info.Loans = Loans{r.Int(), r.Bool(), r.Int()}
	}
	return info
}

// DecodeInfoHead is DecodeInfo for the Value, the DeadlineMs and the Database alone, at a fraction of the cost.
func DecodeInfoHead(text string) (value, deadlineMs int64, database uint8) {
	r := codec.NewReader([]byte(text[:min(len(text), 2*binary.MaxVarintLen64+1)]))
	return r.Int(), r.Int(), r.Byte() / infoDatabase
}

// Continues reports whether a range that was lent under the earlier Info may still be used, above Loans.Floor.
func (info *Info) Continues(earlier *Info) bool {
	return info.Loans.createdVersion != 0 && info.Loans.createdVersion == earlier.Loans.createdVersion && info.Rule.SameIDs(&earlier.Rule)
}

// A Profile is what the status page shows of a counter beyond the Info.
type Profile struct {
	// ID is the counter's value in its FORMAT. ID is empty before the first issue, and if the FORMAT shows more of the
	// date than the store keeps.
	ID string
	// Period is empty unless numbering restarts.
	Period string
	// Ledger says whether the counter has a ledger, and LedgerEnd is the position of the latest entry.
	Ledger    bool
	LedgerEnd int64
}

// Profile describes a counter from this node's copy of the store, given the exact value from the leader. A dated
// counter has no range leases, so its stored value is used instead, which is sure to match the stored period.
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
