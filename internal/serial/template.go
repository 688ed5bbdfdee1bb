// Package serial renders numbers such as INV-20260105-000042 from a template.
package serial

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxTemplateBytes = 256
	maxWidth         = 20
)

// dateFields run from the coarsest to the finest.
var dateFields = []string{"yyyy", "mm", "dd", "hh", "mi", "ss"}

// A Period is the digits yyyymmddhhmiss of a local time, with zeros in the
// fields that a template lacks. A later period is a larger number.
type Period int64

// scale is the value of one unit of each date field in a Period.
var scale = []int64{1e10, 1e8, 1e6, 1e4, 1e2, 1}

// Seconds places a period on a scale of seconds, to measure its distance from another of the same template.
func (p Period) Seconds() int64 {
	field := func(i int) int { return int(int64(p) / scale[i] % 100) }
	return time.Date(int(int64(p)/scale[0]), time.Month(field(1)), field(2), field(3), field(4), field(5), 0, time.UTC).Unix()
}

// A Template is a parsed FORMAT. The zero value renders the bare number.
type Template struct {
	parts []part
	// depth is how many date fields it has.
	depth int
}

// A part is literal text followed by a field, if width is not 0.
type part struct {
	text  string
	date  int // index into dateFields, or -1 for the number
	width int
}

// Parse reads a template. Date fields have a fixed width and the number
// appears once, so different periods or numbers never render alike.
func Parse(text string) (Template, error) {
	var t Template
	if text == "" {
		return t, nil
	}
	if len(text) > maxTemplateBytes {
		return t, fmt.Errorf("FORMAT is longer than %d bytes", maxTemplateBytes)
	}
	numbers, dates := 0, 0
	for text != "" {
		literal, rest, opened := strings.Cut(text, "{")
		name, after, closed := strings.Cut(rest, "}")
		if strings.Contains(literal, "}") || opened != closed {
			return t, errors.New("FORMAT has an unmatched brace")
		}
		p := part{text: literal}
		if opened {
			var ok bool
			if p.date, p.width, ok = parseField(name); !ok {
				return t, fmt.Errorf("FORMAT has the unknown field %q; use {yyyy} or {yy}, {mm}, {dd}, {hh}, {mi}, {ss}, "+
					"and {n} or {n:width} with a width from 1 to %d", "{"+name+"}", maxWidth)
			}
			if p.date < 0 {
				numbers++
			} else {
				dates |= 1 << p.date
				t.depth = max(t.depth, p.date+1)
			}
		}
		t.parts, text = append(t.parts, p), after
	}
	if numbers != 1 {
		return t, errors.New("FORMAT needs {n} or {n:width} exactly once")
	}
	for i := range t.depth {
		if dates&(1<<i) == 0 {
			return t, fmt.Errorf("FORMAT has {%s} without {%s}, so its numbers would repeat; date fields run from the year down",
				dateFields[t.depth-1], dateFields[i])
		}
	}
	return t, nil
}

func parseField(name string) (date, width int, ok bool) {
	switch name {
	case "n":
		return -1, 1, true
	case "yyyy":
		return 0, 4, true
	case "yy":
		return 0, 2, true
	}
	if digits, found := strings.CutPrefix(name, "n:"); found {
		n, err := strconv.ParseUint(digits, 10, 8)
		return -1, int(n), err == nil && n >= 1 && n <= maxWidth
	}
	date = slices.Index(dateFields, name)
	return date, 2, date >= 0
}

// Dated reports whether numbering restarts with the date.
func (t Template) Dated() bool { return t.depth > 0 }

// WithinHours reports whether numbering restarts more often than each hour.
func (t Template) WithinHours() bool { return t.depth > slices.Index(dateFields, "hh")+1 }

// Period returns the period of a dated template that holds a time, in a zone
// offsetSeconds east of UTC.
func (t Template) Period(unixMs, offsetSeconds int64) Period {
	at := time.UnixMilli(unixMs + offsetSeconds*1000).UTC()
	fields := []int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second()}
	var p int64
	for i := range t.depth {
		p += int64(fields[i]) * scale[i]
	}
	return Period(p)
}

// Render writes out the number n of a period.
func (t Template) Render(period Period, n int64) string {
	if len(t.parts) == 0 {
		return strconv.FormatInt(n, 10)
	}
	var out []byte
	for _, p := range t.parts {
		out = append(out, p.text...)
		if p.width == 0 {
			continue
		}
		value := n
		if p.date >= 0 {
			if value = int64(period) / scale[p.date]; p.width == 2 {
				value %= 100
			}
		}
		out = fmt.Appendf(out, "%0*d", p.width, value)
	}
	return string(out)
}
