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
	flags      recordFlags

	// Format 1 has none of these. raisedTo counts only with the mark raised, and past is for readPast.
	raisedTo int64
	history  string
	ledger   ledgerHead

	// The rest came with data format 3. createdMs is 0 for a counter that PROTECT auto must treat as old: one from an
	// earlier data format, or one that a raise has created without a deadline.
	createdMs int64
	database  uint8 // the database that owns the key, or 0
	held      bool  // a restore has put a hold on the key, and no raise has lifted it
}

type recordFlags uint8

const (
	flagFresh  recordFlags = 1 << iota // unchanged since its creation
	flagIssued                         // has handed out an ID
	flagLent                           // has handed out a range that is never given back
	flagLentToNodesOnly
	flagRaised
	flagNegative // has been below 0, as far as format 2 knows
	flagLedger
	flagFormat3Fields // only in the encoding
)

func (rec *record) has(flag recordFlags) bool { return rec.flags&flag != 0 }

func (rec *record) encode() []byte {
	b := append(make([]byte, 0, 32), byte(rec.flags))
	for _, n := range [...]int64{rec.value, rec.deadlineMs, rec.version, rec.createdVersion, rec.grantIndex, int64(rec.period)} {
		b = codec.AppendInt(b, n)
	}
	if rec.has(flagRaised) {
		b = codec.AppendInt(b, rec.raisedTo)
	}
	if rec.hasLedger() {
		b = rec.ledger.append(b)
	}
	if rec.createdMs != 0 || rec.database != 0 || rec.held {
		b[0] |= byte(flagFormat3Fields)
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
		flags: recordFlags(r.Byte()), value: r.Int(), deadlineMs: r.Int(), version: r.Int(),
		createdVersion: r.Int(), grantIndex: r.Int(), period: serial.Period(r.Int()),
	}
	if rec.has(flagRaised) {
		rec.raisedTo = r.Int()
	}
	if rec.hasLedger() {
		rec.ledger = readLedgerHead(r)
	}
	if rec.has(flagFormat3Fields) {
		rec.flags &^= flagFormat3Fields
		rec.createdMs, rec.database, rec.held = r.Int(), r.Byte(), r.Bool()
	}
	if r.More() {
		rec.history = r.Text()
	}
	return rec
}
