package importer

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reformatted matches what a spreadsheet makes of a name that is all digits.
var reformatted = regexp.MustCompile(`^(\d([.,]\d+)?[eE]\+\d+|\d+\.0+|\d{1,3}(,\d{3})+)$`)

// checkName refuses a key or token that was probably changed on its way into the
// file. A counter imported under the wrong key leaves the right one to start at 1.
func (t *table) checkName(what, name string) error {
	const byHand = "correct it, or delete the row and enter it with redis-cli"
	var problem string
	switch {
	case name == "" || name == "NULL" || name == `\N`:
		problem = "is empty or NULL; fill it in, or delete the row"
	case len(name) > maxKeyBytes:
		problem = "is longer than 1 KiB; shorten it, or delete the row"
	case t.legacyEncoding && strings.ContainsFunc(name, isBeyondASCII):
		problem = "is not ASCII, and the file is neither UTF-8 nor UTF-16; save it as UTF-8, or export with --default-character-set=utf8mb4"
	case strings.ContainsRune(name, utf8.RuneError) || strings.Contains(name, "??"):
		problem = "has lost characters to a change of encoding; export with --default-character-set=utf8mb4"
	case strings.ContainsFunc(name, isInvisible):
		problem = "holds a line break, control code or invisible character; " + byHand
	case strings.IndexAny(name, `"'“‘`) == 0 || strings.HasSuffix(name, `"`):
		problem = "starts or ends with a quote that may not be part of it; " + byHand
	case t.tabs && strings.Contains(name, `\`):
		problem = "holds a backslash, which mysql -B uses as an escape and other programs do not; export as CSV"
	case isDigits(name[:1]) && reformatted.MatchString(name):
		problem = "looks like a number that a spreadsheet has reformatted; " + byHand
	default:
		return nil
	}
	return fmt.Errorf("the %s %s", what, problem)
}

func isBeyondASCII(r rune) bool { return r >= utf8.RuneSelf }

// isInvisible leaves out the joiners, which emoji and several scripts need.
func isInvisible(r rune) bool {
	if !isBeyondASCII(r) {
		return unicode.IsControl(r)
	}
	return r == '\u00a0' || unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.Is(unicode.Join_Control, r)
}
