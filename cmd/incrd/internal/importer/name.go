package importer

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

var (
	// reformatted matches what a spreadsheet makes of a name that is all digits.
	reformatted = regexp.MustCompile(`^(\d([.,]\d+)?[eE]\+\d+|\d+\.0+|\d{1,3}(,\d{3})+)$`)
	// placeholder matches what GUIs and drivers show in place of a null or of binary data.
	placeholder = regexp.MustCompile(`^(BLOB$|[\[(<](?i:null[\])>]$|blob\b|binary( data)?[\])>])|System\.Byte\[\]$|\[B@|base64:type\d+:|` + nested + `$)`)
)

// A nameReader finds the keys that cells stand for, and refuses a key or token that was probably changed on its way
// into the file. A counter imported under the wrong key leaves the right one to start at 1.
type nameReader struct {
	tabs           bool // backslashes may be mysql's escapes
	delimited      bool // the table has no columns that could be too narrow
	legacyEncoding bool // the file is not UTF-8
	untrimmed      bool // the format keeps every character of a cell, as JSON does

	// warn is called for every key that it concerns.
	warn func(warning string)
}

// keys returns the keys that a cell may stand for. There are two where nothing
// tells whether the application or a tool has spelled it so.
func (n *nameReader) keys(cell string) ([]string, error) {
	key := cell
	if !n.untrimmed {
		key = strings.TrimSpace(cell)
	}
	if key != cell {
		n.warn("spaces around keys are dropped")
	}
	decoded, how, err := respell(key)
	switch {
	case n.tabs && strings.Contains(key, `\\`) || strings.Contains(key, "\n") && !n.untrimmed:
		// check has the cause.
	case err != nil:
		return nil, err
	case how == encoded:
		n.warn("keys in hex or with escapes are decoded")
		return []string{decoded}, checkLength("key", decoded)
	case how == eitherForm:
		n.warn("keys that may be names, or else hex or escapes, are imported in both forms")
		return []string{decoded, key}, n.check("key", key)
	case how == hexAsWritten:
		n.warn("keys such as 0x1F are taken as written; for binary ones, name the column key_hex")
	}
	if err := n.check("key", key); err != nil {
		return nil, err
	}
	return n.otherForms(key)
}

func (n *nameReader) otherForms(key string) ([]string, error) {
	if strings.HasSuffix(key, "=") {
		if text, err := base64.StdEncoding.Strict().DecodeString(key); err == nil && isReadable(string(text)) {
			n.warn("keys that look like base64 are taken as written; if they are encoded, export them as text")
		}
	}
	if n.untrimmed {
		return []string{key}, nil
	}
	if unescaped, whole := unescape(key); whole && unescaped != key || octalEscape.MatchString(key) {
		if whole && strings.Contains(key, `\\`) {
			n.warn("a doubled backslash may be an escape, so such keys are imported in both forms")
			return []string{unescaped, key}, nil
		}
		n.warn(`a backslash in a key is taken as written, not as an escape such as \n`)
	}
	if norm.NFC.IsNormalString(key) {
		return []string{key}, nil
	}
	n.warn("keys that are not in Unicode's composed form (NFC) are imported in both forms")
	composed := norm.NFC.String(key)
	return []string{composed, key}, n.check("key", composed)
}

// check is for a name in a table that people may have edited, or a tool has drawn.
func (n *nameReader) check(what, name string) error {
	const byHand = "correct it, or delete the row and enter it with redis-cli"
	if err := n.checkEncoding(what, name); err != nil {
		return err
	}
	var problem string
	switch {
	case name == "" || name == "NULL" || name == `\N`:
		problem = "is empty or NULL; fill it in, or delete the row"
	case placeholder.MatchString(name):
		problem = "is what a tool shows in place of a null or of binary data; " + exactInstead
	case n.untrimmed:
		return nil
	case strings.ContainsFunc(name, isInvisible):
		problem = "holds a line break, control code or invisible character; " + byHand
	case strings.IndexAny(name, `"'“‘`) == 0 || strings.HasSuffix(name, `"`):
		problem = "starts or ends with a quote that may not be part of it; " + byHand
	case !n.delimited && (strings.HasSuffix(name, "...") || strings.HasSuffix(name, "…")):
		problem = "ends in an ellipsis, so a narrow column may have cut it short; export the table as CSV, or " + exactInstead
	case n.tabs && strings.Contains(name, `\`):
		problem = "holds a backslash, which mysql -B uses as an escape and other programs do not; export as CSV"
	case isDigits(name[:1]) && reformatted.MatchString(name):
		problem = "looks like a number that a spreadsheet has reformatted; " + byHand
	default:
		return nil
	}
	return fmt.Errorf("the %s %s", what, problem)
}

// checkEncoding is for any name that has travelled as text.
func (n *nameReader) checkEncoding(what, name string) error {
	var problem string
	switch {
	case n.legacyEncoding && strings.ContainsFunc(name, isBeyondASCII):
		problem = "is not ASCII, and the file is neither UTF-8 nor UTF-16; save it as UTF-8, or export with --default-character-set=utf8mb4"
	case strings.ContainsRune(name, utf8.RuneError) || strings.Contains(name, "??"):
		problem = "has lost characters to a change of encoding; export with --default-character-set=utf8mb4"
	case isMojibake(name):
		problem = "looks like UTF-8 that was read as Latin-1; export with the character set that the application connects with, or " + exactInstead
	default:
		if strings.Contains(name, "?") {
			n.warn("a ? in a " + what + " may stand for a character that the connection's character set lacks")
		}
		return checkLength(what, name)
	}
	return fmt.Errorf("the %s %s", what, problem)
}

func checkLength(what, name string) error {
	if len(name) > maxKeyBytes {
		return fmt.Errorf("the %s is longer than 1 KiB; shorten it, or delete the row", what)
	}
	return nil
}

// isMojibake reports whether a name's characters, as bytes of MySQL's latin1, are the UTF-8 of another. One pair of
// them is so by chance, as in VÝŠKA, unless it stands for a Latin letter or sign.
func isMojibake(name string) bool {
	if !strings.ContainsFunc(name, isBeyondASCII) {
		return false
	}
	var raw []byte
	beyond := 0
	for _, r := range name {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if r <= unicode.MaxLatin1 {
			b = byte(r)
		} else if !ok {
			return false
		}
		raw = append(raw, b)
		if isBeyondASCII(r) {
			beyond++
		}
	}
	return utf8.Valid(raw) && (beyond > 2 || strings.ContainsAny(name, "ÂÃÄÅ"))
}

func isBeyondASCII(r rune) bool { return r >= utf8.RuneSelf }

// isInvisible leaves out the joiners, which emoji and several scripts need.
func isInvisible(r rune) bool {
	if !isBeyondASCII(r) {
		return unicode.IsControl(r)
	}
	return r == '\u00a0' || unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.Is(unicode.Join_Control, r)
}
