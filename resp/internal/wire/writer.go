package wire

import (
	"bytes"
	"strconv"

	"github.com/tidwall/redcon"

	"github.com/incrd/incrd/internal/codec"
)

// A Writer appends replies to Out, in RESP2 or RESP3. redcon has only RESP2.
type Writer struct {
	Out   []byte
	RESP3 bool
	// RoundsIntegers means that the client parses integer replies into floats, as ioredis and node-redis do without any
	// error. Such a client gets large integers as bulk strings.
	RoundsIntegers bool
}

// Protocol returns the version of RESP: 2 or 3.
func (w *Writer) Protocol() int64 { return 2 + codec.Bit(w.RESP3) }

// OK writes the simple string OK.
func (w *Writer) OK() { w.Out = redcon.AppendOK(w.Out) }

// Bulk writes a bulk string.
func (w *Writer) Bulk(s string) { w.Out = redcon.AppendBulkString(w.Out, s) }

// Array begins an array of n elements.
func (w *Writer) Array(n int) { w.Out = redcon.AppendArray(w.Out, n) }

// Status writes a simple string. Line breaks are replaced, so that echoed text cannot forge a reply.
func (w *Writer) Status(s string) { w.Out = redcon.AppendString(w.Out, s) }

// ErrorReply writes an error, with line breaks replaced as in Status.
func (w *Writer) ErrorReply(err error) { w.Out = redcon.AppendError(w.Out, err.Error()) }

// OKOr writes err, or OK if err is nil.
func (w *Writer) OKOr(err error) {
	if err != nil {
		w.ErrorReply(err)
	} else {
		w.OK()
	}
}

// Integer writes an integer reply, or a bulk string if the client would round n.
func (w *Writer) Integer(n int64) {
	if w.RoundsIntegers && !fitsFloat(n) {
		w.BulkInt(n)
	} else {
		w.Out = redcon.AppendInt(w.Out, n)
	}
}

// BulkInt writes n as a bulk string.
func (w *Writer) BulkInt(n int64) {
	var digits [20]byte
	w.Out = redcon.AppendBulk(w.Out, strconv.AppendInt(digits[:0], n, 10))
}

// Time writes the reply to TIME: seconds and microseconds.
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

// Map begins a map of n pairs. In RESP2 the map is a flat array.
func (w *Writer) Map(n int) { w.header('%', n, 2*n) }

// Set begins a set of n elements.
func (w *Writer) Set(n int) { w.header('~', n, n) }

// Push begins a Pub/Sub message of n elements.
func (w *Writer) Push(n int) { w.header('>', n, n) }

func (w *Writer) nullOr(resp2 string) {
	if w.RESP3 {
		resp2 = "_\r\n"
	}
	w.Out = append(w.Out, resp2...)
}

// Null writes a null in place of a bulk string.
func (w *Writer) Null() { w.nullOr("$-1\r\n") }

// NullArray writes a null in place of an array.
func (w *Writer) NullArray() { w.nullOr("*-1\r\n") }

// Text writes a report for people to read: in RESP3, a verbatim string.
func (w *Writer) Text(s string) {
	if !w.RESP3 {
		w.Bulk(s)
		return
	}
	start := len(w.Out)
	w.Bulk("txt:" + s)
	w.Out[start] = '='
}

// Strings writes an array of bulk strings.
func (w *Writer) Strings(list []string) {
	w.Array(len(list))
	for _, s := range list {
		w.Bulk(s)
	}
}

// Pairs writes a map from a list of alternating names and values.
func (w *Writer) Pairs(list ...string) {
	w.Map(len(list) / 2)
	for _, s := range list {
		w.Bulk(s)
	}
}

// Field writes a map's pair with a string value.
func (w *Writer) Field(name, value string) {
	w.Bulk(name)
	w.Bulk(value)
}

// IntField writes a map's pair with an integer value.
func (w *Writer) IntField(name string, value int64) {
	w.Bulk(name)
	w.Integer(value)
}

// TextField is like Field, but writes a null in place of an empty value.
func (w *Writer) TextField(name, value string) {
	w.Bulk(name)
	if value != "" {
		w.Bulk(value)
	} else {
		w.Null()
	}
}

// OptionalField is like IntField, but writes a null unless set is true.
func (w *Writer) OptionalField(name string, value int64, set bool) {
	w.Bulk(name)
	if set {
		w.Integer(value)
	} else {
		w.Null()
	}
}

// maxFloatInteger is the largest integer that both ioredis and node-redis read exactly. The limit is a little below
// 2^53, since node-redis 5 adds each digit's character code before subtracting the code of '0'.
const maxFloatInteger = 1<<53 - '9'

func fitsFloat(n int64) bool { return n >= -maxFloatInteger && n <= maxFloatInteger }

// Encoded writes a reply that is already in RESP, such as a script's. RoundsIntegers applies to the integers inside.
func (w *Writer) Encoded(reply string) {
	if !w.RoundsIntegers {
		w.Out = append(w.Out, reply...)
		return
	}
	for rest := []byte(reply); len(rest) > 0; {
		line, _, _ := bytes.Cut(rest, []byte("\r\n"))
		size := len(line) + 2
		n, err := strconv.ParseInt(string(line[1:]), 10, 64)
		if err == nil && n >= 0 && (line[0] == '$' || line[0] == '=') {
			size += int(n) + 2
		}
		if err == nil && line[0] == ':' {
			w.Integer(n)
		} else {
			w.Out = append(w.Out, rest[:size]...)
		}
		rest = rest[size:]
	}
}
