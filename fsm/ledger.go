package fsm

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/serial"
)

// A ledger accounts for each number of a key, from where the key stood when the ledger
// began. Within a period its entries are in the order of their numbers, without overlap,
// and whatever moves the counter writes its entry in the same step.
//
// Each operation writes one line, however many numbers it takes. A line of issued numbers
// stands for an entry for each; one of skipped numbers is one entry. Lines whose numbers
// rise evenly form a run, within which a number gives its position. So a busy key needs
// no index beyond a row for each raise and period.
//
// These follow the ledger's number in its rows' keys.
const (
	lineRows    = "e" // its last position → line
	runRows     = "n" // period and first number, both falling → run; not the latest, which is in the head
	requestRows = "o" // request ID → position
	voidRows    = "v" // position → Voiding
)

// maxLedgerCount keeps a slip of the hand from spending a great many numbers.
const maxLedgerCount = 1000

// The reasons for which numbers are skipped.
const (
	reasonRaise     = "raised"
	reasonRestore   = "restore"
	reasonUncertain = "restore: the lost cluster was issuing this when it stopped"
	reasonFloor     = "below the floor"
	reasonOff       = "not recorded: LEDGER was off"
	reasonUsed      = "not recorded: may have been issued before a restore or a reset of the clock, or while LEDGER was off"
)

// A retention is the option LEDGER: a number of days, or one of these.
type retention int64

const (
	noLedger retention = 0
	forEver  retention = -1

	maxRetentionDays = 36_500
)

func parseRetention(text string) (retention, error) {
	switch days, err := strconv.ParseInt(text, 10, 64); {
	case strings.EqualFold(text, "no"):
		return noLedger, nil
	case strings.EqualFold(text, "yes"):
		return forEver, nil
	case err != nil || days < 1 || days > maxRetentionDays:
		return 0, errors.New("LEDGER must be no, yes to keep entries for ever, or a number of days from 1 to 36500")
	default:
		return retention(days), nil
	}
}

func (r retention) String() string {
	switch r {
	case noLedger:
		return "no"
	case forEver:
		return "yes"
	default:
		return strconv.FormatInt(int64(r), 10)
	}
}

// days is 0 if entries are never removed.
func (r retention) days() int64 { return max(int64(r), 0) }

// keepsLedger reports whether the counter's numbers are recorded now, and hasLedger whether any have been.
func (c *counter) keepsLedger() bool { return c.rule.ledger != noLedger }

func (rec *record) hasLedger() bool { return rec.marks&ledgered != 0 }

// A ledgerHead is the part of a ledger that is in its counter's record.
type ledgerHead struct {
	// number tells it from every other, also from an earlier one of its key.
	number int64
	// trimmed is the last position that has been removed for its age, and trimAtMs when to look again, or 0.
	trimmed, trimAtMs int64
	latest            run
}

// A run is the numbers of some adjacent entries. With a step of 0, it is one entry of skipped numbers.
type run struct {
	period            serial.Period
	first, last, step int64
	// position is that of its first number.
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
	// by is the token's name. reason is set for skipped numbers.
	by, request, reason string
	// These are what the IDs were written with. The rest of a rule's Spec is fixed once a key has issued.
	format  string
	keyPart serial.KeyPart
	stamp   serial.Stamp
}

func (l *line) encode() []byte {
	b := make([]byte, 0, 40+len(l.by)+len(l.request)+len(l.reason)+len(l.format))
	b = codec.AppendText(codec.AppendText(codec.AppendInt(l.append(b), l.timeMs), l.by), l.request)
	if l.step == 0 {
		return codec.AppendText(b, l.reason)
	}
	return codec.AppendInt(serial.AppendKeyPart(codec.AppendText(b, l.format), l.keyPart), int64(l.stamp))
}

func decodeLine(data []byte) line {
	in := codec.NewReader(data)
	l := line{run: readRun(in), timeMs: in.Int(), by: in.Text(), request: in.Text()}
	if l.step == 0 {
		l.reason = in.Text()
	} else {
		l.format, l.keyPart, l.stamp = in.Text(), serial.ReadKeyPart(in), serial.Stamp(in.Int())
	}
	return l
}

// recordIssue enters the numbers from first to the counter's value, which was before
// until it took them. Like the other functions that record, it must be followed by a save.
func (t *txn) recordIssue(c *counter, before, first int64, stamp serial.Stamp, requestID []byte) {
	if !c.keepsLedger() {
		return
	}
	t.recordGap(c, before)
	l := line{run: run{period: c.period, first: first, last: c.value}, by: t.by, request: string(requestID)}
	if uncertain := t.before != nil; uncertain {
		l.reason = reasonUncertain
	} else {
		l.step, l.format, l.keyPart, l.stamp = c.rule.Increment, c.rule.Format, c.rule.keyPart, stamp
	}
	t.appendLine(c, &l)
	if l.request != "" && l.step != 0 {
		t.rows.Put(c.ledger.key(requestRows)+l.request, codec.AppendInt(nil, l.position))
	}
}

// recordSkip enters as skipped the numbers up to a value that have no entry yet.
func (t *txn) recordSkip(c *counter, upTo int64, reason string) {
	t.recordSkipBy(t.by, c, upTo, reason)
}

// recordGap explains a counter that an operation finds beyond its ledger.
func (t *txn) recordGap(c *counter, upTo int64) {
	reason := reasonUsed
	if !c.exists {
		reason = reasonFloor
	} else if c.ledger.latest.period == c.period {
		reason = reasonOff
	}
	t.recordSkipBy("", c, upTo, reason)
}

func (t *txn) recordSkipBy(by string, c *counter, upTo int64, reason string) {
	if !c.keepsLedger() {
		return
	}
	if done := t.accounted(c, upTo); done < upTo {
		t.appendLine(c, &line{run: run{period: c.period, first: done + 1, last: upTo}, by: by, reason: reason})
	}
}

// accounted is the number up to which the counter's period needs no more entries, or at least upTo.
func (t *txn) accounted(c *counter, upTo int64) int64 {
	switch {
	case c.hasLedger() && c.ledger.latest.period == c.period:
		return c.ledger.latest.last
	case !c.hasLedger() && c.exists && c.stored.period == c.period:
		return c.stored.value // the ledger begins here
	case c.stored.marks&issued == 0 && c.exists && c.stored.period == c.period && c.stored.value == c.ledger.latest.last:
		return c.stored.value // a new FORMAT has taken the value of a raise into another period
	}
	if r, found := t.runBelow(c, serial.Serial{Period: c.period, Number: upTo}); found {
		return r.last // a reset of the clock has brought the period back
	}
	return c.rule.origin()
}

func (t *txn) appendLine(c *counter, l *line) {
	head, latest := &c.ledger, &c.ledger.latest
	l.timeMs, l.position = t.nowMs, latest.lastPosition()+1
	switch {
	case !c.hasLedger():
		c.marks |= ledgered
		head.number, *latest = t.state.version+1, l.run
	case l.step != 0 && l.step == latest.step && l.period == latest.period && l.first-l.step == latest.last:
		latest.last = l.last
	default:
		if latest.lastPosition() > head.trimmed {
			t.rows.Put(head.runKey(latest.period, latest.first), latest.append(nil))
		}
		*latest = l.run
	}
	t.rows.Put(head.key(lineRows, l.lastPosition()), l.encode())
	if head.trimAtMs == 0 {
		head.trimAtMs = c.rule.ledger.trimAtMs(l.timeMs)
	}
}

// runBelow finds the run of a period that begins nearest to a number, but not above it.
func (t *txn) runBelow(c *counter, s serial.Serial) (r run, found bool) {
	if !c.hasLedger() {
		return r, false
	}
	if r = c.ledger.latest; r.period == s.Period && r.first <= s.Number {
		return r, true
	}
	t.rows.Scan(c.ledger.key(runRows, falling(int64(s.Period))), c.ledger.runKey(s.Period, s.Number), func(_ string, data []byte) bool {
		r, found = readRun(codec.NewReader(data)), true
		return false
	})
	return r, found
}

// scanLines visits the lines from the one that has a position, or the first after it.
func (t *txn) scanLines(c *counter, position int64, visit func(*line) bool) {
	t.rows.Scan(c.ledger.key(lineRows), c.ledger.key(lineRows, position), func(_ string, data []byte) bool {
		return visit(new(decodeLine(data)))
	})
}
