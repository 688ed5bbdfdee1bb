package web

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/incrd/incrd/fsm/op"
)

const (
	pageRows = 25
	// One request looks at no more keys than this, and for no longer. The page
	// asks again from where it stopped.
	searchKeys = 100_000
	searchTime = 250 * time.Millisecond
	maxStride  = 2048
)

// A scanner looks at count keys from a cursor on. It returns those that match a
// glob, and the next cursor or 0.
type scanner func(glob []byte, cursor, count int64) (keys []string, next int64)

// scanLocally reads this node's copy, since a listing would hold up the leader's commits.
func (b *backend) scanLocally(glob []byte, cursor, count int64) (keys []string, next int64) {
	res, _ := b.Store.Read(new(op.Scan(glob, cursor, count)), b.Cluster.Now().UnixMs) // a listing always succeeds
	return op.DecodeStrings(res.Text), res.Cursor()
}

// search returns up to pageRows keys that text finds, oldest first, and the
// cursor from which to go on.
func search(scan scanner, text string, cursor int64) (keys []string, next int64) {
	glob := globOf(text)
	began, stride := time.Now(), int64(pageRows)
	for left := int64(searchKeys); left > 0 && len(keys) < pageRows && time.Since(began) < searchTime; {
		count := min(stride, left)
		found, after := scan(glob, cursor, count)
		left -= count
		if room := pageRows - len(keys); len(found) > room {
			// A cursor cannot point into a stride, so take it again in smaller ones.
			stride = int64(room)
			continue
		}
		keys, cursor = append(keys, found...), after
		if cursor == 0 {
			break
		}
		stride = min(2*stride, maxStride)
	}
	return keys, cursor
}

// globOf matches the keys that contain a text, in either case. A text with a * must match all of a key, as in KEYS.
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
