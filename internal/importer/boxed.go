package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

var (
	borderLine   = regexp.MustCompile(`^\+(-+\+)+$`)
	markdownRule = regexp.MustCompile(`^\|(\s*:?-+:?\s*\|)+$`)
	rowCountLine = regexp.MustCompile(`^(\d+) rows? in set`)
	promptLine   = regexp.MustCompile(`(?i)^((mysql|mariadb)[^>]*>|->|Empty set|Database changed|Bye$)`)
)

const exportInstead = "paste the whole table again, or export it with mysql -B"

// boxed reads tables as the mysql prompt draws them: a border, the header, a
// border, the rows, a border and a row count. The last two show that a paste is
// complete. Markdown's tables have no borders, and are read too.
type boxed struct {
	widths  []int // of the columns, from the last border
	borders int   // seen so far; a table is open unless this is a multiple of 3
	rows    int   // since the border below the header
}

func (b *boxed) row(in *lines, columns int) ([]string, error) {
	line, err := in.next()
	if err != nil {
		return nil, err
	}
	line = strings.TrimSpace(line)
	switch {
	case isFiller(line) || markdownRule.MatchString(line):
		return nil, nil
	case borderLine.MatchString(line):
		b.border(line)
		return nil, nil
	case len(line) > 1 && line[0] == '|' && line[len(line)-1] == '|':
		b.rows++
		return b.cells(line[1:len(line)-1], columns)
	case b.borders%3 == 0 && promptLine.MatchString(line):
		return nil, nil
	}

	count := rowCountLine.FindStringSubmatch(line)
	switch {
	case count == nil:
		return nil, errors.New("this is not a whole row of the table, as when a line wraps or a cell holds a line break; " + exportInstead)
	case count[1] != strconv.Itoa(b.rows):
		return nil, fmt.Errorf("mysql counted %s rows, but the table above has %d; %s", count[1], b.rows, exportInstead)
	}
	return nil, nil
}

func (b *boxed) border(line string) {
	b.widths = b.widths[:0]
	for dashes := range strings.SplitSeq(line[1:len(line)-1], "+") {
		b.widths = append(b.widths, len(dashes))
	}
	b.borders++
	if b.borders%3 == 2 {
		b.rows = 0
	}
}

func (b *boxed) end() error {
	if b.borders%3 != 0 {
		return errors.New("the table has no closing border, so rows may be missing; " + exportInstead)
	}
	return nil
}

func (b *boxed) cells(inner string, columns int) ([]string, error) {
	cells := strings.Split(inner, "|")
	if b.borders%3 == 1 {
		columns = 0 // A header: the table before it does not count.
	}
	if columns > 0 && len(cells) > columns {
		cells = b.align(cells)
		if len(cells) != columns {
			return nil, errors.New("a cell holds a |, and the row does not line up with the border; export the table with mysql -B")
		}
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, nil
}

// align rejoins the cells that hold a |, which mysql does not escape, or returns
// nil. It takes cells that have their column's width from the left and then from
// the right. That leaves room for one cell with other padding, since clients
// disagree on the width of text beyond ASCII.
func (b *boxed) align(pieces []string) []string {
	var left, right []string
	widths := b.widths
	for len(widths) > 1 {
		n := fit(pieces, widths[0])
		if n == 0 {
			break
		}
		left = append(left, strings.Join(pieces[:n], "|"))
		pieces, widths = pieces[n:], widths[1:]
	}
	for len(widths) > 1 {
		backward := slices.Clone(pieces)
		slices.Reverse(backward)
		n := fit(backward, widths[len(widths)-1])
		if n == 0 {
			return nil
		}
		right = slices.Insert(right, 0, strings.Join(pieces[len(pieces)-n:], "|"))
		pieces, widths = pieces[:len(pieces)-n], widths[:len(widths)-1]
	}
	if len(pieces) == 0 {
		return nil
	}
	return slices.Concat(left, []string{strings.Join(pieces, "|")}, right)
}

// fit returns how many pieces, with the bars between them, are exactly as wide
// as a column, or 0.
func fit(pieces []string, column int) int {
	total := -1
	for i, piece := range pieces {
		total += 1 + displayWidth(piece)
		if total == column {
			return i + 1
		}
	}
	return 0
}

func displayWidth(s string) int {
	total := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}
