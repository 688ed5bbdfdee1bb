package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	utf16 "golang.org/x/text/encoding/unicode"
)

const (
	maxFileBytes = 1 << 30
	maxLineBytes = 1 << 20
)

// readText returns a whole file with LF line ends. It converts UTF-16 and leaves
// other bytes alone: a description in a legacy encoding does no harm, and a
// guess at the encoding of a key would.
func readText(r io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxFileBytes {
		return "", errors.New("the file is larger than 1 GiB; split it, with the header in each part")
	}
	for _, magic := range []string{"PK\x03\x04", "\xd0\xcf\x11\xe0", "\x1f\x8b"} {
		if bytes.HasPrefix(raw, []byte(magic)) {
			return "", errors.New("this is a workbook or a compressed file, not text; unpack it, or export the table as CSV")
		}
	}
	if order, ok := utf16Order(raw); ok {
		raw, err = utf16.UTF16(order, utf16.IgnoreBOM).NewDecoder().Bytes(raw)
		if err != nil {
			return "", fmt.Errorf("decoding UTF-16: %w; save the file as UTF-8", err)
		}
	}

	text := strings.ReplaceAll(string(raw), "\r\n", "\n")
	// Among LFs, a CR is part of a cell: mysql -B does not escape it.
	if strings.Count(text, "\r") > strings.Count(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its byte-order mark or, without one, by the
// zero byte in each ASCII character.
func utf16Order(raw []byte) (utf16.Endianness, bool) {
	var zeros [2]int
	head := raw[:min(len(raw), 512)]
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return utf16.LittleEndian, true
	case bytes.HasPrefix(raw, []byte("\xfe\xff")), zeros[0] > len(head)/4:
		return utf16.BigEndian, true
	default:
		return utf16.LittleEndian, zeros[1] > len(head)/4
	}
}

// lines is a position in a text. A copy is a bookmark.
type lines struct {
	rest   string
	number int // of the line that next returned last, from 1
}

func (l *lines) more() bool { return l.rest != "" }

func (l *lines) next() (string, error) {
	// Files joined by cat have a byte-order mark at the start of each part.
	line, rest, _ := strings.Cut(strings.TrimPrefix(l.rest, "\ufeff"), "\n")
	l.rest = rest
	l.number++
	if len(line) > maxLineBytes {
		return "", errors.New("the line is longer than 1 MiB; export only the key and value columns")
	}
	return line, nil
}

// isFiller reports whether a line is blank or a Markdown code fence.
func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	fence, ok := strings.CutPrefix(line, "```")
	return line == "" || ok && strings.TrimFunc(fence, unicode.IsLetter) == ""
}

// atLine gives an error its place in the file.
func atLine(number int, err error) error {
	return fmt.Errorf("line %d: %w", number, err)
}
