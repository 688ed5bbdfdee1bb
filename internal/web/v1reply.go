package web

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/incrd/incrd/fsm/rule/serial"
)

// spillBytes is how much of a list of IDs is gathered before it is sent, so a slow client ties up only a small buffer.
const spillBytes = 16 << 10

// buffers are what a pooled call keeps for the next one.
type buffers struct {
	out []byte
	// template is compiled from spec. Compiling a FORMAT with a {code} takes far longer than writing an ID.
	spec     string
	template serial.Template
}

// writeIDs answers with count IDs. appendID appends the ID with an index, as plain bytes.
func (c *call) writeIDs(count int64, appendID func(out []byte, i int64) []byte) {
	beginReply(c.w, jsonType)
	out := append(c.out[:0], `{"ids":[`...)
	for i := range count {
		if len(out) >= spillBytes {
			if _, err := c.w.Write(out); err != nil {
				return // the client has gone, and the IDs are skipped
			}
			out = out[:0]
		}
		start := len(out)
		out = appendID(append(out, '"'), i)
		if id := out[start+1:]; slices.ContainsFunc(id, needsEscape) {
			out = appendEscaped(out[:start], string(id))
		} else {
			out = append(out, '"')
		}
		out = append(out, ',')
	}
	c.out = append(out[:len(out)-1], "]}\n"...)
	_, _ = c.w.Write(c.out)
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

// optionalText is jsonText, or null for the empty text.
func optionalText(text string) *string {
	if text == "" {
		return nil
	}
	return new(jsonText(text))
}

// writeObject answers with one of the API's objects.
func writeObject[T counterInfo | ledgerPage | voidReply](c *call, object T) {
	beginReply(c.w, jsonType)
	_ = textEncoder(c.w).Encode(object) // fails only if the client has gone
}
