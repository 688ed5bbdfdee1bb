package fsm

import (
	"encoding/binary"
	"math"

	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

// Info describes a counter as the store has it.
type Info struct {
	// Value includes any range that is out on lease.
	Value      int64
	DeadlineMs int64
	Lent       bool
	// Held means that it waits for a raise, after a restore.
	Held bool
	// Database is the one that it belongs to, or 0.
	Database uint8
	// Epoch is the store's, when the counter was read.
	Epoch int64
	Rule  rule.Rule
	Loans Loans
}

// One byte of an encoded Info has these, and the database above them. Before format 3 it is only infoLent.
const (
	infoLent = 1 << iota
	infoHeld
	infoDatabase
)

func (t *txn) info(c *counter) string {
	b := codec.AppendInt(codec.AppendInt(make([]byte, 0, 64), c.value), c.deadlineMs)
	b = append(b, byte(codec.Bit(c.marks&lent != 0)*infoLent+codec.Bit(t.held(c))*infoHeld)+c.database*infoDatabase)
	b = codec.AppendInt(b, t.state.Epoch)
	b = c.rule.Append(b)
	if t.state.Format >= loanRecords && c.rule.Mode == rule.Local {
		loans := c.loans()
		b = codec.AppendInt(codec.AppendBool(codec.AppendInt(b, loans.Floor), loans.NodesOnly), loans.life)
	}
	return string(b)
}

// DecodeInfo reads the Text of a result that describes a counter.
func DecodeInfo(text string) Info {
	r := codec.NewReader([]byte(text))
	value, deadlineMs, bits := r.Int(), r.Int(), r.Byte()
	info := Info{
		Value: value, DeadlineMs: deadlineMs, Lent: bits&infoLent != 0, Held: bits&infoHeld != 0, Database: bits / infoDatabase,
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

// Loans describes the ranges that a local key has lent. Format 1 knows nothing of them.
type Loans struct {
	// Floor is the highest value that the key has been raised or set to since the first.
	Floor int64
	// NodesOnly means that none went to a client.
	NodesOnly bool
	// life tells the key from an earlier one of its name, or is 0.
	life int64
}

var noLoans = Loans{Floor: math.MinInt64}

func (c *counter) loans() Loans {
	loans := Loans{noLoans.Floor, c.marks&lentToNodesOnly != 0, c.createdVersion}
	if c.marks&raised != 0 {
		loans.Floor = c.raisedTo
	}
	return loans
}

// Continues reports whether a range that was lent when the counter was as earlier
// describes it may still be used, above the Floor.
func (info *Info) Continues(earlier *Info) bool {
	return info.Loans.life != 0 && info.Loans.life == earlier.Loans.life && info.Rule.SameIDs(&earlier.Rule)
}
