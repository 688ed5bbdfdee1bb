package importer

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/net/html"
)

// readMarkup reads a table in HTML, as mysql -H and psql -H print it, or in the
// XML of mysql -X, whose cells name their columns.
func readMarkup(text string, t *table) error {
	var (
		row        record
		cell       *strings.Builder // nil between cells
		open       bool             // within a table
		line, from = 1, 1           // from is where the row began
	)
	tokens := html.NewTokenizer(strings.NewReader(text))
	tokens.SetMaxBuf(maxLineBytes)
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		line += bytes.Count(tokens.Raw(), []byte("\n"))
		token := tokens.Token()
		opens, closes := kind != html.EndTagToken, kind != html.StartTagToken
		if kind == html.TextToken && cell != nil {
			cell.WriteString(token.Data)
		}
		if kind == html.TextToken || kind == html.CommentToken {
			continue
		}
		switch token.Data {
		case "table", "resultset":
			open = !closes
		case "br":
			if cell != nil {
				cell.WriteString(runsOn)
			}
		case "td", "th", "field":
			if opens && cell != nil {
				return atLine(from, errNotRow)
			}
			if opens {
				cell = new(strings.Builder)
				row.names = appendName(row.names, token)
			}
			if closes && cell != nil {
				row.values, cell = append(row.values, cell.String()), nil
			}
		case "tr", "row":
			if err := t.addMarkedUp(row, from); err != nil {
				return atLine(from, err)
			}
			row, from = record{}, line
		}
		if len(row.values) > maxFields || len(row.names) > maxFields {
			return atLine(from, errNotRow)
		}
	}
	if !errors.Is(tokens.Err(), io.EOF) {
		return atLine(line, errors.New("a tag or text here is longer than 1 MiB; delete it, or export the table as CSV"))
	}
	if open || row.values != nil || cell != nil {
		return atLine(line, errors.New("the table is not closed, so rows may be missing; "+exportInstead))
	}
	return nil
}

func appendName(names []string, cell html.Token) []string {
	for _, a := range cell.Attr {
		if cell.Data == "field" && a.Key == "name" {
			return append(names, a.Val)
		}
	}
	return names
}

func (t *table) addMarkedUp(row record, line int) error {
	if row.names == nil {
		return t.add(row.values, line)
	}
	if len(row.names) != len(row.values) {
		return errNotRow
	}
	return t.addRecord(row, line)
}
