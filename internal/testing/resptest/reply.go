// Package resptest is a RESP client for tests. Unlike a real client it hides
// nothing: it keeps each reply's type, and refuses any that is malformed.
package resptest

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Reply is one value in RESP2 or RESP3.
type Reply struct {
	// Type is its first byte on the wire.
	Type byte
	// Text is a string's contents, or else the rest of the first line.
	Text  string
	Items []Reply
	null  bool
}

// String writes a reply on one line, with its type: +OK, -ERR text, :1, "bulk",
// ="txt:verbatim", the nulls $-1, *-1 and _, and *[...], %[...], ~[...] and >[...].
func (r Reply) String() string {
	switch {
	case r.null || strings.IndexByte("+-:#", r.Type) >= 0:
		return string(r.Type) + r.Text
	case r.Type == '$':
		return strconv.Quote(r.Text)
	case r.Type == '=':
		return "=" + strconv.Quote(r.Text)
	}
	items := make([]string, len(r.Items))
	for i, item := range r.Items {
		items[i] = item.String()
	}
	return string(r.Type) + "[" + strings.Join(items, " ") + "]"
}

// Field returns the value that follows a name in a map or a flat array of pairs.
func (r Reply) Field(name string) Reply {
	for i := 0; i+1 < len(r.Items); i += 2 {
		if r.Items[i].Text == name {
			return r.Items[i+1]
		}
	}
	return Reply{Type: '_', null: true}
}

// readReply reads one reply. It returns io.EOF only between replies.
func readReply(in *bufio.Reader) (Reply, error) {
	line, err := in.ReadString('\n')
	if err != nil && line == "" {
		return Reply{}, err
	}
	text, ended := strings.CutSuffix(line[1:], "\r\n")
	r := Reply{Type: line[0], Text: text}
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case !ended || strings.Contains(text, "\r"):
	case r.Type == '+' || r.Type == '-' || r.Type == ':' && err == nil || line == "#t\r\n" || line == "#f\r\n":
		return r, nil
	case line == "_\r\n" || line == "$-1\r\n" || line == "*-1\r\n":
		r.null = true
		return r, nil
	case err != nil || n < 0:
	case r.Type == '$' || r.Type == '=':
		return r, r.readText(in, n)
	case r.Type == '%':
		return r, r.readItems(in, 2*n)
	case r.Type == '*' || r.Type == '~' || r.Type == '>':
		return r, r.readItems(in, n)
	}
	return r, fmt.Errorf("malformed reply %.100q", line)
}

func (r *Reply) readText(in *bufio.Reader, size int64) error {
	data := make([]byte, size+2)
	if _, err := io.ReadFull(in, data); err != nil || string(data[size:]) != "\r\n" {
		return fmt.Errorf("the string %.100q does not end after %d bytes", data, size)
	}
	r.Text = string(data[:size])
	return nil
}

func (r *Reply) readItems(in *bufio.Reader, count int64) error {
	for i := range count {
		item, err := readReply(in)
		if err != nil {
			return fmt.Errorf("item %d of %d: %s", i, count, err.Error())
		}
		r.Items = append(r.Items, item)
	}
	return nil
}
