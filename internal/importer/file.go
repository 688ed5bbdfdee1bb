package importer

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// maxTitleLines is how many lines of text may stand above the header.
const maxTitleLines = 100

// A syntax splits a text into rows of cells.
type syntax interface {
	// row consumes one or more lines. It returns no cells for a line that holds
	// no data. The width is the header's, or 0 before there is one.
	row(in *lines, width int) ([]string, error)
	// end reports whether the text may stop here.
	end() error
}

// readFile checks a whole export and returns its plan. Below the first header,
// every line is imported, is known to hold no data, or is an error.
func readFile(r io.Reader, margin int64) (*plan, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	start, err := findTable(text)
	if err != nil {
		return nil, err
	}
	t := table{plan: newPlan(margin), tabs: start.tabs, legacyEncoding: !utf8.ValidString(text)}
	for in := start.at; in.more(); {
		line := in.number + 1
		cells, err := start.syntax.row(&in, t.width())
		if err == nil {
			err = t.add(cells, line)
		}
		if err == nil && !in.more() {
			err = start.syntax.end()
		}
		if err != nil {
			return nil, atLine(line, err)
		}
	}
	return t.finish()
}

// A tableStart is where the first table of a file begins, and how to read on.
type tableStart struct {
	at     lines
	syntax syntax
	tabs   bool
}

// findTable tries every syntax on each line until one yields a header. The
// header alone decides, because a title or description can hold any separator.
func findTable(text string) (tableStart, error) {
	var above []lines // the lines before the header that are not blank
	for in := (lines{rest: text}); in.more() && len(above) <= maxTitleLines; {
		at := in
		line, err := in.next()
		if err != nil {
			return tableStart{}, atLine(in.number, err)
		}
		if isFiller(line) {
			continue
		}
		for _, separator := range []string{"|", "\t", ";", ","} {
			h, err := parseHeader(splitLine(at, separator))
			if err != nil {
				return tableStart{}, atLine(in.number, err)
			}
			if h != nil {
				return startAt(at, separator), checkTitle(above, separator, h)
			}
		}
		above = append(above, at)
	}
	if len(above) == 0 {
		return tableStart{}, errors.New("the file is empty; check the command that exported it")
	}
	return tableStart{}, atLine(above[0].number+1, errNoHeader)
}

func newSyntax(separator string) syntax {
	if separator == "|" {
		return &boxed{}
	}
	return newDelimited(separator)
}

// splitLine returns the cells of one line, or none if it is not in this syntax.
func splitLine(at lines, separator string) []string {
	at.rest, _, _ = strings.Cut(at.rest, "\n")
	cells, _ := newSyntax(separator).row(&at, 0)
	return cells
}

func startAt(at lines, separator string) tableStart {
	s := newSyntax(separator)
	if b, ok := s.(*boxed); ok && hasBorderBelow(at) {
		b.borders = 1
	}
	return tableStart{at: at, syntax: s, tabs: separator == "\t"}
}

// hasBorderBelow tells mysql's tables from Markdown's. The border above a header
// would not, since a selection often misses it.
func hasBorderBelow(header lines) bool {
	_, below, _ := strings.Cut(header.rest, "\n")
	line, _, _ := strings.Cut(strings.TrimSpace(below), "\n")
	return borderLine.MatchString(strings.TrimSpace(line))
}

// checkTitle refuses to skip a line that could be a row, which is what sorting
// a file puts above its header.
func checkTitle(above []lines, separator string, h *header) error {
	for _, at := range above {
		cells := splitLine(at, separator)
		if len(cells) < h.width {
			continue
		}
		isRow := h.has(tokenRole) && h.cell(cells, tokenRole) != "" && h.cell(cells, keyRole) != ""
		if h.has(valueRole) {
			_, err := parseNumber(h.cell(cells, valueRole))
			isRow = !errors.Is(err, errNotNumber)
		}
		if isRow {
			return atLine(at.number+1, errors.New("this looks like a row, but stands above the header; move it below, or delete it if it is a title"))
		}
	}
	return nil
}
