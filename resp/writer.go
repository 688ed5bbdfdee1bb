package resp

import (
	"strconv"

	"github.com/tidwall/redcon"
)

// A writer builds replies in RESP2 or RESP3. redcon has only the first.
type writer struct {
	out   []byte
	resp3 bool
	// roundsIntegers means that the client would read a large integer as a float.
	roundsIntegers bool
}

func (w *writer) ok()           { w.out = redcon.AppendOK(w.out) }
func (w *writer) bulk(s string) { w.out = redcon.AppendBulkString(w.out, s) }
func (w *writer) array(n int)   { w.out = redcon.AppendArray(w.out, n) }

// status and fail replace line breaks, so that echoed text cannot forge a reply.
func (w *writer) status(s string) { w.out = redcon.AppendString(w.out, s) }
func (w *writer) fail(err error)  { w.out = redcon.AppendError(w.out, err.Error()) }

func (w *writer) okOr(err error) {
	if err != nil {
		w.fail(err)
	} else {
		w.ok()
	}
}

func (w *writer) integer(n int64) {
	if w.roundsIntegers && !fitsFloat(n) {
		w.bulkInt(n)
	} else {
		w.out = redcon.AppendInt(w.out, n)
	}
}

func (w *writer) bulkInt(n int64) {
	var digits [20]byte
	w.out = redcon.AppendBulk(w.out, strconv.AppendInt(digits[:0], n, 10))
}

// time writes seconds and microseconds.
func (w *writer) time(unixMs int64) {
	w.array(2)
	w.bulkInt(unixMs / 1000)
	w.bulkInt(unixMs % 1000 * 1000)
}

func (w *writer) header(resp3Type byte, n, resp2Length int) {
	if w.resp3 {
		w.out = append(strconv.AppendInt(append(w.out, resp3Type), int64(n), 10), '\r', '\n')
	} else {
		w.array(resp2Length)
	}
}

// mapOf begins n pairs, set a set of n, and push a message of n parts.
func (w *writer) mapOf(n int) { w.header('%', n, 2*n) }
func (w *writer) set(n int)   { w.header('~', n, n) }
func (w *writer) push(n int)  { w.header('>', n, n) }

func (w *writer) nullOr(resp2 string) {
	if w.resp3 {
		resp2 = "_\r\n"
	}
	w.out = append(w.out, resp2...)
}

func (w *writer) null()      { w.nullOr("$-1\r\n") }
func (w *writer) nullArray() { w.nullOr("*-1\r\n") }

// text writes a report for people to read.
func (w *writer) text(s string) {
	if !w.resp3 {
		w.bulk(s)
		return
	}
	start := len(w.out)
	w.bulk("txt:" + s)
	w.out[start] = '='
}

func (w *writer) strings(list []string) {
	w.array(len(list))
	for _, s := range list {
		w.bulk(s)
	}
}

// pairs writes a map of strings from names and values in turn.
func (w *writer) pairs(list ...string) {
	w.mapOf(len(list) / 2)
	for _, s := range list {
		w.bulk(s)
	}
}

func (w *writer) field(name, value string) {
	w.bulk(name)
	w.bulk(value)
}

func (w *writer) intField(name string, value int64) {
	w.bulk(name)
	w.integer(value)
}

// textField writes a null for the empty text.
func (w *writer) textField(name, value string) {
	w.bulk(name)
	if value != "" {
		w.bulk(value)
	} else {
		w.null()
	}
}

// optionalField writes a null unless the value is set.
func (w *writer) optionalField(name string, value int64, set bool) {
	w.bulk(name)
	if set {
		w.integer(value)
	} else {
		w.null()
	}
}
