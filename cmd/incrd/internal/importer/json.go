package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxJSONDepth = 100
	// nested stands for an array or object in a cell, and is no key or value.
	nested = "\ufffc"
)

// outsideJSON matches code fences, and the marks of files joined by cat. No string has a line break.
var outsideJSON = regexp.MustCompile("(^|\n)(\ufeff|```\\w*)")

// mongoWrappers are the names under which MongoDB's extended JSON puts a number or an ID, as text.
var mongoWrappers = []string{"$numberLong", "$numberInt", "$numberDouble", "$numberDecimal", "$oid"}

var errMixedRows = errors.New("this lacks the columns that the rows beside it have; complete it, or delete it if it is no counter")

// A jsonReader finds rows wherever they are, since each tool wraps them in its own way: objects that have the columns
// of a header, or arrays below an array that is one. A text that is one object of integers maps keys to values.
type jsonReader struct {
	table   *table
	text    string
	decoder *json.Decoder

	line   int
	offset int64 // up to which line has been counted
}

// A jsonValue is what a value means to the array or object around it.
type jsonValue struct {
	cell   string
	isRow  bool
	record record // of an array or object that is no row; an array has no names
	line   int
}

func readJSON(text string, t *table) error {
	t.untrimmed = true
	text = outsideJSON.ReplaceAllString(text, "$1")
	r := jsonReader{table: t, text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	top, err := r.items(0)
	if _, extra := r.decoder.Token(); err == nil && !errors.Is(extra, io.EOF) {
		err = r.broken()
	}
	if err != nil || t.header != nil {
		return err
	}
	if len(top) == 1 && isKeyMap(top[0].record, t.names) {
		return r.addKeyMap(top[0])
	}
	return t.names.errNoHeader()
}

func (r *jsonReader) broken() error {
	return atLine(r.here(), errors.New("this is not valid JSON, as when it is cut short or has a comment, a NaN or a comma too many; export it again"))
}

func (r *jsonReader) here() int {
	offset := r.decoder.InputOffset()
	r.line += strings.Count(r.text[r.offset:offset], "\n")
	r.offset = offset
	return r.line
}

func (r *jsonReader) value(depth int) (jsonValue, error) {
	token, err := r.decoder.Token()
	if err != nil || depth > maxJSONDepth {
		return jsonValue{}, r.broken()
	}
	v := jsonValue{line: r.here()}
	switch token := token.(type) {
	case string:
		v.cell = token
	case json.Number:
		v.cell = token.String()
	case bool:
		v.cell = strconv.FormatBool(token)
	case json.Delim:
		v.cell = nested
		if token == '{' {
			err = r.object(&v, depth+1)
		} else {
			err = r.array(&v, depth+1)
		}
		if _, unclosed := r.decoder.Token(); err == nil && unclosed != nil {
			err = r.broken()
		}
	}
	return v, err
}

func (r *jsonReader) object(v *jsonValue, depth int) error {
	for r.decoder.More() {
		name, err := r.value(depth)
		if err != nil {
			return err
		}
		member, err := r.value(depth)
		if err != nil {
			return err
		}
		v.record.names, v.record.values = append(v.record.names, name.cell), append(v.record.values, member.cell)
		if len(v.record.names) > maxEntries {
			return atLine(v.line, fmt.Errorf("the object has more than %d members; import it in parts", maxEntries))
		}
	}
	if len(v.record.names) == 1 && slices.Contains(mongoWrappers, v.record.names[0]) {
		v.cell, v.record = v.record.values[0], record{}
		return nil
	}
	h, err := r.table.names.parseHeader(v.record.names)
	if v.isRow = h != nil; v.isRow {
		err = r.table.addRecord(v.record, v.line)
	}
	if err != nil {
		return atLine(v.line, err)
	}
	return nil
}

func (r *jsonReader) array(v *jsonValue, depth int) error {
	items, err := r.items(depth)
	for _, item := range items {
		v.record.values = append(v.record.values, item.cell)
	}
	return err
}

// items reads the values of an array or of the whole text, and returns the first
// of those that are no rows. Either all are rows or none is.
func (r *jsonReader) items(depth int) ([]jsonValue, error) {
	var (
		others  []jsonValue
		columns []string // if the first item is an array that names them
		rows    bool
	)
	for r.decoder.More() {
		item, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		isArray := item.cell == nested && item.record.names == nil
		switch {
		case item.isRow:
			rows = true
		case columns != nil && isArray && len(item.record.values) == len(columns):
			if err := r.table.addRecord(record{columns, item.record.values}, item.line); err != nil {
				return nil, atLine(item.line, err)
			}
		case isArray && !rows && others == nil && r.isHeader(item.record.values):
			columns, rows = item.record.values, true
		case len(others) < maxFields:
			others = append(others, item)
		}
		if rows && others != nil {
			return nil, atLine(others[0].line, errMixedRows)
		}
	}
	return others, nil
}

func (r *jsonReader) isHeader(cells []string) bool {
	h, _ := r.table.names.parseHeader(cells)
	return h != nil
}

// isKeyMap leaves out what may be one row of a table with an unknown header.
func isKeyMap(rec record, names columnNames) bool {
	isColumn := func(name string) bool { _, known := roles[columnName(name)]; return known }
	isText := func(cell string) bool { _, err := parseNumber(cell); return errors.Is(err, errNotNumber) }
	return rec.names != nil && names == columnNames{} && !slices.ContainsFunc(rec.names, isColumn) && !slices.ContainsFunc(rec.values, isText)
}

func (r *jsonReader) addKeyMap(v jsonValue) error {
	columns := []string{"key", "value"}
	for i, key := range v.record.names {
		if err := r.table.addRecord(record{columns, []string{key, v.record.values[i]}}, v.line); err != nil {
			return fmt.Errorf("member %d: %w", i+1, err)
		}
	}
	return nil
}
