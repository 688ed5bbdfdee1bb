package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

// headBytes is how much of a file's start tells its format.
const headBytes = 256 << 10

var (
	jsonStart   = regexp.MustCompile(`^\s*(\x60{3}\w*\s*)?(\[\s*[\[{\]]|\{\s*("[^\n]*"\s*:|\}))`)
	markupStart = regexp.MustCompile(`(?is)^\s*<(.*<)?(table|resultset)[\s>]`)
	sqlStart    = regexp.MustCompile(`(?i)(^|[\r\n;])\s*(/\*!\d|-- (MySQL|MariaDB|PostgreSQL database) dump|(INSERT(\s+IGNORE)?|REPLACE)\s+INTO\s|COPY\s.*\sFROM stdin|` +
		`(CREATE( OR REPLACE| UNLOGGED)?|ALTER|DROP)\s+(TABLE|SEQUENCE|DATABASE|SCHEMA)\s|INSERT\s+\[|SET\s+(IDENTITY_INSERT|ANSI_NULLS)\s|(SELECT|DO)\s+(pg_catalog\.)?setval\b)`)
)

// readFile adds a whole file to a plan. The contents tell the format, since a pipe has no name.
func readFile(r io.Reader, opts Options, p *plan) error {
	decoded, err := decode(r)
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(decoded, headBytes)
	peeked, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head := unifyLineEnds(string(peeked))
	t := newTable(p, opts.columnFlags().forHeader(len(opts.Sources) <= 1))

	read := readPrinted
	switch {
	case jsonStart.MatchString(head):
		read = readJSON
	case markupStart.MatchString(head):
		read = readMarkup
	case isDump(head, t.names):
		if err := checkDialect(head); err != nil {
			return err
		}
		return readDump(in, opts, p)
	}
	text, err := readText(in)
	if err != nil {
		return err
	}
	p.flagsUsed = p.flagsUsed || t.names != columnNames{} // or else it has no header
	t.legacyEncoding = !utf8.ValidString(text)
	if err := read(text, t); err != nil {
		return err
	}
	return t.finish()
}

// isDump tells SQL from a table that has some in its title or its cells.
func isDump(head string, names columnNames) bool {
	sql := sqlStart.FindStringIndex(strings.ReplaceAll(head, "\u00a0", "  ")) // which keeps the offsets
	if sql == nil || strings.HasPrefix(head, "<?xml") {
		return false
	}
	start, _ := findTable(head, names)
	if start.syntax == nil {
		return true
	}
	header := len(head) - len(start.at.rest)
	if header < sql[0] {
		return false
	}
	// What looks like a header may be a list of columns, or part of a row.
	line, _, _ := strings.Cut(start.at.rest, "\n")
	title := strings.ToLower(strings.TrimSpace(head[sql[0]:header]))
	closed := strings.HasSuffix(title, ";") && !strings.HasSuffix(title, "stdin;") || !strings.Contains(title, "(")
	return !closed || strings.ContainsAny(line, "()")
}

func readPath(path string, opts Options, p *plan) error {
	name, in := "standard input", opts.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return openError(path, err)
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; for one from pg_dump, run pg_restore -f - FOLDER | incrd import -, and for SQL files, cat FOLDER/*.sql | incrd import -", path)
		}
		name, in = path, f
	}
	if err := readFile(in, opts, p); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func openError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if strings.ContainsAny(path, "@=") {
		path = "the source" // It may be a mistyped URL or a connection string, with a password.
	}
	return fmt.Errorf("cannot open %s: %w; give a file, - for standard input, or a redis://, mysql:// or postgres:// URL", path, err)
}
