package importer

import (
	"encoding/hex"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// exactInstead works for any key of any table.
const exactInstead = "export its bytes in a column named key_hex, as with HEX(k) or encode(k, 'hex')"

var (
	mysqlHex = regexp.MustCompile(`^(?:_binary )?0x((?:[[:xdigit:]]{2})+)$`)
	sqlHex   = regexp.MustCompile(`^(?:_binary )?[xX]'((?:[[:xdigit:]]{2})*)'$`)
	byteaHex = regexp.MustCompile(`^\\x((?:[[:xdigit:]]{2})*)$`)
	// certainEscapes matches what no path or account name has: a tool writes a
	// character beyond ASCII as several escapes in a row.
	certainEscapes = regexp.MustCompile(`(^|\\x[[:xdigit:]]{2})\\x[[:xdigit:]]{2}|\\x00`)
	// loneEscape may as well be bin\x86 or CORP\u1234. No tool escapes printable ASCII alone.
	loneEscape  = regexp.MustCompile(`\\(x[0189a-fA-F][[:xdigit:]]|x7f|u[[:xdigit:]]{4})`)
	knownEscape = regexp.MustCompile(`\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|[\\"nrtab])`)
	octalEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)
	// otherSpelling matches literals and escapes that more than one tool writes, each in its own way.
	otherSpelling = regexp.MustCompile(`^(_binary ?|_utf8\w*|[bBeEN]|[uU]&)'.*'$|\\\\x[0189a-fA-F][[:xdigit:]]|` +
		`(^|\\u[[:xdigit:]]{4})\\u[[:xdigit:]]{4}|(^|\\[23][0-7]{2})\\[023][0-7]{2}|&#\d{3,};`)
)

// A spelling is what a cell turned out to be.
type spelling int

const (
	asWritten    spelling = iota
	hexAsWritten          // such as 0x1F, which is more likely a name than bytes
	encoded
	// eitherForm may be a name or an encoding. A key too many does no harm, so both are imported.
	eitherForm
)

// respell undoes the ways in which tools write a key that is binary, or that
// they take for binary. It refuses an encoding that it cannot undo.
func respell(cell string) (string, spelling, error) {
	if !strings.ContainsAny(cell, `\'&`) && !strings.Contains(cell, "0x") {
		return cell, asWritten, nil
	}
	const longBytes = 8 // than which few names in hex are longer
	if key, ok := hexIn(sqlHex, cell); ok {
		return key, encoded, nil
	}
	if key, ok := hexIn(mysqlHex, cell); ok {
		switch {
		case cell[0] == '_':
			return key, encoded, nil
		case len(key) >= 3 && isReadable(key), len(key) >= longBytes && cell[2:] == strings.ToUpper(cell[2:]):
			return key, eitherForm, nil
		}
		return cell, hexAsWritten, nil
	}
	if key, ok := hexIn(byteaHex, cell); ok {
		// redis-cli would escape only the first of these bytes, and only if it is not printable.
		if len(key) < 2 || len(key) >= longBytes || isReadable(key) || isReadable(key[:1]) {
			return key, encoded, nil
		}
		return "", 0, errors.New(`the key may be PostgreSQL's bytea, or one \x escape and then digits; ` + exactInstead)
	}
	if otherSpelling.MatchString(cell) {
		return "", 0, errors.New("the key is written as a literal or with escapes, which tools read in different ways; " + exactInstead)
	}
	switch key, whole := unescape(cell); {
	case certainEscapes.MatchString(cell) && whole:
		return key, encoded, nil
	case certainEscapes.MatchString(cell):
		return "", 0, errors.New(`the key has both redis-cli's \x escapes and a backslash of its own; import from the Redis itself, or ` + exactInstead)
	case whole && loneEscape.MatchString(cell):
		return key, eitherForm, nil
	}
	return cell, asWritten, nil
}

func hexIn(form *regexp.Regexp, cell string) (string, bool) {
	m := form.FindStringSubmatch(cell)
	if m == nil {
		return "", false
	}
	key, err := hex.DecodeString(m[1])
	return string(key), err == nil
}

// unescape also reports whether every backslash was part of an escape.
func unescape(cell string) (key string, whole bool) {
	key = knownEscape.ReplaceAllStringFunc(cell, func(escape string) string {
		text, _ := strconv.Unquote(`"` + escape + `"`)
		return text
	})
	return key, !strings.Contains(knownEscape.ReplaceAllString(cell, ""), `\`)
}

func isReadable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
}
