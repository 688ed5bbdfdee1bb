package web

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"strconv"
	"unicode/utf8"
)

// spillBytes is how much of a list of IDs is gathered before it is sent, so a slow client ties up only a small buffer.
const spillBytes = 16 << 10

// writeIDs answers with one or more IDs, and reads each before it asks for the next.
func writeIDs[Text string | []byte](c *call, ids iter.Seq[Text]) {
	beginReply(c.w, jsonType)
	c.out = append(c.out[:0], `{"ids":[`...)
	for id := range ids {
		if len(c.out) >= spillBytes {
			if _, err := c.w.Write(c.out); err != nil {
				return // the client has gone, and the IDs are skipped
			}
			c.out = c.out[:0]
		}
		start := len(c.out)
		c.out = append(append(c.out, '"'), id...)
		if slices.ContainsFunc(c.out[start+1:], needsEscape) {
			c.out = append(appendEscaped(c.out[:start], string(id)), ',')
		} else {
			c.out = append(c.out, `",`...)
		}
	}
	c.out = append(c.out[:len(c.out)-1], "]}\n"...)
	_, _ = c.w.Write(c.out)
}

// appended yields count IDs from one buffer. appendID appends the ID with an index.
func appended(count int64, appendID func(out []byte, i int64) []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var id []byte
		for i := range count {
			if id = appendID(id[:0], i); !yield(id) {
				return
			}
		}
	}
}

func needsEscape(b byte) bool { return b < ' ' || b > '~' || b == '"' || b == '\\' }

func appendEscaped(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	_ = textEncoder(buffer).Encode(jsonText(text)) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// textEncoder leaves <, > and & readable. No browser takes a reply for markup, since every reply has nosniff.
func textEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// jsonText quotes a text that is not UTF-8. JSON would replace such a text's stray bytes, and two IDs could then look
// alike. A text that reads as such a quotation is quoted too, so different texts never give the same result.
func jsonText(text string) string {
	if needsQuotes(text) {
		return strconv.Quote(text)
	}
	return text
}

// readJSONText undoes jsonText.
func readJSONText(shown string) string {
	if text := readName(shown); text != shown && needsQuotes(text) {
		return text
	}
	return shown
}

func needsQuotes(text string) bool { return !utf8.ValidString(text) || readJSONText(text) != text }

// writeObject answers with one of the API's objects.
func writeObject[T counterInfo | ledgerPage | voidReply](c *call, object T) {
	beginReply(c.w, jsonType)
	_ = textEncoder(c.w).Encode(object) // fails only if the client has gone
}
