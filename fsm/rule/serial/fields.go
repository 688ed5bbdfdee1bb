package serial

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxTemplateBytes = 256
	maxWidth         = 20
)

// A field is what stands between braces. The calendar's fields come first, from the coarsest.
type field uint8

const (
	year field = iota
	month
	day
	hour
	minute
	second
	fiscalYear
	fiscalYearEnd
	weekYear
	week
	number
	code
	check
	keyName
	siteNumber
	noField
)

var calendarNames = []string{"yyyy", "mm", "dd", "hh", "mi", "ss"}

// A part is literal text followed by a field. For {n}, width is the minimum, and 0 if none was given.
type part struct {
	text  string
	field field
	width int
}

var plainFields = map[string]part{
	"yyyy": {"", year, 4}, "yy": {"", year, 2}, "mm": {"", month, 2}, "dd": {"", day, 2},
	"hh": {"", hour, 2}, "mi": {"", minute, 2}, "ss": {"", second, 2},
	"fy": {"", fiscalYear, 4}, "fy:2": {"", fiscalYear, 2}, "fyend": {"", fiscalYearEnd, 4}, "fyend:2": {"", fiscalYearEnd, 2},
	"wyyyy": {"", weekYear, 4}, "ww": {"", week, 2},
	"n": {"", number, 0}, "check": {"", check, 1}, "key": {"", keyName, 0},
	"site": {"", siteNumber, 0}, "site:2": {"", siteNumber, 2},
}

var bareNumber = []part{plainFields["n"]}

// Fields is the set of fields that a FORMAT has.
type Fields uint16

func (fs Fields) has(f field) bool { return fs&(1<<f) != 0 }

func (fs Fields) fiscal() bool { return fs.has(fiscalYear) || fs.has(fiscalYearEnd) }

func (fs Fields) dated() bool { return fs&(1<<number-1) != 0 }

// Weekly reports whether there is a {ww} or a {wyyyy}.
func (fs Fields) Weekly() bool { return fs&weekFields != 0 }

// Coded reports whether there is a {code}.
func (fs Fields) Coded() bool { return fs.has(code) }

// Keyed reports whether there is a {key}.
func (fs Fields) Keyed() bool { return fs.has(keyName) }

// Sited reports whether there is a {site}.
func (fs Fields) Sited() bool { return fs.has(siteNumber) }

// Plain reports whether there are only {n} and the calendar's fields.
func (fs Fields) Plain() bool {
	return !fs.fiscal() && !fs.Weekly() && !fs.Coded() && !fs.Keyed() && !fs.Sited() && !fs.has(check)
}

// FieldsOf checks the syntax of a FORMAT, and returns its fields.
func FieldsOf(format string) (Fields, error) {
	_, fields, err := parse(format)
	return fields, err
}

func parse(text string) (parts []part, fields Fields, err error) {
	if text == "" {
		return nil, 0, nil
	}
	if len(text) > maxTemplateBytes {
		return nil, 0, fmt.Errorf("FORMAT is longer than %d bytes", maxTemplateBytes)
	}
	var counts [noField + 1]int
	for text != "" {
		literal, rest, opened := strings.Cut(text, "{")
		name, after, closed := strings.Cut(rest, "}")
		if strings.Contains(literal, "}") || opened != closed {
			return nil, 0, errors.New("FORMAT has an unmatched brace")
		}
		p, ok := part{field: noField}, true
		if opened {
			p, ok = parseField(name)
		}
		if !ok {
			return nil, 0, fmt.Errorf("FORMAT has the unknown field %q; use {yyyy} or {yy}, {mm}, {dd}, {hh}, {mi}, {ss}, "+
				"{ww}, {wyyyy}, {fy}, {fyend}, {key}, {site}, {check}, and {n}, {n:width} or {code:width} with a width from 1 to %d", "{"+name+"}", maxWidth)
		}
		p.text = literal
		counts[p.field]++
		parts, fields, text = append(parts, p), fields|1<<p.field, after
	}
	switch {
	case counts[number]+counts[code] != 1:
		return nil, 0, errors.New("FORMAT needs {n} or {n:width} exactly once, or {code:width} in its place")
	case counts[check] > 1 || counts[keyName] > 1:
		return nil, 0, errors.New("FORMAT can have {check} and {key} only once each")
	}
	return parts, fields, nil
}

func parseField(name string) (part, bool) {
	if p, ok := plainFields[name]; ok {
		return p, true
	}
	name, digits, _ := strings.Cut(name, ":")
	width, err := strconv.ParseUint(digits, 10, 8)
	p := part{field: number, width: int(width)}
	if name == "code" {
		p.field = code
	}
	return p, (name == "n" || name == "code") && err == nil && width >= 1 && width <= maxWidth
}
