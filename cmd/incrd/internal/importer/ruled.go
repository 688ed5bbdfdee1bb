package importer

import (
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
)

var (
	// These stand below a header: psql's and DBeaver's, Markdown's, and psql's with border 0.
	crossedRule  = regexp.MustCompile(`^-+([+|]-+)+[+|]?$`)
	openMarkdown = regexp.MustCompile(`^:?-+:?( ?\| ?:?-+:?)+$`)
	spacedRule   = regexp.MustCompile(`^-+( +-+)+$`)
	dashesAndGap = regexp.MustCompile(`-+ *`)
)

// ruled reads tables without a frame, as psql draws them: the header, a rule and
// the rows. Where the rule has only gaps between its columns, so have the rows.
type ruled struct {
	grid
	spaced bool
}

func newRuled(at lines) syntax {
	r := new(ruled)
	if !r.readRule(at) {
		return nil
	}
	return r
}

// readRule takes the layout from the rule below a header, if there is one.
func (r *ruled) readRule(header lines) bool {
	rule := asciiRule(header.below())
	switch {
	case !strings.HasPrefix(rule, "-") && !strings.HasPrefix(rule, ":"):
		return false
	case crossedRule.MatchString(rule):
		*r = ruled{grid: grid{bars: barsOf(header.peek()), markdown: openMarkdown.MatchString(rule)}}
		r.measure(strings.Split(strings.ReplaceAll(rule, "|", "+"), "+"))
	case openMarkdown.MatchString(rule):
		*r = ruled{grid: grid{bars: "|", markdown: true}}
		r.measure(strings.Split(rule, "|"))
	case spacedRule.MatchString(rule):
		*r = ruled{spaced: true}
		r.measure(dashesAndGap.FindAllString(rule, -1))
	default:
		return false
	}
	return true
}

func (r *ruled) row(in *lines, _ int) ([]string, error) {
	at := *in
	line, err := in.next()
	if err != nil || isFiller(line) {
		return nil, err
	}
	if r.readRule(at) {
		for rule := ""; isFiller(rule) && err == nil; {
			rule, err = in.next()
		}
	}
	if err != nil {
		return nil, err
	}
	return wholeRow(in, line, r.cells)
}

func (r *ruled) cells(line string) ([]string, error) {
	if !r.spaced {
		return r.split(line, len(r.widths))
	}
	cells := make([]string, len(r.widths))
	for i, width := range r.widths[:len(r.widths)-1] {
		rest, last := line, " "
		for width > 0 && rest != "" {
			var w int
			last, rest, w, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
			width -= w
		}
		// A column's last place is the gap, unless the line has ended before.
		if width < 0 || width == 0 && last != " " && !hasRunOnMark(last) {
			return nil, errNotRow
		}
		cells[i], line = line[:len(line)-len(rest)], rest
	}
	cells[len(cells)-1] = line
	return cells, nil
}
