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
	// Formatted is the counter's value in its present FORMAT, which need not be an ID that anyone got. Formatted is empty
	// while the counter is at its origin, and if the FORMAT shows more of the date than the store keeps.
	Formatted string
	// Period is the period of the value, and is empty unless numbering restarts.
	Period string
}

// Profile describes a counter from this node's copy of the store, given the exact value from the leader.
func (s *Store) Profile(key []byte, value int64) (p Profile) {
	c := s.peek(key)
	template := &c.rule.Template
	stamp, known := template.StampOf(c.period)
	if known && c.exists && value > c.rule.Origin() && (!template.Coded() || value >= 0 && value <= template.Last()) {
		p.Formatted = template.Render(key, stamp, value)
	}
	p.Period = template.Name(c.period)
	return p
}

// LedgerSpan returns the positions of the oldest and the latest entry that this node keeps of a key's ledger. first is
// above last if there are no entries, and ok is false if the key neither has nor keeps a ledger.
func (s *Store) LedgerSpan(key []byte) (first, last int64, ok bool) {
	c := s.peek(key)
	return c.ledger.trimmed + 1, c.ledger.latest.lastPosition(), c.keepsLedger() || c.hasLedger()
}

func (s *Store) peek(key []byte) (c counter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Do(func(tx *storage.Tx) { c = s.newTxn(tx, s.state.NowMs).peek(key) })
	return c
}
