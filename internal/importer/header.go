package importer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// A role is what a column means to an import.
type role int

const (
	keyRole role = iota
	valueRole
	deltaRole
	remainderRole
	tokenRole
	keyHexRole
	ttlRole
	roleCount
)

// roles holds only names that are known to mean the highest ID which may have
// been issued. In some tables a current_id or next_id is far below that.
var roles = map[string]role{
	"key":        keyRole,
	"biztag":     keyRole,
	"biztype":    keyRole,
	"value":      valueRole,
	"maxid":      valueRole,
	"delta":      deltaRole,
	"remainder":  remainderRole,
	"token":      tokenRole,
	"keyhex":     keyHexRole,
	"ttlseconds": ttlRole,
}

var errNoHeader = errors.New("no header names a key column (key, biz_tag or biz_type) and a value column (value or max_id), " +
	"or token and biz_type; add a first line such as key,value, or rename the columns")

// A header says where the columns of a table are.
type header struct {
	width   int
	columns [roleCount]int // from 1; 0 for a column that the table lacks
}

func (h *header) has(r role) bool { return h.columns[r] != 0 }

// cell is empty for a column that the table lacks.
func (h *header) cell(cells []string, r role) string {
	if !h.has(r) {
		return ""
	}
	return cells[h.columns[r]-1]
}

// parseHeader returns nil, and no error, for cells that are not a header.
func parseHeader(cells []string) (*header, error) {
	for _, cell := range cells {
		if isDigits(strings.TrimSpace(cell)) {
			return nil, nil // A row, even if its key is "key" and its description "value".
		}
	}

	var (
		h        header
		tinyid   bool
		conflict error
	)
	for i, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			h.width = i + 1
		}
		name := columnName(cell)
		r, known := roles[name]
		if !known {
			continue
		}
		if h.has(r) {
			conflict = fmt.Errorf("the columns %q and %q mean the same, so either could be the right one; remove or rename the other",
				h.cell(cells, r), cell)
		}
		h.columns[r] = i + 1
		tinyid = tinyid || name == "biztype"
	}
	if !tinyid {
		h.columns[tokenRole] = 0 // Only Tinyid's tokens are meant to be passwords.
	}
	if !h.has(keyHexRole) {
		h.columns[ttlRole] = 0 // Only in incrd's own exports is it known to be the counter's.
	}

	switch {
	case !h.has(keyRole) || !h.has(valueRole) && !h.has(tokenRole):
		return nil, nil
	case conflict != nil:
		return nil, conflict
	case h.has(valueRole) && h.has(tokenRole):
		return nil, errors.New("the table has both counters and tokens; export tiny_id_info and tiny_id_token separately")
	case h.has(deltaRole) != h.has(remainderRole):
		return nil, errors.New("the table has only one of the columns delta and remainder; export both, or neither if every ID may be issued")
	}
	return &h, nil
}

// columnName makes max_id, `MAX_ID`, maxId and Max Id the same.
func columnName(cell string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, cell)
}

// checkWidth refuses a row whose cells may have slid into other columns.
func (h *header) checkWidth(cells []string) error {
	switch {
	case len(cells) < h.width:
		return fmt.Errorf("the row has %d of the header's %d columns, so it may be cut short; complete it, or delete it if it is not a row",
			len(cells), h.width)
	case !isBlank(cells[h.width:]):
		return fmt.Errorf("the row has %d columns and the header %d, as when a number or text holds the separator; put that cell in quotes",
			len(cells), h.width)
	}
	return nil
}

func isBlank(cells []string) bool {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			return false
		}
	}
	return true
}
