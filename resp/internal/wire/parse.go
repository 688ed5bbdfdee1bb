package wire

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"
)

const (
	errUnbalancedQuotes = protocolError("unbalanced quotes in request")
	errHTTP             = protocolError("this port speaks the Redis protocol; send HTTP to the --http port")
)

// parseCommand splits a frame that the scanner has accepted, reusing the storage of args.
func parseCommand(frame []byte, args [][]byte) ([][]byte, error) {
	switch {
	case frame[0] != '*':
		return splitInline(frame, args[:0])
	case frame[1] == '-': // Redis ignores a negative count, like an empty array
		return args[:0], nil
	}
	_, args, _, _, err := redcon.ReadNextCommand(frame, args)
	return args, err
}

// parseLike is a shortcut around the scanner and the parser, for pipelines that repeat a command. latest is the
// previous frame, and args has its arguments. If in begins with the same frame except for the text of the last
// argument, parseLike updates that argument and returns true.
func parseLike(in, latest []byte, args [][]byte) bool {
	if len(latest) == 0 || latest[0] != '*' || len(args) == 0 || len(in) < len(latest) {
		return false
	}
	last, end := len(args)-1, len(latest)-len("\r\n")
	start := end - len(args[last])
	if !bytes.Equal(in[:start], latest[:start]) || in[end] != '\r' || in[end+1] != '\n' {
		return false
	}
	args[last] = in[start:end]
	return true
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

// splitInline splits a line as Redis does, with its quotes and escapes. redcon's
// version allocates the line's length for every word.
func splitInline(line []byte, args [][]byte) ([][]byte, error) {
	words := make([]byte, 0, len(line))
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			break
		}
		start := len(words)
		for len(line) > 0 && !isSpace(line[0]) {
			if c := line[0]; c != '"' && c != '\'' {
				words, line = append(words, c), line[1:]
				continue
			}
			words, line = unquote(words, line)
			if line == nil || len(line) > 0 && !isSpace(line[0]) {
				return args, errUnbalancedQuotes
			}
		}
		args = append(args, words[start:len(words):len(words)])
	}
	// A web page can make a browser send an HTTP request to this port, with commands in the body.
	if n := len(args); n > 0 && (Is(args[0], "POST") || Is(args[0], "HOST:") || n >= 3 && bytes.HasPrefix(args[n-1], []byte("HTTP/"))) {
		return args, errHTTP
	}
	return args, nil
}

// unquote appends the quoted text at the start of line to word. rest is what follows the closing quote, or nil if the
// quote is never closed.
func unquote(word, line []byte) (out, rest []byte) {
	quote := line[0]
	for i := 1; i < len(line); i++ {
		c := line[i]
		if c == quote {
			return word, line[i+1:]
		}
		if c == '\\' && i+1 < len(line) && (quote == '"' || line[i+1] == '\'') {
			i++
			c = line[i]
			if n, err := strconv.ParseUint(string(line[i+1:min(i+3, len(line))]), 16, 8); c == 'x' && err == nil && i+2 < len(line) {
				c, i = byte(n), i+2
			} else if at := strings.IndexByte("nrtba", c); at >= 0 {
				c = "\n\r\t\b\a"[at]
			}
		}
		word = append(word, c)
	}
	return word, nil
}

// Is reports whether arg equals keyword, ignoring ASCII case. The keyword must be in upper case.
func Is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if c >= 'a' && c <= 'z' {
			c -= 'a' - 'A'
		}
		if c != keyword[i] {
			return false
		}
	}
	return true
}

// ParseInt reads an integer as Redis does. Unlike strconv, Redis refuses a plus sign, leading zeros and "-0".
func ParseInt(arg []byte) (int64, bool) {
	digits, negative := bytes.CutPrefix(arg, []byte("-"))
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(arg) > 1 {
		return 0, false
	}
	var n uint64
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n <= math.MaxInt64
}
