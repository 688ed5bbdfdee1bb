// Package sqldump finds what counts in the SQL dumps of MySQL, MariaDB and
// PostgreSQL: auto-increments, sequences, and the rows of chosen tables.
//
// It reads a stream, and its memory grows only with the number of tables. It
// splits statements exactly as the database would, so that nothing in a string,
// a comment or a routine is taken for one, and skips those that it has no use for.
package sqldump

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	// maxStatementBytes bounds the tokens of a statement, apart from an INSERT's rows.
	maxStatementBytes = 8 << 20
	// maxDefinitions bounds the tables, columns and sequences of a dump together.
	maxDefinitions = 5_000_000
)

// verbs begin the statements that a dump or a script may have.
var verbs = strings.Fields(`SET CREATE ALTER DROP SELECT DO COPY UPDATE DELETE TRUNCATE LOCK UNLOCK COMMENT GRANT REVOKE
	BEGIN START COMMIT END ROLLBACK SAVEPOINT RELEASE PRAGMA ANALYZE VACUUM OPTIMIZE REINDEX CLUSTER REFRESH FLUSH RESET
	CHANGE STOP INSTALL UNINSTALL RENAME SECURITY REASSIGN IMPORT PREPARE EXECUTE DEALLOCATE CALL WITH SHOW DESC DESCRIBE EXPLAIN`)

var errUnended = errors.New("another statement begins within this one; add the closing ; above that")

// A Name is that of a table or sequence.
type Name struct {
	// Database is PostgreSQL's, where a dump has several.
	Database string
	// Schema is PostgreSQL's schema or MySQL's database. It is empty for
	// the schema public, or if the dump does not say.
	Schema string
	Name   string
}

// A Dump is what Read has found, in the order of the file.
type Dump struct {
	MySQL bool
	// Signed tells that it has the opening comments of a dump tool, which leaves nothing out.
	Signed    bool
	Tables    []*Table
	Sequences []*Sequence
	// Charset is the last one declared that is not UTF-8, if any.
	Charset string
}

// Rows chooses the tables to read. It is asked at each INSERT and COPY, and
// returns nil or a function that takes the rows. The columns are nil if the dump
// does not name them.
type Rows func(d *Dump, table Name, columns []string) (func(line int, row []Value) error, error)

type reader struct {
	lexer
	dump Dump
	rows Rows

	database, schema string
	tables           map[Name]*Table
	sequences        map[Name]*Sequence
	definitions      int
	errorLine        int // where the present statement or row began
}

// Read reads a whole dump. Its errors name a line, and quote no row.
func Read(from io.Reader, rows Rows) (*Dump, error) {
	r := reader{rows: rows, tables: make(map[Name]*Table), sequences: make(map[Name]*Sequence)}
	r.reader, r.line, r.delimiter, r.kind = bufio.NewReader(from), 1, ";", endOfStatement
	for r.kind != endOfInput {
		r.skipFiller()
		r.errorLine = r.line
		r.next()
		err := r.statement()
		if r.err != nil {
			err = r.err // Any other is its effect.
		} else if r.definitions > maxDefinitions {
			err = fmt.Errorf("the dump has more than %d columns and sequences; dump fewer databases at a time", maxDefinitions)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.errorLine, err)
		}
	}
	if r.unfinished != 0 {
		return nil, fmt.Errorf("line %d: the dump that begins here lacks the comment that its tool writes last, so it may be cut short; "+
			"dump again, or add the line \"-- Dump completed\" if you have shortened it", r.unfinished)
	}
	r.dump.MySQL, r.dump.Signed = r.dialect == mysql, r.signed
	return &r.dump, nil
}

// statement starts at a statement's first token, and stops at its delimiter.
func (r *reader) statement() error {
	switch {
	case !r.inStatement():
		return nil
	case r.isWord("DELIMITER") || r.isSymbol('\\'):
		return r.clientCommand()
	case r.isWord("INSERT") || r.isWord("REPLACE"):
		return r.insert()
	case r.isWord("USE"): // mysql needs no delimiter after it.
		r.learn(mysql)
		r.next()
		r.schema, r.kind = string(r.text), endOfStatement
		return nil
	case r.kind == word && (r.at(0) == ':' || r.isWord("Enter")): // A tool's message, saved with its output.
		r.restOfLine()
		r.kind = endOfStatement
		return nil
	case !r.token().isAny(verbs...) && !r.ended():
		return errors.New("no SQL statement begins like this, so the one below could be missed; delete the line, or start it with --")
	}
	ts, whole := r.collect(r.passBodies())
	if r.kind == endOfInput {
		return errCut
	}
	switch first := ts.pop(); {
	case first.is("CREATE"):
		return r.create(ts, whole)
	case first.is("ALTER"):
		return r.alter(ts)
	case first.isAny("SELECT", "DO"):
		return r.setval(ts)
	case first.is("COPY"):
		return r.copy(ts)
	case first.is("UPDATE"):
		if ts.skipAny("ONLY", "IGNORE", "LOW_PRIORITY"); r.table(r.name(&ts)).read {
			return errors.New("an UPDATE changes a table of counters, so its rows above are not final; import from the database, or from a dump of it")
		}
	case first.is("SET"):
		r.set(ts)
	case first.is("PRAGMA"):
		r.learn(standard)
	}
	return nil
}

// collect returns the tokens up to the delimiter or stop, and whether all were kept.
func (r *reader) collect(stop func() bool) (ts tokens, whole bool) {
	const tokenOverhead = 32
	size := 0
	for ; r.inStatement() && !stop(); r.next() {
		size += len(r.text) + tokenOverhead
		if size <= maxStatementBytes {
			ts = append(ts, r.token())
		}
	}
	return ts, size <= maxStatementBytes
}

// passBodies returns a stop for collect that never stops. Instead it hides the
// semicolons within PostgreSQL's rules and BEGIN ATOMIC, which end no statement.
func (r *reader) passBodies() func() bool {
	parentheses, blocks, afterBegin := 0, 0, false
	return func() bool {
		switch {
		case r.isSymbol('('):
			parentheses++
		case r.isSymbol(')'):
			parentheses--
		case afterBegin && r.isWord("ATOMIC"), blocks > 0 && r.isWord("CASE"):
			blocks++
		case blocks > 0 && r.isWord("END"):
			blocks--
		}
		afterBegin = r.isWord("BEGIN")
		r.inBody = r.dialect == standard && (parentheses > 0 || blocks > 0)
		return false
	}
}

// clientCommand reads a line that is meant for mysql or psql, and has no delimiter.
func (r *reader) clientCommand() error {
	forPsql := r.kind == symbol
	r.restOfLine()
	r.kind = endOfStatement
	line := strings.TrimSpace(string(r.text))
	switch command, argument, _ := strings.Cut(line, " "); {
	case forPsql && (command == "connect" || command == "c"):
		r.database, r.schema = argument, ""
	case forPsql:
	case line == "":
		return errors.New("DELIMITER names none; dump again")
	default:
		r.learn(mysql)
		r.delimiter = command
	}
	return nil
}

func (r *reader) set(ts tokens) {
	ts.skipAny("SESSION", "LOCAL")
	setting := ts.pop()
	ts.skipAny("=", "TO")
	value := strings.ToLower(ts.at(0).text)
	switch {
	case setting.is("standard_conforming_strings"):
		r.dialect, r.alwaysEscapes = standard, value == "off"
	case setting.is("search_path"):
		r.learn(standard)
		r.schema = r.identifier(ts.at(0))
	case setting.is("client_encoding"):
		r.learn(standard)
		r.setCharset(value)
	case setting.is("NAMES"):
		r.learn(mysql)
		r.setCharset(value)
	}
}

func (r *reader) setCharset(name string) {
	r.doubleByte = false
	switch name {
	case "gbk", "gb18030", "big5", "sjis", "cp932":
		r.doubleByte = r.dialect == mysql || r.alwaysEscapes
	case "binary", "sql_ascii", "unicode": // Nothing is converted.
		return
	}
	if !strings.HasPrefix(name, "utf") {
		r.dump.Charset = name
	}
}

// name consumes a name, with its schema if it has one.
func (r *reader) name(ts *tokens) Name {
	n := Name{Database: r.database, Schema: r.schema}
	last := ts.pop()
	for ts.accept(".") {
		if last.text == "public" {
			r.learn(standard)
		}
		n.Schema, last = r.identifier(last), ts.pop()
	}
	n.Name = r.identifier(last)
	if n.Schema == "public" && r.dialect == standard {
		n.Schema = ""
	}
	return n
}

// identifier folds a bare name as PostgreSQL does, which is only in ASCII.
func (r *reader) identifier(t token) string {
	if t.kind != word || r.dialect != standard {
		return t.text
	}
	name := []byte(t.text)
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			name[i] = c | 0x20
		}
	}
	return string(name)
}
