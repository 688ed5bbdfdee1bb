package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxTitleLines is how many lines of text may stand above the header.
const maxTitleLines = 100

var (
	// countLine is what a client prints below a table. psql translates its words.
	countLine = regexp.MustCompile(`(?i)^(?:(\d+) rows? (?:in set(?:, \d+ warnings?)?(?: \([^)]*\)| [^\t;,|]*)?|selected\.)|\((\d+) ?[\pL\pM ]+\))$`)
	// promptLine is what else a pasted session holds between its tables.
	promptLine = regexp.MustCompile(`(?i)^((mysql|mariadb)[^>]*>|->|Empty set|Database changed|Bye$|[\w.-]+[=(-][*!]?[#>]( |$)|Time: [\d.,]+ ms)`)
	queryLine  = regexp.MustCompile(`(?i)^((mysql|mariadb)[^>]*>|->|[\w.-]+[=(-][*!]?[#>]) |^SELECT .*\bFROM\b`)
)

// A syntax splits a text into rows of cells.
type syntax interface {
	// row consumes lines. It returns no cells for a line that holds no data. The
	// width is the header's, or 0 before there is one.
	row(in *lines, width int) ([]string, error)
}

// A style returns the syntax of a table that begins at a line, or nil if none of its kind could.
type style func(at lines) syntax

var (
	styles = []style{newBoxed, delimitedBy("\t"), delimitedBy(";"), delimitedBy(","), newRuled, delimitedBy("|"), newRecords}
	// Any table of two columns could pass for these, so they come last.
	looseStyles = []style{pairsBy("|"), pairsBy(","), pairsBy("\t")}
)

// readPrinted reads tables of plain text. Below the first header, every line is
// imported, is known to hold no data, or is an error.
func readPrinted(text string, t *table) error {
	start, err := findTable(text, t.names)
	if err != nil {
		return err
	}
	if d, ok := start.syntax.(*delimited); ok {
		t.delimited, t.tabs = true, d.separator == "\t"
	}
	counted := false // no row has followed the last count
	for in := start.at; in.more(); {
		number, line := in.number+1, strings.TrimSpace(in.peek())
		switch count := rowCount(line); {
		case count != "":
			counted = true
			if _, err = in.next(); count != strconv.Itoa(t.seen) {
				err = fmt.Errorf("the client counted %s rows, but the table above has %d; %s", count, t.seen, exportInstead)
			}
		case counted && promptLine.MatchString(line):
			_, err = in.next()
		default:
			var cells []string
			if cells, err = start.syntax.row(&in, t.width()); err == nil {
				err = t.add(cells, number)
			}
			counted = counted && cells == nil
		}
		if framed, ok := start.syntax.(*boxed); ok && err == nil && !in.more() {
			err = framed.checkClosed()
		}
		if err != nil {
			return atLine(number, err)
		}
	}
	return nil
}

// rowCount returns the number in a countLine, and nothing for any other line.
func rowCount(line string) string {
	if !strings.HasSuffix(line, ")") && !strings.Contains(line, " ") {
		return "" // as most lines, without the cost of the pattern
	}
	if m := countLine.FindStringSubmatch(line); m != nil {
		return m[1] + m[2]
	}
	return ""
}

// A tableStart is where the first table of a file begins, and how to read on.
type tableStart struct {
	at     lines
	syntax syntax
}

// findTable tries every style on each line until one yields a header. The
// header alone decides, because a title or description can hold any separator.
func findTable(text string, names columnNames) (tableStart, error) {
	var title []lines // the lines that are not blank, and begin no table
	for in := (lines{rest: text}); in.more() && len(title) <= maxTitleLines; {
		at := in
		line, err := in.next()
		if err != nil {
			return tableStart{}, cmp.Or(checkTextFormat(text), atLine(in.number, err))
		}
		if isFiller(line) || queryLine.MatchString(line) {
			continue
		}
		if start, err := tryStyles(styles, at, title, names); start.syntax != nil || err != nil {
			return start, err
		}
		title = append(title, at)
	}
	if len(title) == 0 {
		return tableStart{}, errors.New("the file is empty; check the command that exported it")
	}
	if err := checkTextFormat(text); err != nil {
		return tableStart{}, err
	}
	for i, at := range title {
		if start, err := tryStyles(looseStyles, at, title[:i], names); start.syntax != nil || err != nil {
			return start, err
		}
	}
	return tableStart{}, atLine(title[0].number+1, names.errNoHeader())
}

func tryStyles(styles []style, at lines, title []lines, names columnNames) (tableStart, error) {
	for _, newSyntax := range styles {
		probe := newSyntax(at)
		if probe == nil {
			continue
		}
		h, err := names.parseHeader(firstRow(probe, at))
		if err != nil {
			return tableStart{}, atLine(at.number+1, err)
		}
		if h != nil {
			return tableStart{at, newSyntax(at)}, checkTitle(title, probe, h)
		}
	}
	return tableStart{}, nil
}

// firstRow returns the cells at a line, or none if it is not in this syntax.
func firstRow(s syntax, at lines) []string {
	if _, quotes := s.(*delimited); quotes {
		at.rest = at.peek() // A quote in a title must not reach the lines below.
	}
	cells, _ := s.row(&at, 0)
	return cells
}

// checkTitle refuses to skip a line that could be a row, which is what sorting a file puts above its header.
func checkTitle(title []lines, s syntax, h *header) error {
	for _, at := range title {
		cells := firstRow(s, at)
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
