package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
	noteRole
	schemaRole
	roleCount
)

// roles maps column names to roles. A name gets valueRole only if it is known to mean the highest ID that may have been
// issued. In some tables a current_id or next_id is far below that ID.
var roles = map[string]role{
	"key":            keyRole,
	"biztag":         keyRole,
	"biztype":        keyRole,
	"value":          valueRole,
	"maxid":          valueRole,
	"delta":          deltaRole,
	"remainder":      remainderRole,
	"token":          tokenRole,
	"keyhex":         keyHexRole,
	"ttlseconds":     ttlRole,
	"incrdnumbering": noteRole,
}

// stepColumns are the names of columns that give the size of a block of IDs. In a table with such a column, any value
// but a max_id may be only the first ID of a block.
var stepColumns = map[string]bool{
	sequenceStep: true, "increment": true, "incrementval": true, "incrementvalue": true, "incrementsize": true, "incrementlevel": true, "incrementstep": true,
	"numberincrement": true, "inc": true, "incr": true, "stepvalue": true,
	"step": true, "stepsize": true, "blocksize": true, "batchsize": true, "allocationsize": true,
}

// sequenceStep is the step of a database's sequence, which the key takes as its stride.
const sequenceStep = "incrementby"

// roleSets are tried in order. All names of a header must come from one set.
var roleSets = []map[string]role{
	roles,
	// Hibernate's generators issue no ID above next_val, and some of them issue that one.
	{"sequencename": keyRole, "nextval": valueRole},
	// PostgreSQL's view pg_sequences.
	{"schemaname": schemaRole, "sequencename": keyRole, "lastvalue": valueRole},
}

// columnNames are those of --key-column and --value-column. Each replaces the
// known names of its role, unless it is empty.
type columnNames struct{ key, value string }

func (n columnNames) errNoHeader() error {
	if n == (columnNames{}) {
		return errors.New("no header names a key column (key, biz_tag or biz_type) and a value column (value or max_id), " +
			"or token and biz_type; add a first line such as key,value, or name the columns with --key-column and --value-column")
	}
	return fmt.Errorf("no header names both %s and %s; check --key-column and --value-column",
		cmp.Or(n.key, "a key column (key, biz_tag or biz_type)"), cmp.Or(n.value, "a value column (value or max_id)"))
}

func (n columnNames) role(name string, known map[string]role) (role, bool) {
	switch r, ok := known[name]; {
	case n.key != "" && name == columnName(n.key):
		return keyRole, true
	case n.value != "" && name == columnName(n.value):
		return valueRole, true
	case n.key != "" && (r == keyRole || r == keyHexRole || r == schemaRole), n.value != "" && (r == valueRole || r == tokenRole):
		return 0, false
	default:
		return r, ok
	}
}

// A header says where the columns of a table are.
type header struct {
	width   int
	columns [roleCount]int // from 1; 0 for a column that the table lacks
	// steps has the indexes, from 0, of the stepColumns that apply to the value. strides means that the first is a
	// sequenceStep.
	steps   []int
	strides bool
}

// places lists the columns that mean something, from 0.
func (h *header) places() []int {
	places := slices.Clone(h.steps)
	for _, column := range h.columns {
		if column != 0 {
			places = append(places, column-1)
		}
	}
	return places
}

// roleAt returns the role of the column at an index, or -1.
func (h *header) roleAt(place int) role { return role(slices.Index(h.columns[:], place+1)) }

// findSteps fills in steps. The value column must already be chosen.
func (h *header) findSteps(cells []string) {
	if !h.has(valueRole) || columnName(h.cell(cells, valueRole)) == "maxid" {
		return
	}
	for i, cell := range cells {
		switch name := columnName(cell); {
		case !stepColumns[name] || h.roleAt(i) >= 0:
		case name == sequenceStep:
			h.steps, h.strides = slices.Insert(h.steps, 0, i), true
		default:
			h.steps = append(h.steps, i)
		}
	}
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
func (n columnNames) parseHeader(cells []string) (*header, error) {
	for _, cell := range cells {
		if isDigits(strings.TrimSpace(cell)) {
			return nil, nil // A row, even if its key is "key" and its description "value".
		}
	}
	for _, known := range roleSets {
		if h, err := n.headerOf(cells, known); h != nil || err != nil {
			return h, err
		}
	}
	return nil, nil
}

// headerOfPair takes two columns for a key and a value, in that order unless a name tells otherwise.
// It returns nil if a flag names neither of them.
func (n columnNames) headerOfPair(cells []string) *header {
	h := &header{width: 2}
	h.columns[keyRole], h.columns[valueRole] = 1, 2
	for i, cell := range cells {
		if r, ok := n.role(columnName(cell), roles); ok && (r == keyRole || r == valueRole) {
			h.columns[r], h.columns[keyRole+valueRole-r] = i+1, 2-i
		}
	}
	for r, chosen := range []string{keyRole: n.key, valueRole: n.value} {
		if chosen != "" && columnName(chosen) != columnName(h.cell(cells, role(r))) {
			return nil
		}
	}
	return h
}

func (n columnNames) headerOf(cells []string, known map[string]role) (*header, error) {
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
		r, ok := n.role(name, known)
		if !ok {
			continue
		}
		if h.has(r) {
			conflict = fmt.Errorf("the columns %q and %q mean the same, so either could be the right one; remove one, or choose with --key-column and --value-column",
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
	case !h.has(keyRole) && !h.has(keyHexRole) || !h.has(valueRole) && !h.has(tokenRole):
		return nil, nil
	case conflict != nil:
		return nil, conflict
	case h.has(valueRole) && h.has(tokenRole):
		return nil, errors.New("the table has both counters and tokens; export tiny_id_info and tiny_id_token separately")
	case h.has(deltaRole) != h.has(remainderRole):
		return nil, errors.New("the table has only one of the columns delta and remainder; export both, or neither if every ID may be issued")
	}
	h.findSteps(cells)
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
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
