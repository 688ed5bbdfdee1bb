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

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
)

var header = []string{"position", "state", "id", "first", "last", "time", "request", "by", "reason", "period", "voided_time", "voided_by"}

// WriteCSV writes a key's ledger for a spreadsheet.
func WriteCSV(ctx context.Context, client *redis.Client, key string, out io.Writer) error {
	w := csv.NewWriter(out)
	_ = w.Write(header) // to a buffer
	number := func(n int64) string { return cell(new(strconv.FormatInt(n, 10))) }
	if err := each(ctx, client, key, func(e *entry) error {
		return w.Write([]string{
			number(e.Position), e.State, cell(e.ID), number(e.First), number(e.Last), e.Time,
			cell(e.Request), cell(e.By), cell(e.Reason), orEmpty(e.Period), orEmpty(e.VoidedTime), cell(e.VoidedBy),
		})
	}); err != nil {
		return err
	}
	w.Flush()
	return w.Error()
}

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

// WriteJSON writes a key's ledger as an array, with an entry on each line.
func WriteJSON(ctx context.Context, client *redis.Client, key string, out io.Writer) error {
	w := bufio.NewWriter(out)
	_, _ = w.WriteString("[") // Flush reports any error
	separator := "\n"
	if err := each(ctx, client, key, func(e *entry) error {
		for _, text := range []*string{e.ID, e.Request, e.Reason} {
			if !utf8.ValidString(orEmpty(text)) { // JSON has no way to write it
				*text = op.Quote([]byte(*text))
			}
		}
		line, err := json.Marshal(e)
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
