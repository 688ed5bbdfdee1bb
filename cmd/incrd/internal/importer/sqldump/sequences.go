package sqldump

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// A sequence is one of PostgreSQL or MariaDB, or that of an identity column.
type sequence struct {
	// Its Increment is 1 unless the dump has defined it, and its Position counts only if it is positioned.
	schema.Sequence
	line                int
	defined, positioned bool
	// start is nil unless the dump gives it.
	start   *int64
	minimum int64
}

// A columnDefault says that a sequence fills a column, or is owned by it.
type columnDefault struct {
	table    *table
	column   string
	sequence schema.Name
}

var errSetval = errors.New("this setval has no plain name and number, so only the database knows its result; import from there, or from pg_dump's output")

func (r *reader) sequence(name schema.Name) *sequence {
	s := r.sequences[name]
	if s == nil {
		s = &sequence{Sequence: schema.Sequence{Name: name, Increment: 1}, line: r.errorLine, minimum: 1}
		r.sequences[name], r.sequenceList = s, append(r.sequenceList, s)
		r.definitions++
	}
	return s
}

func (r *reader) defineSequence(ts tokens) error {
	if ts.has("ENGINE") {
		r.learn(mysql)
	}
	r.learn(standard)
	s := r.sequence(r.name(&ts))
	if owner, ok := ts.after("OWNED", "BY"); ok && owner.at(1).is(".") {
		if owner.at(3).is(".") {
			owner = owner[2:] // The table is in the sequence's schema.
		}
		t := r.table(schema.Name{Database: s.Database, Schema: s.Schema, Name: r.identifier(owner.at(0))})
		r.defaults = append(r.defaults, columnDefault{t, r.identifier(owner.at(2)), s.Name})
		r.definitions++
	}
	if ts.at(0).isAny("OWNED", "OWNER") {
		return nil
	}
	return s.readOptions(ts)
}

func (s *sequence) readOptions(ts tokens) error {
	s.defined = true
	for len(ts) > 0 {
		option := ts.pop()
		if option.isAny("NO", ".") {
			ts.pop()
		}
		if s.Cycles = s.Cycles || option.is("CYCLE"); !option.isAny("INCREMENT", "MINVALUE", "START", "RESTART") {
			continue
		}
		ts.skipAny("BY", "WITH", "=")
		switch n, err := ts.integer(); {
		case err != nil:
			return fmt.Errorf("an option of the sequence %q has no 64-bit number; import from the database", s.Name.Name)
		case option.is("INCREMENT"):
			s.Increment = n
		case option.is("MINVALUE"):
			s.minimum = n
		case option.is("START"):
			s.start = &n
		default:
			s.position(n, false)
		}
	}
	return nil
}

// position keeps the furthest, since joined dumps may hold a sequence twice.
func (s *sequence) position(value int64, called bool) {
	if !s.positioned || value > s.Position || value == s.Position && called {
		s.positioned, s.Position, s.Used = true, value, called
	}
}

// defineSequenceTable reads a sequence that a tool has dumped as the table in which MariaDB keeps it.
func (r *reader) defineSequenceTable(t *table) {
	s := r.sequence(t.Name)
	s.defined, t.opened = true, true
	t.reading = &schema.Reading{Take: func(_ int, row []schema.Value) (err error) {
		read := func(column string) (n int64) {
			if i := t.place(column); i < 0 {
				err = strconv.ErrSyntax
			} else if err == nil {
				n, err = strconv.ParseInt(row[i].Text, 10, 64)
			}
			return n
		}
		s.position(read("next_not_cached_value"), false)
		s.Increment, s.minimum, s.Highest = read("increment"), read("minimum_value"), read("maximum_value")
		s.Cycles, s.Wrapped = read("cycle_option") != 0, read("cycle_count") > 0
		if err != nil {
			return fmt.Errorf("the sequence %q lacks a 64-bit number; import from the database", s.Name.Name)
		}
		return nil
	}}
}

// readDefault notes a column's default that is just a sequence's next value.
func (r *reader) readDefault(t *table, column string, value tokens) {
	value.skipAny("(")
	value.accept("pg_catalog", ".")
	var (
		name schema.Name
		ok   bool
	)
	if value.accept("NEXT", "VALUE", "FOR") {
		name, ok = r.name(&value), true
	} else if value.accept("nextval", "(") {
		argument := value.list()[0]
		argument.skipAny("(")
		name, ok = r.sequenceName(argument)
	}
	if ok && (value.at(0).kind != symbol || value.at(0).isAny(")", ":")) {
		r.defaults = append(r.defaults, columnDefault{t, column, name})
		r.definitions++
	}
}

// sequenceName reads the first argument of nextval or setval.
func (r *reader) sequenceName(ts tokens) (name schema.Name, ok bool) {
	if !ts.at(0).isName() {
		// PostgreSQL takes the name as a string, in which it is quoted as anywhere else.
		text := literal(ts)
		if text.Kind != schema.Text {
			return name, false
		}
		r.dialect = standard
		ts = tokenize(text.Text)
	}
	r.learn(mysql)
	name = r.name(&ts)
	return name, len(ts) == 0
}

// evaluate reads a SELECT or a DO.
func (r *reader) evaluate(ts tokens) error {
	if mayTakeIDs(ts) {
		r.doubtStatement()
	}
	for {
		rest, ok := ts.after("setval", "(")
		if !ok {
			return nil
		}
		ts = rest
		if err := r.setval(ts.list()); err != nil {
			return err
		}
	}
}

// mayTakeIDs finds a block of code, or a call of a function that is not known to leave counters alone.
func mayTakeIDs(ts tokens) bool {
	for i, t := range ts {
		if t.isName() && ts.at(i+1).is("(") && !t.isAny("setval", "set_config", "count", "max", "min", "sum", "IN", "FROM", "AND", "OR", "WHERE") {
			return true
		}
	}
	return ts.at(0).kind == plainString && strings.Contains(ts.at(0).text, ";") || ts.at(0).is("LANGUAGE")
}

func (r *reader) setval(args []tokens) error {
	if len(args) < 2 {
		return errSetval
	}
	name, ok := r.sequenceName(args[0])
	value, err := args[1].integer()
	if !ok || err != nil || len(args[1]) > 0 && !args[1][0].is(":") {
		return errSetval
	}
	called := true
	if len(args) > 2 {
		switch strings.ToLower(args[2].at(0).text) {
		case "false", "f", "0":
			called = false
		}
	}
	r.hasData = true
	r.sequence(name).position(value, called)
	return nil
}

func never() bool { return false }

func tokenize(text string) tokens {
	var r reader
	r.reader, r.delimiter, r.dialect = bufio.NewReader(strings.NewReader(text)), ";", standard
	r.next()
	ts, _ := r.collect(never)
	return ts
}
