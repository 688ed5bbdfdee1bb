package serial

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// Only {n} and {key} vary in length. If nothing but digits stands between the two, an ID does not show where either
// ends: {key}{n} writes 111 for both the key 1 and the key 11. Likewise, 1{n:3} at 1001 and 11{n:3} at 1 both write
// 11001. A fixed width keeps such IDs apart, but only while the number fits the width.

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func numberAt(parts []part) int {
	return slices.IndexFunc(parts, func(p part) bool { return p.field == number })
}

// touchesKey reports whether only digits can stand between {n} and {key}.
func touchesKey(parts []part) bool {
	n, key := numberAt(parts), slices.IndexFunc(parts, func(p part) bool { return p.field == keyName })
	return n >= 0 && key >= 0 && !slices.ContainsFunc(parts[min(n, key)+1:max(n, key)+1], func(p part) bool {
		return strings.TrimFunc(p.text, isDigit) != ""
	})
}

// needsWidth reports whether a number that outgrew its width could be another key's ID.
func needsWidth(parts []part) bool {
	n := numberAt(parts)
	return n >= 0 && (touchesKey(parts) || strings.TrimRightFunc(parts[n].text, isDigit) != parts[n].text)
}

// CheckFormat refuses a FORMAT that cannot be read, or would give two keys or two sites the same ID.
func CheckFormat(format string) error {
	parts, _, err := parse(format)
	if err == nil && touchesKey(parts) && parts[numberAt(parts)].width == 0 {
		return errors.New("FORMAT would give the keys 1 and 11 the same IDs; put a separator such as - between {key} and {n}, or use {n:width}")
	}
	return cmp.Or(err, checkSiteApart(parts))
}

// Cap is the highest number that cannot run into another key's IDs, or 0 if there is no such limit.
func (t *Template) Cap() int64 { return t.cap }

// ShiftsKey reports whether t changes the width of an {n} next to {key}, which could repeat another key's earlier IDs.
func (t *Template) ShiftsKey(earlier *Template) bool {
	return earlier.width != 0 && t.width != earlier.width && touchesKey(earlier.parts) && touchesKey(t.parts)
}
