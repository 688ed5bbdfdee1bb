package web

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/incrd/incrd/fsm/op"
)

const (
	pageRows = 25
	// One request scans at most searchKeys keys, for at most searchTime. The page then asks again from the cursor.
	searchKeys = 100_000
	searchTime = 250 * time.Millisecond
	maxStride  = 2048
)

// A scanner examines count keys from a cursor, and returns the keys that match a glob. next is 0 at the end.
type scanner func(glob []byte, cursor, count int64) (keys []string, next int64)

// scanLocally scans this node's store, since a scan on the leader would delay commits.
func (b *backend) scanLocally(glob []byte, cursor, count int64) (keys []string, next int64) {
	res, _ := b.Node.Store().Read(new(op.Scan(glob, cursor, count)), b.Node.Now().UnixMs) // a listing always succeeds
	return op.DecodeStrings(res.Text), res.Cursor()
}

// search returns up to rows keys that match the text, oldest first, and the cursor of the next page. It looks beyond a
// full page, so that no empty page follows. more says that it has seen another match; without one, a cursor other than 0
// means that the search has reached its limit.
func search(scan scanner, text string, cursor int64, rows int) (keys []string, next int64, more bool) {
	glob := globOf(text)
	began, stride := time.Now(), int64(pageRows)
	for left := int64(searchKeys); left > 0 && time.Since(began) < searchTime; {
		count := min(stride, left)
		found, after := scan(glob, cursor, count)
		left -= count
		if room := rows - len(keys); len(found) > room {
			if room == 0 {
				return keys, cursor, true
			}
			// The page ends inside this stride, where no cursor points. So scan the same keys again in smaller strides.
			stride = int64(room)
			continue
		}
		keys, cursor = append(keys, found...), after
		if cursor == 0 {
			break
		}
		stride = min(2*stride, maxStride)
	}
	return keys, cursor, false
}

// without returns a scanner that leaves out some keys.
func (scan scanner) without(unwanted []string) scanner {
	return func(glob []byte, cursor, count int64) ([]string, int64) {
		keys, next := scan(glob, cursor, count)
		return slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(unwanted, key) }), next
	}
}

// globOf returns a glob for the keys that contain the text, ignoring case. A text with a * must match the whole key, as
// in KEYS.
func globOf(text string) (glob []byte) {
	if !strings.Contains(text, "*") {
		text = "*" + text + "*"
	}
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		written, other := text[:size], string(otherCase(r))
		text = text[size:]
		for i, c := range []byte(written) {
			switch {
			case c == '*':
				glob = append(glob, c)
			case len(other) == size && other[i] != c:
				glob = append(glob, '[', c, other[i], ']')
			default:
				glob = append(glob, '\\', c)
			}
		}
	}
	return glob
}

func otherCase(r rune) rune {
	if unicode.IsUpper(r) {
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}
