package wire

import (
	"bytes"
	"strconv"
)

// ioredis and node-redis read an integer reply into a float, and round it without a word. A
// connection that has named itself as one of them gets large integers as bulk strings.

// maxFloatInteger is the largest that both read exactly. It is a little below 2^53, since node-redis 5
// adds each digit's character before it subtracts that of 0.
const maxFloatInteger = 1<<53 - '9'

func fitsFloat(n int64) bool { return n >= -maxFloatInteger && n <= maxFloatInteger }

// Encoded writes a reply that is already in RESP, such as a script's.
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
