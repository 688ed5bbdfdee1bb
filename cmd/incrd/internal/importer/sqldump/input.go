package sqldump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxTokenBytes is how much of a token is kept. It holds the longest key in the
// widest spelling, which is five characters for a byte.
const maxTokenBytes = 8 << 10

// input is the bytes of a dump. It keeps the start of the present token only.
type input struct {
	reader *bufio.Reader
	window []byte // what the reader has buffered and the lexer has not consumed
	peeked int    // the window's length when it was filled
	line   int    // from 1
	err    error  // why the input ended, unless that was its end

	text []byte
	long bool // text has lost its end
}

// ahead returns at least n bytes, unless the input ends before that.
func (in *input) ahead(n int) []byte {
	if len(in.window) < n {
		in.refill(n)
	}
	return in.window
}

func (in *input) refill(n int) {
	_, _ = in.reader.Discard(in.peeked - len(in.window))
	if _, err := in.reader.Peek(n); err != nil && !errors.Is(err, io.EOF) {
		in.err = err
	}
	in.window, _ = in.reader.Peek(in.reader.Buffered())
	in.peeked = len(in.window)
}

// at returns the byte i places ahead, or 0 beyond the end.
func (in *input) at(i int) byte {
	if w := in.ahead(i + 1); i < len(w) {
		return w[i]
	}
	return 0
}

func (in *input) ended() bool { return len(in.ahead(1)) == 0 }

func (in *input) startsWith(s string) bool {
	w := in.ahead(len(s))
	return len(w) >= len(s) && string(w[:len(s)]) == s
}

func (in *input) skip(n int) {
	n = min(n, len(in.ahead(n)))
	if n > 1 {
		in.line += bytes.Count(in.window[:n], []byte{'\n'})
	} else if n == 1 && in.window[0] == '\n' {
		in.line++
	}
	in.window = in.window[n:]
}

func (in *input) startToken() { in.text, in.long = in.text[:0], false }

// take moves n bytes to the token.
func (in *input) take(n int) {
	n = min(n, len(in.ahead(n)))
	room := maxTokenBytes - len(in.text)
	in.text = append(in.text, in.window[:min(n, room)]...)
	in.long = in.long || n > room
	in.skip(n)
}

// A byteSet tells for each byte whether it is a member.
type byteSet [256]bool

func setOf(members string) *byteSet {
	return setWhere(func(b byte) bool { return bytes.IndexByte([]byte(members), b) >= 0 })
}

func setWhere(member func(byte) bool) *byteSet {
	var set byteSet
	for b := range set {
		set[b] = member(byte(b))
	}
	return &set
}

// takeUntil moves bytes to the token until one of stop, or the end, is next. It
// returns the last byte that it moved, or 0.
func (in *input) takeUntil(stop *byteSet) (last byte) {
	for !in.ended() {
		w, n := in.window, 0
		for n < len(w) && !stop[w[n]] {
			n++
		}
		if n > 0 {
			last = w[n-1]
		}
		in.take(n)
		if n < len(w) {
			break
		}
	}
	return last
}

// takeThrough moves bytes to the token up to a closing mark, which it drops. It reports whether there was one.
func (in *input) takeThrough(mark string) bool {
	var first byteSet
	first[mark[0]] = true
	for in.takeUntil(&first); !in.ended(); in.takeUntil(&first) {
		if in.startsWith(mark) {
			in.skip(len(mark))
			return true
		}
		in.take(1)
	}
	return false
}
