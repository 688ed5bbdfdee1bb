package importer

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	borderLine   = regexp.MustCompile(`^\+(-+\+)+$`)
	markdownRule = regexp.MustCompile(`^\|(\s*:?-+:?\s*\|)+$`)
)

const exportInstead = "paste the whole table again, or export it with mysql -B or psql --csv"

var errNotRow = errors.New("this is not a whole row of the table, as when a line wraps or a cell holds a line break; " + exportInstead)

// boxed reads tables with a frame, as the mysql prompt draws them: a border, the header, a border, the rows and a
// border. The last shows that a paste is complete. Markdown's tables have no borders, and are read too.
type boxed struct {
	grid
	borders int // seen so far; a table is open unless this is a multiple of 3
}

func newBoxed(at lines) syntax {
	b := &boxed{grid: grid{bars: barsOf(at.peek())}}
	// The border above the header would not tell a frame, since a selection often misses it.
	below := asciiRule(at.below())
	if borderLine.MatchString(below) {
		b.borders = 1
	}
	b.markdown = markdownRule.MatchString(below)
	return b
}

func (b *boxed) row(in *lines, columns int) ([]string, error) {
	line, err := in.next()
	if err != nil {
		return nil, err
	}
	line = strings.TrimSpace(line)
	if b.borders%3 == 1 {
		columns = 0 // A header: the table before it does not count.
	}
	switch rule := asciiRule(line); {
	case isFiller(line) || markdownRule.MatchString(line):
		return nil, nil
	case borderLine.MatchString(rule):
		b.measure(strings.Split(rule[1:len(rule)-1], "+"))
		b.borders++
		return nil, nil
	case b.borders%3 == 0 && promptLine.MatchString(line):
		return nil, nil
	}
	return wholeRow(in, line, func(line string) ([]string, error) {
		line = strings.TrimSpace(line)
		first, start := utf8.DecodeRuneInString(line)
		last, end := utf8.DecodeLastRuneInString(line)
		if len(line) < start+end || !b.isBar(first) || !b.isBar(last) {
			return nil, errNotRow
		}
		return b.split(line[start:len(line)-end], columns)
	})
}

func (b *boxed) checkClosed() error {
	if b.borders%3 != 0 {
		return errors.New("the table has no closing border, so rows may be missing; " + exportInstead)
	}
	return nil
}
