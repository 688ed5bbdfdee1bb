package fsm

import (
	"unicode"
	"unicode/utf8"
)

// maxSpellings bounds how many prefixes Spellings follows at once.
const maxSpellings = 10

// Spellings returns the keys that equal a text apart from case, with the text itself first. Some of the keys may have
// expired or been flushed. Spellings extends only the prefixes that some key has, so its work does not grow with the
// number of keys. If more than maxSpellings such prefixes exist, those that begin as the text does are followed.
func (s *Store) Spellings(text string) (keys []string) {
	s.mu.Lock()
	rows := s.rows.Freeze()
	s.mu.Unlock()
	defer rows.Release()
	prefixes := []string{counterTable}
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		var longer []string
		for _, prefix := range prefixes {
			for _, letter := range casesOf(text[:size]) {
				rows.Scan(prefix+letter, "", func(_, _ []byte) bool {
					longer = append(longer, prefix+letter)
					return false
				})
			}
		}
		prefixes, text = longer[:min(len(longer), maxSpellings)], text[size:]
	}
	for _, row := range prefixes {
		if rows.Get(row) != nil {
			keys = append(keys, row[len(counterTable):])
		}
	}
	return keys
}

// casesOf returns a character, or a byte that is not UTF-8, and then its other cases.
func casesOf(character string) []string {
	cases := []string{character}
	r, _ := utf8.DecodeRuneInString(character)
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases = append(cases, string(other))
	}
	return cases
}
