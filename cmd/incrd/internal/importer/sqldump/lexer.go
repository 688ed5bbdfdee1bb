package sqldump

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A dialect says what a backslash in a string is. It is taken from the first
// thing in a dump that only one kind of database would write.
type dialect int

const (
	unknownDialect dialect = iota
	mysql
	standard // PostgreSQL's and SQLite's
)

type tokenKind int

const (
	endOfInput     tokenKind = iota
	endOfStatement           // the delimiter
	word                     // a keyword, a bare name, or a number
	quotedName
	plainString    // a backslash is itself
	mysqlString    // with MySQL's escapes
	postgresString // with PostgreSQL's
	unclearString  // has a backslash, and the dialect is unknown
	hexString
	symbol
)

// noBreakSpace is what a space may become in a copy from a web page.
const noBreakSpace = "\u00a0"

const nameDialect = "start the file with SET NAMES utf8mb4; if it is MySQL's, or with SET standard_conforming_strings = on; if it is PostgreSQL's"

var (
	errCut            = errors.New("the dump ends within this statement, so it may be cut short; dump again, or add the closing ; if it is whole")
	errUnclearQuote   = errors.New(`a string has \', which may or may not end it; ` + nameDialect)
	errDoubleByteText = errors.New("in this dump's character set, a backslash may be half of a character; dump again with --default-character-set=utf8mb4")

	spaces    = setOf(" \t\r\n\f")
	lineEnds  = setOf("\r\n")
	quoteEnds = map[byte]*byteSet{'\'': setOf(`'\`), '"': setOf(`"\`), '`': setOf("`\\")}
	digitEnds = setWhere(func(b byte) bool { return b < '0' || b > '9' })
	wordEnds  = setWhere(func(b byte) bool {
		return b == noBreakSpace[0] || b < utf8.RuneSelf && b != '_' && digitEnds[b] && (b|0x20 < 'a' || b|0x20 > 'z')
	})
	dollarQuote = regexp.MustCompile(`^\$([A-Za-z_]\w*)?\$`)

	// A dump that has an openingComment must end with a closingComment, or it has been cut short.
	openingComment = regexp.MustCompile(`(?i)^-- (Server version\s+\d|Dumped by pg_dump )`)
	closingComment = regexp.MustCompile(`(?i)^-- (Dump completed|PostgreSQL database dump complete)`)
)

// A lexer splits a dump into tokens. After an error it gives only endOfInput.
type lexer struct {
	input
	kind tokenKind

	dialect       dialect
	sqlite        bool // names may be in brackets, and keep their case
	alwaysEscapes bool // standard_conforming_strings is off
	doubleByte    bool // a character's second byte may be ASCII
	delimiter     string
	inBody        bool // the delimiter is an ordinary symbol
	inCode        bool // within /*! */, which MySQL runs
	takesID       bool // the statement so far has asked a sequence for its next value
	signed        bool // the dump has had an openingComment
	unfinished    int  // the line of an opening comment that awaits its closing one
}

func (l *lexer) fail(err error) {
	if l.err == nil {
		l.err = err
	}
	l.kind = endOfInput
}

func (l *lexer) learn(d dialect) {
	if l.dialect == unknownDialect {
		l.dialect = d
	}
}

func (l *lexer) learnSQLite() { l.dialect, l.sqlite = standard, true }

func (l *lexer) next() {
	l.skipFiller()
	l.startToken()
	switch c := l.at(0); {
	case l.err != nil || l.ended():
		l.kind = endOfInput
	case c == l.delimiter[0] && !l.inBody && l.startsWith(l.delimiter):
		l.kind = endOfStatement
		l.skip(len(l.delimiter))
	case c == '\'':
		l.quoted(l.stringKind())
	case c == '`':
		l.learn(mysql)
		l.quoted(quotedName)
	case c == '"' && l.dialect == mysql:
		l.quoted(mysqlString)
	case c == '"':
		l.quoted(quotedName)
	case c == '[' && l.sqlite:
		l.skip(1)
		if l.kind = quotedName; !l.takeThrough("]") {
			l.fail(errCut)
		}
	case c|0x20 == 'e' && l.at(1) == '\'':
		l.skip(1)
		l.quoted(postgresString)
	case c|0x20 == 'x' && l.at(1) == '\'':
		l.skip(1)
		l.quoted(hexString)
	case !wordEnds[c] || c == noBreakSpace[0]:
		l.word()
	case c == '$' && l.dialect != mysql && l.dollarQuoted():
	default:
		l.kind = symbol
		l.take(1)
	}
}

func (l *lexer) word() {
	l.kind = word
	goesOn := func(c byte) bool {
		return c == '$' && !l.startsWith(l.delimiter) || c == noBreakSpace[0] && !l.startsWith(noBreakSpace)
	}
	for l.takeUntil(wordEnds); goesOn(l.at(0)); l.takeUntil(wordEnds) {
		l.take(1)
	}
	if l.isWord("nextval") && l.at(0) == '(' || l.isWord("NEXT") && (l.startsWith(" VALUE ") || l.startsWith(" value ")) {
		l.takesID = true
	}
}

func (l *lexer) stringKind() tokenKind {
	switch {
	case l.dialect == mysql:
		return mysqlString
	case l.alwaysEscapes:
		return postgresString
	default:
		return plainString
	}
}

// quoted undoes doubled quotes, and leaves escapes for whoever needs the text.
func (l *lexer) quoted(kind tokenKind) {
	quote := l.at(0)
	stop := quoteEnds[quote]
	l.kind = kind
	for l.skip(1); l.kind != endOfInput; {
		last := l.takeUntil(stop)
		switch {
		case l.ended():
			l.fail(errCut)
		case l.at(0) == '\\':
			l.backslash(last)
		case l.at(1) == quote:
			l.take(1)
			l.skip(1)
		default:
			l.skip(1)
			return
		}
	}
}

func (l *lexer) backslash(previous byte) {
	switch {
	case l.doubleByte && previous >= utf8.RuneSelf:
		l.fail(errDoubleByteText)
	case l.kind == quotedName || l.kind == plainString && l.dialect == standard:
		l.take(1)
	case l.kind == mysqlString || l.kind == postgresString:
		l.take(2)
	case l.at(1) != '\'':
		l.kind = unclearString
		l.take(2)
	case strings.IndexByte(",);'\r\n", l.at(2)) >= 0:
		l.fail(errUnclearQuote)
	default: // In standard SQL, no string could end here.
		l.dialect, l.kind = mysql, mysqlString
		l.take(2)
	}
}

func (l *lexer) dollarQuoted() bool {
	const longestMark = 66
	w := l.ahead(longestMark)
	mark := string(dollarQuote.Find(w[:min(len(w), longestMark)]))
	if mark == "" {
		return false
	}
	l.skip(len(mark))
	l.kind = plainString
	if !l.takeThrough(mark) {
		l.fail(errCut)
	}
	return true
}

// skipFiller passes spaces and comments.
func (l *lexer) skipFiller() {
	for {
		switch c := l.at(0); {
		case spaces[c]:
			l.skip(1)
		case c == noBreakSpace[0] && l.startsWith(noBreakSpace):
			l.skip(len(noBreakSpace))
		case c == 0xef && l.startsWith("\ufeff"): // Dumps joined by cat have one each.
			l.skip(3)
		case c == '-' && l.at(1) == '-', c == '#' && (l.dialect != standard || l.kind == endOfStatement):
			l.lineComment()
		case c == '`' && l.kind == endOfStatement && l.startsWith("```"): // A code fence.
			l.restOfLine()
		case c == '*' && l.inCode && l.at(1) == '/':
			l.inCode = false
			l.skip(2)
		case c != '/' || l.at(1) != '*':
			return
		case l.at(2) == '!':
			l.learn(mysql)
			l.inCode = true
			l.skip(3)
			l.takeUntil(digitEnds)
		default:
			l.skip(2)
			if !l.takeThrough("*/") {
				l.fail(errCut)
			}
		}
	}
}

func (l *lexer) lineComment() {
	l.restOfLine()
	switch {
	case l.unfinished == 0 && openingComment.Match(l.text):
		l.unfinished, l.signed = l.line, true
	case closingComment.Match(l.text):
		l.unfinished = 0
	}
}

func (l *lexer) restOfLine() {
	l.startToken()
	l.takeUntil(lineEnds)
}

func (l *lexer) inStatement() bool { return l.kind != endOfStatement && l.kind != endOfInput }

func (l *lexer) isSymbol(c byte) bool { return l.kind == symbol && l.text[0] == c }

func (l *lexer) isWord(keyword string) bool {
	return l.kind == word && len(l.text) == len(keyword) && strings.EqualFold(string(l.text), keyword)
}

func (l *lexer) token() token { return token{l.kind, string(l.text), l.long} }
