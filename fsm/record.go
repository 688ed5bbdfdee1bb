package fsm

import (
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// A record is a counter, or a generator's position.
type record struct {
	// value is the highest number that may have been issued. While a range
	// lease is out, that is the end of the range.
	value          int64
	deadlineMs     int64 // 0 for none
	version        int64 // for WATCH
	createdVersion int64
	// grantIndex is the log index that granted the range lease which made the last change, or 0.
	grantIndex int64
	period     serial.Period
	marks      marks

	// Format 1 has none of these. raisedTo counts only with the mark raised, and past is for readPast.
	raisedTo int64
	history  string
	ledger   ledgerHead
	additions
}

// A additions is what format 3 adds to a record.
type additions struct {
	// createdMs is 0 for a counter that counts as old: one from an earlier format, or
	// one that a raise has created without a deadline.
	createdMs int64
	// database is the one that the key belongs to, or 0.
	database uint8
	// held means that the key has not been raised since a restore held it.
	held bool
}

type marks uint8

const (
	fresh  marks = 1 << iota // unchanged since its creation
	issued                   // has handed out an ID
	lent                     // has handed out a range that is never given back
	lentToNodesOnly
	raised
	negative // has been below 0, as far as format 2 knows
	ledgered
	standingFollows // only in the encoding
)

func (rec *record) encode() []byte {
	b := append(make([]byte, 0, 32), byte(rec.marks))
	for _, n := range [...]int64{rec.value, rec.deadlineMs, rec.version, rec.createdVersion, rec.grantIndex, int64(rec.period)} {
		b = codec.AppendInt(b, n)
	}
	if rec.marks&raised != 0 {
		b = codec.AppendInt(b, rec.raisedTo)
	}
	if rec.hasLedger() {
		b = rec.ledger.append(b)
	}
	if rec.additions != (additions{}) {
		b[0] |= byte(standingFollows)
		b = codec.AppendBool(append(codec.AppendInt(b, rec.createdMs), rec.database), rec.held)
	}
	if rec.history != "" {
		b = codec.AppendText(b, rec.history)
	}
	return b
}

// decodeRecord, like the other decoders of rows, relies on the row's checksum.
func decodeRecord(data []byte) record {
	r := codec.NewReader(data)
	rec := record{
		marks: marks(r.Byte()), value: r.Int(), deadlineMs: r.Int(), version: r.Int(),
		createdVersion: r.Int(), grantIndex: r.Int(), period: serial.Period(r.Int()),
	}
	if rec.marks&raised != 0 {
		rec.raisedTo = r.Int()
	}
	if rec.hasLedger() {
		rec.ledger = readLedgerHead(r)
	}
	if rec.marks&standingFollows != 0 {
		rec.marks &^= standingFollows
		rec.additions = additions{r.Int(), r.Byte(), r.Bool()}
	}
	if r.More() {
		rec.history = r.Text()
	}
	return rec
}
