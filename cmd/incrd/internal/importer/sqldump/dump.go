// Package sqldump describes the SQL dumps of MySQL, MariaDB, PostgreSQL and SQLite to a schema.Sink.
//
// It reads a stream, and its memory grows only with the number of tables. It splits statements exactly as the database
// would, so that nothing in a string, a comment or a routine is taken for one. Each statement is then followed, or
// cannot raise a counter, or is passed on as a doubt.
package sqldump

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

const (
	// maxStatementBytes bounds the tokens of a statement, apart from an INSERT's rows.
	maxStatementBytes = 8 << 20
	// maxDefinitions bounds the tables, columns and sequences of a dump together.
	maxDefinitions = 5_000_000
)

// These begin the statements that a dump or a script may have.
var (
	followedVerbs = strings.Fields("SET CREATE ALTER SELECT DO COPY UPDATE LOCK BEGIN PRAGMA")
	// harmlessVerbs change no row and no sequence, or only remove some.
	harmlessVerbs = strings.Fields(`DROP DELETE TRUNCATE UNLOCK COMMENT GRANT REVOKE START COMMIT END ROLLBACK SAVEPOINT RELEASE ANALYZE VACUUM
		OPTIMIZE REINDEX CLUSTER REFRESH FLUSH RESET CHANGE STOP INSTALL UNINSTALL SECURITY REASSIGN PREPARE DEALLOCATE SHOW DESC DESCRIBE EXPLAIN`)
	// Only a database can tell what opaqueVerbs do.
	opaqueVerbs = strings.Fields("CALL EXECUTE WITH MERGE LOAD IMPORT RENAME")
	verbs       = slices.Concat(followedVerbs, harmlessVerbs, opaqueVerbs)

	// opaqueCommands are those of psql and mysql that run statements from elsewhere.
	opaqueCommands = strings.Fields("i ir include include_relative copy gexec ! .")
)

var (
	mysqlMarks    = regexp.MustCompile(`(?i)\bAUTO_INCREMENT\b|\bENGINE ?=`)
	postgresMarks = regexp.MustCompile(`(?i)\w"?\s+(big|small)?serial\d?\b|\bnextval\('|\bAS IDENTITY\b`)
)

var errUnended = errors.New("another statement begins within this one; add the closing ; above that")

// A Sink is also told when a dump declares a character set other than UTF-8.
type Sink interface {
	schema.Sink
	LegacyCharset()
	// ShareEnd is the only Ceiling other than the largest integer. Rows may come before the name of what fills them.
	ShareEnd() int64
}

type reader struct {
	lexer
	sink     Sink
	shareEnd int64 // the sink's

	// likely is the dialect that the start of the file suggests. Until one is certain, it tells how to read names and SERIAL.
	likely dialect

	database, schema string
	// keepsZero means that an ID of 0 is stored, and does not ask for the next.
	keepsZero bool
	// hasData means that the dump is more than a schema.
	hasData bool

	// The lists are in the order of the file.
	tables       map[schema.Name]*table
	tableList    []*table
	sequences    map[schema.Name]*sequence
	sequenceList []*sequence
	defaults     []columnDefault
	definitions  int

	errorLine int // where the present statement or row began
	// byTool means that a dump tool has written the present statement, and not a person.
	byTool bool
}

// Read passes a whole dump to a sink. Its errors name a line, and quote no row.
func Read(from io.Reader, sink Sink) error {
	r := reader{sink: sink, shareEnd: sink.ShareEnd(), tables: make(map[schema.Name]*table), sequences: make(map[schema.Name]*sequence)}
	r.reader, r.line, r.delimiter, r.kind = bufio.NewReader(from), 1, ";", endOfStatement
	head, _ := r.reader.Peek(r.reader.Size()) // The lexer meets any error again.
	if mysqlMarks.Match(head) {
		r.likely = mysql
	} else if postgresMarks.Match(head) {
		r.likely = standard
	}
	for r.kind != endOfInput {
		r.skipFiller()
		r.errorLine, r.byTool = r.line, r.inCode || r.unfinished != 0
		r.next()
		defines := r.isWord("CREATE") || r.isWord("ALTER")
		err := r.statement()
		if r.takesID && !defines {
			r.doubtStatement()
		}
		r.takesID = false
		if r.err != nil {
			err = r.err // Any other is its effect.
		} else if r.definitions > maxDefinitions {
			err = fmt.Errorf("the dump has more than %d columns and sequences; dump fewer databases at a time", maxDefinitions)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.errorLine, err)
		}
	}
	if r.unfinished != 0 {
		return fmt.Errorf("line %d: the dump that begins here lacks the comment that its tool writes last, so it may be cut short; "+
			"dump again, or add the line \"-- Dump completed\" if you have shortened it", r.unfinished)
	}
	return r.passCounters()
}

// doubtStatement raises a doubt about the present statement, which may move a counter. A dump tool's own statements are
// exempt, since tools use such statements only for settings.
func (r *reader) doubtStatement() {
	if !r.byTool {
		r.sink.Doubt(schema.Statement(r.errorLine), "is a statement whose effect on counters only a database can tell; "+
			"load the file into one, and import that")
	}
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
	case r.isWord("SOURCE"):
		r.restOfLine()
		r.kind = endOfStatement
		r.doubtStatement()
		return nil
	case r.kind == word && (r.at(0) == ':' || r.isWord("Enter")): // A tool's message, saved with its output.
		r.restOfLine()
		r.kind = endOfStatement
		return nil
	case !r.token().isAny(verbs...) && !r.ended():
		return errors.New("no SQL statement begins like this, so the one below could be missed; delete the line, or start it with --")
	}
	standIn := r.inCode // mysqldump makes a table for each view, until it can make the view.
	ts, whole := r.collect(r.passBodies())
	if r.kind == endOfInput {
		return errCut
	}
	switch first := ts.pop(); {
	case first.is("CREATE") && !standIn:
		return r.create(ts, whole)
	case first.is("ALTER"):
		return r.alter(ts)
	case first.isAny("SELECT", "DO"):
		return r.evaluate(ts)
	case first.is("COPY"):
		return r.copy(ts)
	case first.is("UPDATE"):
		r.update(ts)
	case first.is("LOCK") && ts.accept("TABLES"): // mysqldump writes it even for a table without rows.
		r.table(r.name(&ts)).loaded, r.hasData = true, true
	case first.is("SET"):
		r.set(ts)
	case first.is("PRAGMA"), first.is("BEGIN") && ts.accept("TRANSACTION") && r.dialect == unknownDialect:
		r.learnSQLite()
	case first.isAny(opaqueVerbs...):
		r.doubtStatement()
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
// semicolons within PostgreSQL's rules and BEGIN ATOMIC, and SQLite's triggers, which end no statement.
func (r *reader) passBodies() func() bool {
	parentheses, blocks, afterBegin, inTrigger := 0, 0, false, false
	return func() bool {
		switch {
		case r.isSymbol('('):
			parentheses++
		case r.isSymbol(')'):
			parentheses--
		case r.sqlite && parentheses == 0 && r.isWord("TRIGGER"):
			inTrigger = true
		case afterBegin && r.isWord("ATOMIC"), inTrigger && r.isWord("BEGIN"), blocks > 0 && r.isWord("CASE"):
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
	case forPsql && slices.Contains(opaqueCommands, command):
		r.doubtStatement()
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
	if slices.ContainsFunc(ts, func(t token) bool { return strings.Contains(t.text, "NO_AUTO_VALUE_ON_ZERO") }) {
		r.keepsZero = true
	}
	if ts.has("auto_increment_increment") || ts.has("insert_id") {
		r.doubtStatement()
	}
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
		r.sink.LegacyCharset()
	}
}

// name consumes a name, with its schema if it has one.
func (r *reader) name(ts *tokens) schema.Name {
	n := schema.Name{Database: r.database, Schema: r.schema}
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
	if t.kind != word || cmp.Or(r.dialect, r.likely) != standard || r.sqlite {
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
