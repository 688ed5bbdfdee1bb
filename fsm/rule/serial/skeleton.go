package serial

import (
	"slices"
	"strings"
)

// A key's IDs may change their looks as long as they keep their skeleton: the groups of
// digits, or of symbols if a code has letters, without padding and without what stands
// between the groups. Equal IDs have equal groups, and so the same period and number,
// whichever of the templates with that skeleton wrote them. That holds over any number of
// changes, with no memory of the earlier templates. A minus sign is no part of a group,
// so it does not hold for negative numbers.

const separator = '-'

// Continues reports whether a key that has issued with another template, and never
// a negative number, can go on with this one.
func (t *Template) Continues(earlier *Template, key []byte) bool {
	return t.calendar == earlier.calendar && t.alphabet == earlier.alphabet && t.secret == earlier.secret &&
		slices.Equal(t.skeleton(key), earlier.skeleton(key))
}

// Locate is Decode for an ID that any template which this one continues may have written.
// It also takes texts that none has.
func (t *Template) Locate(key []byte, id string) (Serial, error) {
	return t.match(t.skeleton(key), key, t.squeeze(id, true, true), false)
}

var lookalikes = strings.NewReplacer("O", "0", "I", "1", "L", "1")

// SameID reports whether two texts are one ID, as Decode reads them.
func (t *Template) SameID(a, b string) bool {
	return a == b || t.alphabet == Base32 && lookalikes.Replace(strings.ToUpper(a)) == lookalikes.Replace(strings.ToUpper(b))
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

// squeeze puts one separator for each stretch between groups, and none at the start or the end of an ID.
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
