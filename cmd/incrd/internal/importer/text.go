package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 1 << 30
	maxLineBytes = 1 << 20
)

// decode returns a file's text without its byte-order mark. It converts UTF-16 and leaves other bytes alone: a
// description in a legacy encoding does no harm, and a guess at the encoding of a key would.
func decode(r io.Reader) (io.Reader, error) {
	raw := bufio.NewReader(r)
	head, err := raw.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := checkSignature(head); err != nil {
		return nil, err
	}
	// Each ASCII character of UTF-16 has a zero byte.
	if marked := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")); !marked && bytes.Count(head, []byte{0}) > len(head)/4 {
		return nil, errors.New("the file looks like UTF-16 without a byte-order mark; save it as UTF-8")
	}
	return transform.NewReader(raw, utf16.BOMOverride(transform.Nop)), nil
}

// readText returns a whole text with LF line ends.
func readText(r io.Reader) (string, error) {
	var text strings.Builder
	if n, err := io.Copy(&text, io.LimitReader(r, maxFileBytes+1)); err != nil {
		return "", err
	} else if n > maxFileBytes {
		return "", errors.New("the file is larger than 1 GiB, and is no SQL dump; split it, with the header in each part")
	}
	return unifyLineEnds(text.String()), nil
}

func unifyLineEnds(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	// Among LFs, a CR is part of a cell: mysql -B does not escape it.
	if strings.Count(text, "\r") > strings.Count(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return text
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

// peek returns the next line, or nothing if that is too long.
func (l *lines) peek() string {
	ahead := *l
	line, _ := ahead.next()
	return line
}

// below returns the first line after the next that is not blank.
func (l *lines) below() string {
	_, rest, _ := strings.Cut(l.rest, "\n")
	ahead := lines{rest: strings.TrimLeftFunc(rest, unicode.IsSpace)}
	return strings.TrimSpace(ahead.peek())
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
