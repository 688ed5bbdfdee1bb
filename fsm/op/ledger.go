package op

import (
	"encoding/binary"
	"strings"

	"github.com/incrd/incrd/internal/codec"
)

// MaxLedgerPage is the most entries that one KindLedger lists.
const MaxLedgerPage = 1000

// A LedgerEntry accounts for one issued number, or for a stretch of skipped numbers.
type LedgerEntry struct {
	Position, First, Last int64
	// TimeMs is the store's time. Period is empty unless numbering restarts.
	TimeMs int64
	Period string
	// ID is empty if the numbers were skipped, and then Reason says why.
	ID, Reason string
	// Request is the ID of a ONCE, and By the token's name. Either may be empty.
	Request, By string
	// Taker is the identity that Signer gives. Only the store knows it: Append leaves it out.
	Taker int64
	// Void is nil unless the ID has been voided.
	Void *Voiding
}

// State returns "issued", "void" or "skipped". The last two come with a reason.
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

// Sign makes the By of a Request in data format 3: the token's name or id, then a colon, and then the Number of its
// Identity. A name or an id can pass to another token, so only the number says who took an ID.
func Sign(name string, identity TokenHash) string {
	return string(binary.BigEndian.AppendUint64([]byte(name+":"), uint64(identity.Number())))
}

// Signer splits the By of a Request. The identity is 0 without a token, and before data format 3.
func Signer(by string) (name string, identity int64) {
	name, number, _ := strings.Cut(by, ":")
	return name, TokenHash(number).Number()
}

// A Voiding says why, when and by which token an ID was voided.
type Voiding struct {
	Reason, By string
	TimeMs     int64
}

// Append encodes the voiding for its row.
func (v *Voiding) Append(b []byte) []byte {
	return codec.AppendInt(codec.AppendText(codec.AppendText(b, v.Reason), v.By), v.TimeMs)
}

// ReadVoiding reads what Voiding.Append wrote.
func ReadVoiding(in *codec.Reader) *Voiding { return &Voiding{in.Text(), in.Text(), in.Int()} }

// Append encodes the entry for DecodeLedger.
func (e *LedgerEntry) Append(b []byte) []byte {
	for _, n := range [...]int64{e.Position, e.First, e.Last, e.TimeMs} {
		b = codec.AppendInt(b, n)
	}
	for _, text := range [...]string{e.Period, e.ID, e.Reason, e.Request, e.By} {
		b = codec.AppendText(b, text)
	}
	b = codec.AppendBool(b, e.Void != nil)
	if e.Void != nil {
		b = e.Void.Append(b)
	}
	return b
}

// DecodeLedger reads the result of a KindLedger, a KindLookUp or a KindLookUpRequest.
func DecodeLedger(text string) (entries []LedgerEntry) {
	for in := codec.NewReader([]byte(text)); in.More(); {
		e := LedgerEntry{in.Int(), in.Int(), in.Int(), in.Int(), in.Text(), in.Text(), in.Text(), in.Text(), in.Text(), 0, nil}
		if in.Bool() {
			e.Void = ReadVoiding(in)
		}
		entries = append(entries, e)
	}
	return entries
}
