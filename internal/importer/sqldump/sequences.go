package sqldump

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
)

// A Sequence is one of PostgreSQL or MariaDB, or that of an identity column.
type Sequence struct {
	Name
	Line int
	// Increment is 1 unless the dump has Defined the sequence.
	Increment int64
	Defined   bool
	Cycles    bool
	// Positioned tells whether the dump gives Value, which has been issued if
	// Called, and otherwise comes next.
	Positioned, Called bool
	Value              int64
	// Owner is the table whose column it fills, or nil.
	Owner *Table

	column string
}

// HighestRow returns the highest value in the column that the sequence fills, or 0.
func (s *Sequence) HighestRow() int64 {
	if s.Owner == nil {
		return 0
	}
	return s.Owner.highest[strings.ToLower(s.column)]
}

var errSetval = errors.New("this setval has no plain name and number, so only the database knows its result; import from there, or from pg_dump's output")

func (r *reader) sequence(name Name) *Sequence {
	s := r.sequences[name]
	if s == nil {
		s = &Sequence{Name: name, Line: r.errorLine, Increment: 1}
		r.sequences[name], r.dump.Sequences = s, append(r.dump.Sequences, s)
		r.definitions++
	}
	return s
}

func (r *reader) defineSequence(ts tokens) error {
	if _, ok := ts.after("ENGINE"); ok {
		r.learn(mysql)
	}
	r.learn(standard)
	s := r.sequence(r.name(&ts))
	if owner, ok := ts.after("OWNED", "BY"); ok && owner.at(1).is(".") {
		if owner.at(3).is(".") {
			owner = owner[2:] // The table is in the sequence's schema.
		}
		s.Owner, s.column = r.table(Name{s.Database, s.Schema, r.identifier(owner.at(0))}), r.identifier(owner.at(2))
	}
	if ts.at(0).isAny("OWNED", "OWNER") {
		return nil
	}
	return s.readOptions(ts)
}

func (s *Sequence) readOptions(ts tokens) error {
	s.Defined = true
	for len(ts) > 0 {
		var err error
		switch option := ts.pop(); {
		case option.isAny("NO", "."):
			ts.pop()
		case option.is("CYCLE"):
			s.Cycles = true
		case option.is("INCREMENT"):
			ts.skipAny("BY", "=")
			s.Increment, err = ts.integer()
		case option.is("RESTART"):
			var next int64
			ts.skipAny("WITH", "=")
			next, err = ts.integer()
			s.position(next, false)
		}
		if err != nil {
			return fmt.Errorf("an option of the sequence %q has no 64-bit number; import from the database", s.Name.Name)
		}
	}
	return nil
}

// position keeps the furthest, since joined dumps may hold a sequence twice.
func (s *Sequence) position(value int64, called bool) {
	if !s.Positioned || value > s.Value || value == s.Value && called {
		s.Positioned, s.Value, s.Called = true, value, called
	}
}

func (r *reader) setval(ts tokens) error {
	for {
		rest, ok := ts.after("setval", "(")
		if !ok {
			return nil
		}
		ts = rest
		if err := r.setvalArguments(ts.list()); err != nil {
			return err
		}
	}
}

func (r *reader) setvalArguments(args []tokens) error {
	if len(args) < 2 {
		return errSetval
	}
	nameTokens := args[0]
	if !nameTokens.at(0).isName() {
		// PostgreSQL takes the name as a string, in which it is quoted as anywhere else.
		text := literal(nameTokens)
		if text.Kind != Text {
			return errSetval
		}
		r.dialect = standard
		nameTokens = tokenize(text.Text)
	}
	r.learn(mysql)
	name := r.name(&nameTokens)
	value, err := args[1].integer()
	if err != nil || len(nameTokens) > 0 || len(args[1]) > 0 && !args[1][0].is(":") {
		return errSetval
	}
	called := true
	if len(args) > 2 {
		switch strings.ToLower(args[2].at(0).text) {
		case "false", "f", "0":
			called = false
		}
	}
	r.sequence(name).position(value, called)
	return nil
}

func tokenize(text string) tokens {
	var r reader
	r.reader, r.delimiter, r.dialect = bufio.NewReader(strings.NewReader(text)), ";", standard
	r.next()
	ts, _ := r.collect(func() bool { return false })
	return ts
}
