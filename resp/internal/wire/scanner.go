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

// A protocolError ends a connection, since the start of the next command cannot be found.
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

// A scanner finds the end of the next command, and enforces the size limits. redcon's parser panics or spins on hostile
// lengths, so the parser must see only frames that the scanner has accepted. The scanner remembers how far it has read,
// so input that trickles in takes linear time.
type scanner struct {
	pos  int // how far the command has been checked
	left int // arguments still to come, once pos is past the header
	// args is an upper bound on the number of arguments in the latest whole command.
	args int
}

// next returns the size of the command at the start of in, or 0 if more input is needed. After a 0, the next call must
// pass the same input with more bytes appended.
func (s *scanner) next(in []byte) (int, error) {
	if len(in) == 0 {
		return 0, nil
	}
	if in[0] != '*' {
		return s.nextLine(in)
	}
	if s.pos == 0 {
		count, end := readLength(in, 1)
		switch {
		case end == incomplete:
			return 0, nil
		case end == malformed:
			return 0, errMultibulkLength
		case count > MaxArgs:
			return 0, errTooManyArgs
		}
		s.pos, s.left, s.args = end, count, count
	}
	for ; s.left > 0; s.left-- {
		if s.pos == len(in) {
			return 0, nil
		}
		if in[s.pos] != '$' {
			return 0, protocolError(fmt.Sprintf("expected '$', got '%s'", in[s.pos:s.pos+1]))
		}
		size, start := readLength(in, s.pos+1)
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
		s.pos = end
	}
	size := s.pos
	s.pos, s.left = 0, 0
	return size, nil
}

func (s *scanner) nextLine(in []byte) (int, error) {
	i := bytes.IndexByte(in[s.pos:], '\n')
	size := s.pos + i + 1
	if i < 0 {
		size = len(in)
	}
	if size > MaxArgBytes+2 {
		return 0, errLongInline
	}
	s.pos, s.args = 0, size/2
	if i < 0 {
		s.pos, size = size, 0
	}
	return size, nil
}

// What readLength returns in place of an end.
const (
	incomplete = -1
	malformed  = -2
)

// readLength reads a decimal number and CRLF at start, and returns the number and the offset after the CRLF. A number
// with too many digits is returned at once, without its end, as a value above every limit.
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
