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
	mysqlHex    = regexp.MustCompile(`^(?:_binary )?0x((?:[[:xdigit:]]{2})+)$`)
	sqlHex      = regexp.MustCompile(`^(?:_binary )?[xX]'((?:[[:xdigit:]]{2})*)'$`)
	byteaHex    = regexp.MustCompile(`^\\x((?:[[:xdigit:]]{2})*)$`)
	byteEscape  = regexp.MustCompile(`\\x[[:xdigit:]]{2}`)
	redisEscape = regexp.MustCompile(`\\(x[[:xdigit:]]{2}|[\\"nrtab])`)
	// otherSpelling matches literals and escapes that more than one tool writes, each in its own way.
	otherSpelling = regexp.MustCompile(`^(_binary ?|_utf8\w*|[bBeEN]|[uU]&)'.*'$|\\\\x[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\(0[0-3]|[23][0-7])[0-7]|&#\d{3,};`)
)

// A spelling is what a cell turned out to be.
type spelling int

const (
	asWritten    spelling = iota
	hexAsWritten          // such as 0x1F, which is more likely a name than bytes
	fromHex               // such as 0x6F72646572
	fromEscapes
)

// respell undoes the ways in which tools write a key that is binary, or that
// they take for binary. It refuses where two readings are likely.
func respell(cell string) (string, spelling, error) {
	if !strings.ContainsAny(cell, `\'&`) && !strings.Contains(cell, "0x") {
		return cell, asWritten, nil
	}
	const longBytes = 8 // than which few names in hex are longer
	if key, ok := hexIn(sqlHex, cell); ok {
		return key, fromEscapes, nil
	}
	if key, ok := hexIn(mysqlHex, cell); ok {
		switch {
		case len(key) >= 3 && isReadable(key) || cell[0] == '_':
			return key, fromHex, nil
		case len(key) >= longBytes && cell[2:] == strings.ToUpper(cell[2:]):
			return "", 0, errors.New("the key may be a name, or the hex in which mysql shows binary data; " + exactInstead)
		}
		return cell, hexAsWritten, nil
	}
	if key, ok := hexIn(byteaHex, cell); ok {
		// redis-cli would escape only the first of these bytes, and only if it is not printable.
		if len(key) < 2 || len(key) >= longBytes || isReadable(key) || isReadable(key[:1]) {
			return key, fromEscapes, nil
		}
		return "", 0, errors.New(`the key may be PostgreSQL's bytea, or one \x escape and then digits; ` + exactInstead)
	}
	if otherSpelling.MatchString(cell) {
		return "", 0, errors.New("the key is written as a literal or with escapes, which tools read in different ways; " + exactInstead)
	}
	escapes := len(byteEscape.FindAllStringIndex(cell, 2))
	if escapes == 0 {
		return cell, asWritten, nil
	}
	key, whole := unescapeRedis(cell)
	if !whole || escapes == 1 && cell[0] != '\\' && !utf8.ValidString(key) {
		return "", 0, errors.New(`the key has what may be redis-cli's \x escapes, or a backslash of its own; import from the Redis itself, or ` + exactInstead)
	}
	return key, fromEscapes, nil
}

func hexIn(form *regexp.Regexp, cell string) (string, bool) {
	m := form.FindStringSubmatch(cell)
	if m == nil {
		return "", false
	}
	key, err := hex.DecodeString(m[1])
	return string(key), err == nil
}

// unescapeRedis also reports whether every backslash was part of an escape.
func unescapeRedis(cell string) (key string, whole bool) {
	key = redisEscape.ReplaceAllStringFunc(cell, func(escape string) string {
		b, _, _, _ := strconv.UnquoteChar(escape, '"')
		return string([]byte{byte(b)})
	})
	return key, !strings.Contains(redisEscape.ReplaceAllString(cell, ""), `\`)
}

func isReadable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
}
