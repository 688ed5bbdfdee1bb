package importer

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

// These errors continue a sentence that names the cell.
var (
	errNotNumber  = errors.New("is not a whole number; write it in plain digits, or delete the row if it is no counter")
	errTooLarge   = errors.New("does not fit in a signed 64-bit integer, which is all that a counter holds; delete the row, and keep that key where it is")
	errLostDigits = errors.New("has lost digits, as when a spreadsheet rounds a number; export it again straight from the database")
	errAmbiguous  = errors.New("is ambiguous, since its point may mark decimals or thousands; write it in plain digits")
)

var (
	onePoint = regexp.MustCompile(`^\d{1,3}\.\d{3}$`)
	grouped  = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+|(['’]\d{3})+|(\p{Zs}\d{3})+)$`)
	floating = regexp.MustCompile(`^(\d+)(?:[.,](\d+))?(?:[eE]\+?(\d{1,3}))?$`)
)

// parseNumber reads an integer in any notation that shows all of its digits.
func parseNumber(cell string) (int64, error) {
	s := strings.TrimSpace(cell)
	switch {
	case isDigits(s), s != "" && (s[0] == '-' || s[0] == '+') && isDigits(s[1:]):
		return parseDigits(s)
	case onePoint.MatchString(s):
		return 0, errAmbiguous
	case grouped.MatchString(s):
		return parseDigits(strings.Join(strings.FieldsFunc(s, isNotDigit), ""))
	}

	m := floating.FindStringSubmatch(s)
	if m == nil {
		return 0, errNotNumber
	}
	whole, fraction := m[1], m[2]
	exponent, _ := strconv.Atoi(m[3]) // 0 if there is none
	switch {
	case exponent > len(fraction):
		return 0, errLostDigits
	case strings.Trim(fraction[exponent:], "0") != "":
		return 0, errNotNumber
	}
	n, err := parseDigits(whole + fraction[:exponent])
	// This notation suggests a float64, and from 2^53 on those are rounded to even numbers.
	if err == nil && n >= 1<<53 && n%2 == 0 {
		return 0, errLostDigits
	}
	return n, err
}

func parseDigits(s string) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, errTooLarge
	}
	return n, nil
}

func isDigits(s string) bool { return s != "" && !strings.ContainsFunc(s, isNotDigit) }

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// rounding detects the quiet way in which spreadsheets lose digits: they keep 15 and write zeros for the rest. One long
// value with any other ending clears the file, and a plainly round one such as 2000000000000000 proves nothing.
type rounding struct {
	cleared bool
	line    int   // of the longest suspect
	value   int64 // that suspect
	unit    int64 // the place value of its 15th digit
}

func (r *rounding) observe(value int64, line int) {
	unit := int64(1)
	for value/unit >= 1e15 {
		unit *= 10
	}
	switch {
	case value%unit != 0:
		r.cleared = true
	case unit > max(1, r.unit) && value%(unit*1000) != 0:
		r.line, r.value, r.unit = line, value, unit
	}
}

// observeFloat is observe for JSON, whose numbers many tools pass through a
// float64. They then write the fewest digits that tell that from its neighbours.
func (r *rounding) observeFloat(value int64, line int) {
	if value < 1<<53 {
		return
	}
	unit := int64(1) << (bits.Len64(uint64(value)) - 53)
	switch {
	case strconv.FormatFloat(float64(value), 'f', -1, 64) != strconv.FormatInt(value, 10):
		r.cleared = true
	case unit > r.unit && value%1e6 != 0:
		r.line, r.value, r.unit = line, value, unit
	}
}

// These say why a value is suspect.
const (
	spreadsheetDigits = "it has only zeros after the 15 that a spreadsheet keeps"
	floatDigits       = "it is just what JavaScript makes of a larger number"
)

// check passes a suspect file if the margin makes up for what it may have lost.
func (r *rounding) check(margin int64, why string) error {
	if r.cleared || margin >= r.unit {
		return nil
	}
	return atLine(r.line, fmt.Errorf("the value %d may have lost digits: %s; "+
		"export it again straight from the database, or cover the loss with --margin %d", r.value, why, r.unit))
}
