package wire

import (
	"bytes"
	"fmt"
)

// The limits on what a client sends.
const (
	MaxArgBytes     = 64 << 10
	MaxCommandBytes = 8 << 20
	MaxArgs         = 100_000
	// A client that has not authenticated may send only what AUTH and HELLO need.
	maxUnauthenticatedBytes = 16 << 10
	// maxLengthDigits is more than any length within the limits has.
	maxLengthDigits = 9
)

// A protocolError ends a connection, since the rest of its input has no meaning.
type protocolError string

func (e protocolError) Error() string { return "ERR Protocol error: " + string(e) }

const (
	errMultibulkLength     = protocolError("invalid multibulk length")
	errBulkLength          = protocolError("invalid bulk length")
	errTooManyArgs         = errMultibulkLength + ": the limit is 100000 arguments; split the command"
	errLongArg             = errBulkLength + ": the limit is 64 KiB for one argument"
	errLongCommand         = protocolError("too big request: the limit is 8 MiB for one command; split it")
	errLongInline          = protocolError("too big inline request: the limit is 64 KiB for one line")
	errLongUnauthenticated = protocolError("too big unauthenticated request: the limit is 16 KiB; send AUTH first")
)

// A scanner finds the end of the next command, within the limits. redcon's parser
// panics or spins on hostile lengths, so it only ever sees what has passed here.
// The guard keeps its place, so input that trickles in takes linear time.
type scanner struct {
	pos  int // how far the command has been checked
	left int // arguments still to come, once pos is past the header
	// args is at least the number of arguments in the latest whole command.
	args int
}

// next returns the size of the command that in begins with, or 0 if more input
// is needed. Until it has returned a size, in must only grow.
func (g *scanner) next(in []byte) (int, error) {
	if len(in) == 0 {
		return 0, nil
	}
	if in[0] != '*' {
		return g.nextLine(in)
	}
	if g.pos == 0 {
		count, end := readLength(in, 1)
		switch {
		case end == incomplete:
			return 0, nil
		case end == malformed:
			return 0, errMultibulkLength
		case count > MaxArgs:
			return 0, errTooManyArgs
		}
		g.pos, g.left, g.args = end, count, count
	}
	for ; g.left > 0; g.left-- {
		if g.pos == len(in) {
			return 0, nil
		}
		if in[g.pos] != '$' {
			return 0, protocolError(fmt.Sprintf("expected '$', got '%s'", in[g.pos:g.pos+1]))
		}
		size, start := readLength(in, g.pos+1)
		end := start + size + 2
		switch {
		case start == incomplete:
			return 0, nil
		case start == malformed || size < 0:
			return 0, errBulkLength
		case size > MaxArgBytes:
			return 0, errLongArg
		case end > MaxCommandBytes:
			return 0, errLongCommand
		case end > len(in):
			return 0, nil
		case in[end-2] != '\r' || in[end-1] != '\n':
			return 0, errBulkLength
		}
		g.pos = end
	}
	size := g.pos
	g.pos, g.left = 0, 0
	return size, nil
}

func (g *scanner) nextLine(in []byte) (int, error) {
	i := bytes.IndexByte(in[g.pos:], '\n')
	size := g.pos + i + 1
	if i < 0 {
		size = len(in)
	}
	if size > MaxArgBytes+2 {
		return 0, errLongInline
	}
	g.pos, g.args = 0, size/2
	if i < 0 {
		g.pos, size = size, 0
	}
	return size, nil
}

// What readLength returns in place of an end.
const (
	incomplete = -1
	malformed  = -2
)

// readLength reads a decimal and CRLF at start, and returns it and where it ends.
// A number too long for any limit comes back at once, as one above them all.
func readLength(in []byte, start int) (n, end int) {
	if rest := in[start:]; len(rest) >= 3 && rest[0]-'0' <= 9 && rest[1] == '\r' && rest[2] == '\n' {
		return int(rest[0] - '0'), start + 3 // most lengths are one digit
	}
	sign, first := 1, start
	if start < len(in) && in[start] == '-' {
		sign, first = -1, start+1
	}
	for i := first; i < len(in); i++ {
		switch c := in[i]; {
		case c-'0' <= 9 && (n > 0 || i == first):
			n = n*10 + int(c-'0')
			if i-first == maxLengthDigits-1 {
				if sign < 0 {
					return 0, malformed
				}
				return n, i
			}
		case c != '\r' || i == first || n == 0 && sign < 0:
			return 0, malformed
		case i+1 == len(in):
			return 0, incomplete
		case in[i+1] != '\n':
			return 0, malformed
		default:
			return sign * n, i + 2
		}
	}
	return 0, incomplete
}
