package wire

import (
	"strconv"

	"github.com/tidwall/redcon"
)

// A Writer builds replies in RESP2 or RESP3. redcon has only the first.
type Writer struct {
	Out   []byte
	RESP3 bool
	// RoundsIntegers means that the client would read a large integer as a float.
	RoundsIntegers bool
}

func (w *Writer) OK()           { w.Out = redcon.AppendOK(w.Out) }
func (w *Writer) Bulk(s string) { w.Out = redcon.AppendBulkString(w.Out, s) }
func (w *Writer) Array(n int)   { w.Out = redcon.AppendArray(w.Out, n) }

// Status and fail replace line breaks, so that echoed text cannot forge a reply.
func (w *Writer) Status(s string)      { w.Out = redcon.AppendString(w.Out, s) }
func (w *Writer) ErrorReply(err error) { w.Out = redcon.AppendError(w.Out, err.Error()) }

func (w *Writer) OKOr(err error) {
	if err != nil {
		w.ErrorReply(err)
	} else {
		w.OK()
	}
}

func (w *Writer) Integer(n int64) {
	if w.RoundsIntegers && !fitsFloat(n) {
		w.BulkInt(n)
	} else {
		w.Out = redcon.AppendInt(w.Out, n)
	}
}

func (w *Writer) BulkInt(n int64) {
	var digits [20]byte
	w.Out = redcon.AppendBulk(w.Out, strconv.AppendInt(digits[:0], n, 10))
}

// Time writes seconds and microseconds.
func (w *Writer) Time(unixMs int64) {
	w.Array(2)
	w.BulkInt(unixMs / 1000)
	w.BulkInt(unixMs % 1000 * 1000)
}

func (w *Writer) header(resp3Type byte, n, resp2Length int) {
	if w.RESP3 {
		w.Out = append(strconv.AppendInt(append(w.Out, resp3Type), int64(n), 10), '\r', '\n')
	} else {
		w.Array(resp2Length)
	}
}

// Map begins n pairs, set a set of n, and push a message of n parts.
func (w *Writer) Map(n int)  { w.header('%', n, 2*n) }
func (w *Writer) Set(n int)  { w.header('~', n, n) }
func (w *Writer) Push(n int) { w.header('>', n, n) }

func (w *Writer) nullOr(resp2 string) {
	if w.RESP3 {
		resp2 = "_\r\n"
	}
	w.Out = append(w.Out, resp2...)
}

func (w *Writer) Null()      { w.nullOr("$-1\r\n") }
func (w *Writer) NullArray() { w.nullOr("*-1\r\n") }

// Text writes a report for people to read.
func (w *Writer) Text(s string) {
	if !w.RESP3 {
		w.Bulk(s)
		return
	}
	start := len(w.Out)
	w.Bulk("txt:" + s)
	w.Out[start] = '='
}

func (w *Writer) Strings(list []string) {
	w.Array(len(list))
	for _, s := range list {
		w.Bulk(s)
	}
}

// Pairs writes a map of strings from names and values in turn.
func (w *Writer) Pairs(list ...string) {
	w.Map(len(list) / 2)
	for _, s := range list {
		w.Bulk(s)
	}
}

func (w *Writer) Field(name, value string) {
	w.Bulk(name)
	w.Bulk(value)
}

func (w *Writer) IntField(name string, value int64) {
	w.Bulk(name)
	w.Integer(value)
}

// TextField writes a null for the empty text.
func (w *Writer) TextField(name, value string) {
	w.Bulk(name)
	if value != "" {
		w.Bulk(value)
	} else {
		w.Null()
	}
}

// OptionalField writes a null unless the value is set.
func (w *Writer) OptionalField(name string, value int64, set bool) {
	w.Bulk(name)
	if set {
		w.Integer(value)
	} else {
		w.Null()
	}
}
