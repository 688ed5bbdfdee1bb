package fsm

import (
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// A record is the stored form of a counter, or of a generator's position.
type record struct {
	// value is the highest number that may have been issued. During a range lease, that is the end of the range.
	value          int64
	deadlineMs     int64 // 0 for none
	version        int64 // for WATCH
	createdVersion int64
	// grantIndex names the range lease that made the last change, by the log index of its grant, or is 0.
	grantIndex int64
	period     serial.Period
	flags      recordFlags

	// These came with data format 2. raisedTo is valid only with flagRaised, and history is an encoded periodHistory.
	raisedTo int64
	history  string
	ledger   ledgerHead

	// The rest came with data format 3. createdMs is 0 for a counter that PROTECT auto must treat as old: one from an
	// earlier data format, or one that a raise has created without a deadline.
	createdMs int64
	database  uint8 // the database that owns the key, or 0
	held      bool  // a restore has put a hold on the key, and no raise has lifted it
	creator   int64 // the op.TokenHash.Number of the token that created the key, or 0
	// lowestShare is read through lowestUsed.
	lowestShare site.Site
}

type recordFlags uint8

const (
	flagFresh           recordFlags = 1 << iota // unchanged since its creation
	flagIssued                                  // has handed out an ID
	flagLent                                    // has handed out a range that is never given back
	flagLentToNodesOnly                         // no such range went to a client
	flagRaised                                  // see noteRaise
	flagNegative                                // has been below 0, since data format 2
	flagLedger                                  // has a ledger
	flagFormat3Fields                           // only in the encoding: createdMs, database and the bits below follow
)

const (
	heldBit    = 1 << iota
	creatorBit // creator follows
	shareUnit  // lowestShare has the remaining bits
)

func (rec *record) has(flag recordFlags) bool { return rec.flags&flag != 0 }

func (rec *record) append(b []byte) []byte {
	start := len(b)
	b = append(b, byte(rec.flags))
	for _, n := range [...]int64{rec.value, rec.deadlineMs, rec.version, rec.createdVersion, rec.grantIndex, int64(rec.period)} {
		b = codec.AppendInt(b, n)
	}
	if rec.has(flagRaised) {
		b = codec.AppendInt(b, rec.raisedTo)
	}
	if rec.hasLedger() {
		b = rec.ledger.append(b)
	}
	if rec.createdMs != 0 || rec.database != 0 || rec.held || rec.creator != 0 || rec.lowestShare != 0 {
		b[start] |= byte(flagFormat3Fields)
		bits := byte(codec.Bit(rec.held)*heldBit+codec.Bit(rec.creator != 0)*creatorBit) + byte(rec.lowestShare)*shareUnit
		b = append(codec.AppendInt(b, rec.createdMs), rec.database, bits)
		if rec.creator != 0 {
			b = codec.AppendInt(b, rec.creator)
		}
	}
	if rec.history != "" {
		b = codec.AppendText(b, rec.history)
	}
	return b
}

// decodeRecord, like the other decoders of rows, checks nothing: the storage layer has verified the row's checksum.
func decodeRecord(data []byte) (rec record) {
	rec.decode(data)
	return rec
}

// decode fills in a zero record.
func (rec *record) decode(data []byte) {
	r := codec.NewReader(data)
	rec.flags, rec.value, rec.deadlineMs, rec.version = recordFlags(r.Byte()), r.Int(), r.Int(), r.Int()
	rec.createdVersion, rec.grantIndex, rec.period = r.Int(), r.Int(), serial.Period(r.Int())
	if rec.has(flagRaised) {
		rec.raisedTo = r.Int()
	}
	if rec.hasLedger() {
		rec.ledger = readLedgerHead(r)
	}
	if rec.has(flagFormat3Fields) {
		rec.flags &^= flagFormat3Fields
		rec.createdMs, rec.database = r.Int(), r.Byte()
		bits := r.Byte()
		rec.held, rec.lowestShare = bits&heldBit != 0, site.Site(bits/shareUnit)
		if bits&creatorBit != 0 {
			rec.creator = r.Int()
		}
	}
	if r.More() {
		rec.history = r.Text()
	}
}
