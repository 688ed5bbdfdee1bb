package importer

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const unicodeBars = "│║┃"

var (
	errNotLinedUp  = errors.New("the row does not line up with the border, as when a cell holds a |; export the table with mysql -B or psql --csv")
	markdownEscape = strings.NewReplacer("&#124;", "|", `\_`, "_", `\*`, "*")
	codeSpan       = regexp.MustCompile("^`([^`]+)`$")
)

// A grid splits the lines of a table that is drawn with bars between its columns.
type grid struct {
	bars     string // the characters that may be one
	widths   []int  // of the columns, from the last border
	markdown bool
}

func barsOf(header string) string {
	if strings.ContainsAny(header, unicodeBars) && !strings.Contains(header, "|") {
		return unicodeBars
	}
	return "|"
}

// asciiRule redraws a line of box-drawing characters with - and +.
func asciiRule(line string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '─' || r == '═' || r == '━':
			return '-'
		case '┌' <= r && r <= '╰' && !strings.ContainsRune(unicodeBars, r):
			return '+'
		}
		return r
	}, strings.TrimSpace(line))
}

func (g *grid) isBar(r rune) bool { return strings.ContainsRune(g.bars, r) }

func (g *grid) measure(dashes []string) {
	g.widths = g.widths[:0]
	for _, run := range dashes {
		g.widths = append(g.widths, len(run))
	}
}

// split returns the padded cells of a line without its frame, and at most columns of them unless that is 0.
func (g *grid) split(line string, columns int) ([]string, error) {
	var cells []string
	for {
		i := strings.IndexAny(line, g.bars)
		if i < 0 {
			cells = append(cells, line)
			break
		}
		_, size := utf8.DecodeRuneInString(line[i:])
		cells, line = append(cells, line[:i]), line[i+size:]
	}
	if g.markdown {
		cells = readMarkdown(cells)
	}
	if columns > 0 && len(cells) > columns {
		if cells = g.align(cells); len(cells) != columns || g.bars != "|" {
			return nil, errNotLinedUp
		}
	}
	return cells, nil
}

// readMarkdown rejoins the pieces around each \|, and removes the markup from the cells.
func readMarkdown(pieces []string) []string {
	var cells []string
	var cell strings.Builder
	for i, piece := range pieces {
		if start, escaped := strings.CutSuffix(piece, `\`); escaped && i < len(pieces)-1 {
			cell.WriteString(start + "|")
			continue
		}
		text := strings.TrimSpace(cell.String() + piece)
		if code := codeSpan.FindStringSubmatch(text); code != nil {
			cells = append(cells, code[1])
		} else {
			cells = append(cells, markdownEscape.Replace(text))
		}
		cell.Reset()
	}
	return cells
}

// align rejoins the cells that hold a |, which no client escapes, or returns nil. It takes cells that have their
// column's width from the left and then from the right. That leaves room for one cell with other padding, since clients
// disagree on the width of text beyond ASCII.
func (g *grid) align(pieces []string) []string {
	var left, right []string
	widths := g.widths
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

// fit returns how many pieces, with the bars between them, are exactly as wide as a column, or 0.
func fit(pieces []string, column int) int {
	total := -1
	for i, piece := range pieces {
		total += 1 + uniseg.StringWidth(piece)
		if total == column {
			return i + 1
		}
	}
	return 0
}

// runsOn stands for the further lines of a cell. Its line break keeps the cell from passing as a key or a value.
const runsOn = "\n…"

// wholeRow splits a line, and consumes the lines below that continue its cells.
// psql marks such a cell in place of its last padding, and leaves the others blank below it.
func wholeRow(in *lines, line string, split func(string) ([]string, error)) ([]string, error) {
	above, err := split(line)
	if err != nil {
		return nil, err
	}
	cells := make([]string, len(above))
	for i := range above {
		cells[i] = strings.TrimLeftFunc(above[i], unicode.IsSpace)
	}
	for slices.ContainsFunc(above, hasRunOnMark) && !isFiller(in.peek()) {
		below, err := split(in.peek())
		if err != nil || !continues(above, below) {
			break
		}
		if _, err := in.next(); err != nil {
			return nil, err
		}
		for i := range cells {
			if hasRunOnMark(above[i]) && !strings.HasSuffix(cells[i], runsOn) {
				cells[i] = unwrap(cells[i], below[i])
			}
		}
		above = below
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, nil
}

// unwrap joins two lines of a cell that psql has wrapped, with a dot on each
// side of the break. Beside that, a space may be the text's own or padding.
func unwrap(start, rest string) string {
	for _, dot := range []string{".", "…"} {
		before, ends := strings.CutSuffix(start, dot)
		after, begins := strings.CutPrefix(rest, dot)
		if isDigits(before) && isDigits(strings.TrimSpace(after)) {
			after = strings.TrimSpace(after) // A number is aligned to the right.
		}
		if ends && begins && len(before) <= maxKeyBytes && !strings.HasSuffix(before, " ") && !strings.HasPrefix(after, " ") {
			return before + after
		}
	}
	return start + runsOn
}

func continues(above, below []string) bool {
	if len(above) != len(below) {
		return false
	}
	for i := range above {
		if strings.TrimSpace(below[i]) != "" && !hasRunOnMark(above[i]) {
			return false
		}
	}
	return true
}

const runOnMarks = "+.↵…"

func hasRunOnMark(cell string) bool { return strings.TrimRight(cell, runOnMarks) != cell }
