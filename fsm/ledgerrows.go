package fsm

import (
	"encoding/binary"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// The kinds of a ledger's rows. In a row's key, the kind follows the ledger's number.
const (
	lineRows    = "e" // a line's last position → line
	runRows     = "n" // period and first number, both falling → run; the latest run is in the head instead
	requestRows = "o" // request ID → position
	trimmedRow  = "t" // the last trimmed number of the latest periods; see trimmedEnds
	voidRows    = "v" // position → Voiding
)

// A ledgerHead is the part of a ledger that is in its counter's record.
type ledgerHead struct {
	// number identifies the ledger, and differs even from an earlier ledger of the same key.
	number int64
	// trimmed is the last position removed for its age. trimAtMs is when to trim again, or 0.
	trimmed, trimAtMs int64
	latest            run
}

// A run is the numbers of some adjacent entries. A run with a step of 0 is one entry of skipped numbers.
type run struct {
	period            serial.Period
	first, last, step int64
	// position is the ledger position of the first number.
	position int64
}

func (r run) positionOf(n int64) int64 {
	if r.step == 0 {
		return r.position
	}
	return r.position + int64(uint64(n-r.first)/uint64(r.step))
}

func (r run) lastPosition() int64 { return r.positionOf(r.last) }

func (r run) has(s serial.Serial) bool {
	return r.period == s.Period && r.first <= s.Number && s.Number <= r.last && (r.step == 0 || uint64(s.Number-r.first)%uint64(r.step) == 0)
}

func (r run) append(b []byte) []byte {
	for _, n := range [...]int64{int64(r.period), r.first, r.last - r.first, r.step, r.position} {
		b = codec.AppendInt(b, n)
	}
	return b
}

func readRun(in *codec.Reader) run {
	r := run{serial.Period(in.Int()), in.Int(), in.Int(), in.Int(), in.Int()}
	r.last += r.first
	return r
}

func (h *ledgerHead) append(b []byte) []byte {
	return h.latest.append(codec.AppendInt(codec.AppendInt(codec.AppendInt(b, h.number), h.trimmed), h.trimAtMs))
}

func readLedgerHead(in *codec.Reader) ledgerHead {
	return ledgerHead{in.Int(), in.Int(), in.Int(), readRun(in)}
}

func (h *ledgerHead) prefix() string { return numberedKey(ledgerTable, h.number) }

// key names a row by a kind and some numbers, which sort as unsigned.
func (h *ledgerHead) key(kind string, numbers ...int64) string {
	var room [32]byte
	b := append(binary.BigEndian.AppendUint64(append(room[:0], ledgerTable...), uint64(h.number)), kind...)
	for _, n := range numbers {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	return string(b)
}

// falling makes signed numbers sort from the highest down, so that a scan finds the nearest one below.
func falling(n int64) int64 { return n ^ (1<<63 - 1) }

func (h *ledgerHead) runKey(period serial.Period, first int64) string {
	return h.key(runRows, falling(int64(period)), falling(first))
}

// A line is what one operation has recorded.
type line struct {
	run
	timeMs int64
	// by is the token's name and identity, as op.Signer reads them. reason is set for skipped numbers.
	by, request, reason string
	// The IDs were rendered with these. The rest of a rule's Spec cannot change once a key has issued.
	format  string
	keyPart serial.KeyPart
	stamp   serial.Stamp
	// date is the date that the request named, or 0.
	date op.Date
}

// count is the number of the line's entries.
func (l *line) count() int64 { return l.lastPosition() - l.position + 1 }

func (l *line) encode() []byte {
	b := make([]byte, 0, 40+len(l.by)+len(l.request)+len(l.reason)+len(l.format))
	b = codec.AppendText(codec.AppendText(codec.AppendInt(l.append(b), l.timeMs), l.by), l.request)
	if l.step == 0 {
		return codec.AppendText(b, l.reason)
	}
	b = codec.AppendInt(serial.AppendKeyPart(codec.AppendText(b, l.format), l.keyPart), int64(l.stamp))
	if l.date != 0 {
		b = codec.AppendInt(b, int64(l.date))
	}
	return b
}

func decodeLine(data []byte) line {
	in := codec.NewReader(data)
	l := line{run: readRun(in), timeMs: in.Int(), by: in.Text(), request: in.Text()}
	if l.step == 0 {
		l.reason = in.Text()
	} else {
		l.format, l.keyPart, l.stamp = in.Text(), serial.ReadKeyPart(in), serial.Stamp(in.Int())
	}
	if in.More() {
		l.date = op.Date(in.Int())
	}
	return l
}
