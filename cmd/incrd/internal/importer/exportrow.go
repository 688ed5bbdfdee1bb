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

var (
	// plainKey matches keys that spreadsheets, editors and the import leave alone.
	plainKey = regexp.MustCompile(`^([A-Za-z_]([\w:./{}#@-]*[\w:}])?|[1-9]\d{0,10})$`)
	// notText matches the words that a spreadsheet takes for a date or a truth value.
	notText = regexp.MustCompile(`(?i)^(true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-/., ]*\d[-/., :\d]*)$`)
)

const noteColumn = "incrd_numbering"

func exportHeader() []string { return []string{"key", "value", "key_hex", "ttl_seconds", noteColumn} }

// exportRow returns a counter's row. A key that a spreadsheet or an editor could change is also written in hex.
func exportRow(key string, value int64, ttlSeconds string, note *exportNote) []string {
	row := []string{key, strconv.FormatInt(value, 10), "", ttlSeconds, note.cell(key)}
	if !plainKey.MatchString(key) || notText.MatchString(key) || isTotalLabel(key) || new(nameReader).check("key", key) != nil {
		row[0], row[2] = keyLabel(key), "0x"+hex.EncodeToString([]byte(key))
	}
	// A value that looks rounded gets a leading zero, which shows that no spreadsheet has saved it.
	var r rounding
	if r.observe(value, 0); r.unit > 0 {
		row[1] = "0" + row[1]
	}
	return row
}

// keyLabel is how people see a key that has its exact bytes beside it. An apostrophe keeps a spreadsheet from running
// or converting it. Where the list separator is not a comma, a semicolon or a tab would start a new cell.
func keyLabel(key string) string {
	quoted := strconv.Quote(key)
	label := strings.NewReplacer(";", `\x3b`, ",", `\x2c`, `\"`, `\x22`, `\\`, `\\`).Replace(quoted[1 : len(quoted)-1])
	if first, _ := utf8.DecodeRuneInString(label); !unicode.IsLetter(first) || notText.MatchString(key) {
		return "'" + label
	}
	return label
}

// exportedKey reads a key_hex cell. The label beside it must still fit, since
// whoever edits that expects the key to change.
func exportedKey(label, digits string) (string, error) {
	key, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(digits), "0x"))
	bare := func(s string) string { return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(s), "'")) }
	switch {
	case err != nil:
		return "", errors.New("the key_hex is not pairs of hex digits; export it again")
	case bare(label) != "" && bare(label) != bare(keyLabel(string(key))) && label != string(key):
		return "", errors.New("the key and its key_hex disagree, as after an edit or a change of encoding; empty the cell that is wrong")
	}
	return string(key), checkLength("key", string(key))
}
