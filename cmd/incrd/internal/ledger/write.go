package ledger

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/incrd/incrd/fsm/op"
)

// An Output takes a table: as CSV for a spreadsheet, or as a JSON array with a row on each line.
type Output struct {
	io.Writer
	JSON bool
}

// A tableRow is also encoded as JSON, after quoteTexts has dealt with its bytes that are not UTF-8.
type tableRow interface {
	cells() []string
	texts() []*string
}

// writeTable writes the rows that fill gives to add. Nothing is flushed after an error, so an early error comes alone.
func (o Output) writeTable(header []string, fill func(add func(tableRow) error) error) error {
	if !o.JSON {
		w := csv.NewWriter(o)
		_ = w.Write(header) // to a buffer
		if err := fill(func(row tableRow) error { return w.Write(row.cells()) }); err != nil {
			return err
		}
		w.Flush()
		return w.Error()
	}
	w := bufio.NewWriter(o)
	_, _ = w.WriteString("[") // Flush reports any error
	separator := "\n"
	if err := fill(func(row tableRow) error {
		quoteTexts(row)
		line, err := json.Marshal(row)
		if err == nil {
			_, err = w.WriteString(separator + string(line))
		}
		separator = ",\n"
		return err
	}); err != nil {
		return err
	}
	_, _ = w.WriteString("\n]\n")
	return w.Flush()
}

func quoteTexts(row tableRow) {
	for _, text := range row.texts() {
		if !utf8.ValidString(orEmpty(text)) { // JSON has no way to write it
			*text = op.Quote([]byte(*text))
		}
	}
}

// Export writes the selected entries. For a pattern, each row begins with its key.
func (s *Selection) Export(ctx context.Context, out Output) error {
	keys, err := s.keys(ctx)
	if err != nil {
		return err
	}
	header := []string{"key", "position", "state", "id", "first", "last", "time", "request", "by", "reason", "period", "voided_time", "voided_by"}
	if !s.pattern.Wild {
		header = header[1:]
	}
	return out.writeTable(header, func(add func(tableRow) error) error {
		for _, key := range keys {
			if err := each(ctx, s.client, key, func(e *entry) error {
				if !s.hasPeriod(orEmpty(e.Period)) {
					return nil
				}
				if s.pattern.Wild {
					e.Key = new(key)
				}
				return add(e)
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *entry) texts() []*string { return []*string{e.Key, e.ID, e.Request, e.Reason} }

func (e *entry) cells() []string {
	cells := []string{
		cell(e.Key), numberCell(e.Position), e.State, cell(e.ID), numberCell(e.First), numberCell(e.Last), e.Time,
		cell(e.Request), cell(e.By), cell(e.Reason), orEmpty(e.Period), orEmpty(e.VoidedTime), cell(e.VoidedBy),
	}
	if e.Key == nil {
		return cells[1:]
	}
	return cells
}

func numberCell(n int64) string { return cell(new(strconv.FormatInt(n, 10))) }

const (
	formula = `[-=+@'＝＋－＠]`
	words   = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|[ap]m`
)

var (
	// A spreadsheet runs such a cell as a formula, or makes a number or a date of it.
	changed = regexp.MustCompile(`(?i)^[\s\pZ]*(` + formula + `|([-+0-9 .,/:e%()$€£]|` + words + `)*[0-9]([-+0-9 .,/:e%()$€£]|` + words + `)*$|(true|false)$)`)
	// Where the list separator is a semicolon, a cell begins after each.
	laterCell = regexp.MustCompile(`;([\s\pZ"]*` + formula + `)`)
	// A spreadsheet leaves such integers as they are.
	exactInteger = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,14})$`)
)

// cell puts an apostrophe before a text that a spreadsheet would run or convert. No other cell starts with an
// apostrophe.
func cell(text *string) string {
	value := laterCell.ReplaceAllString(orEmpty(text), ";'$1")
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return op.Quote([]byte(value))
	}
	if changed.MatchString(value) && !exactInteger.MatchString(value) {
		return "'" + value
	}
	return value
}
