package serial

import (
	"slices"
	"strings"
)

// The FORMAT of a key that has issued IDs may change only if the skeleton stays the same. The skeleton is the sequence
// of groups of digits (or of symbols, if a code has letters), without padding and without the text between the groups.
//
// Equal IDs have equal groups, and so the same period and number, whichever template with that skeleton wrote them. A
// counter never repeats a period and number, so no ID repeats, over any number of changes and with no record of the
// earlier templates. A minus sign belongs to no group, so the argument fails for negative numbers.

const separator = '-'

// Continues reports whether a key can go on with t after issuing with an earlier template, if it was never negative.
func (t *Template) Continues(earlier *Template, key []byte) bool {
	return t.calendar == earlier.calendar && t.secret == earlier.secret &&
		(!t.Coded() || t.alphabet == earlier.alphabet) && slices.Equal(t.skeleton(key), earlier.skeleton(key))
}

// Locate is Decode for an ID that any template with t's skeleton may have written. Locate also accepts some texts that
// no template writes, so the caller must compare the ID with the one that was issued.
func (t *Template) Locate(key []byte, id string) (Serial, error) {
	return t.match(t.skeleton(key), key, t.squeeze(id, true, true), false)
}

// SameID reports whether two texts are one ID, as Decode reads them.
func (t *Template) SameID(a, b string) bool {
	read := func(id string) string { return strings.Map(t.alphabet.correct, strings.ToUpper(id)) }
	return a == b || t.alphabet.lenient() && read(a) == read(b) && differOnlyInOldLetters(a, b)
}

func (t *Template) skeleton(key []byte) []part {
	parts := t.partsFor(key)
	for i := range parts {
		p := &parts[i]
		p.text = t.squeeze(p.text, i == 0, i == len(parts)-1)
		if p.field == number {
			p.width = 0
		}
	}
	return parts
}

// squeeze replaces the text between groups with one separator, and drops such text at the start and the end of an ID.
func (t *Template) squeeze(text string, atStart, atEnd bool) string {
	var out []byte
	apart := false
	for _, b := range []byte(text) {
		if t.alphabet.separates(b) {
			apart = len(out) > 0 || !atStart
			continue
		}
		if apart {
			out = append(out, separator)
		}
		out, apart = append(out, b), false
	}
	if apart && !atEnd {
		out = append(out, separator)
	}
	return string(out)
}
