package sqldump

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
)

// A Value is one cell of a row.
type Value struct {
	Kind Kind
	// Text is free of quotes and escapes. For Unreadable, it is a cause and a
	// remedy that continue a sentence about the cell.
	Text string
}

// A Kind tells how far a Value's text can be trusted.
type Kind int

// The kinds of values.
const (
	Null       Kind = iota
	Text            // characters or a number, which a change of encoding may have damaged
	Bytes           // exact
	Unreadable      // an expression, or a literal whose bytes are not certain
)

var (
	expression = Value{Unreadable, "is an expression, or a literal in a form such as U&'' that is not read; write it as a plain string, or import from the database"}
	tooLong    = Value{Unreadable, "is longer than 1 KiB; shorten it, or delete the row"}

	mysqlEscape    = regexp.MustCompile(`(?s)\\.`)
	postgresEscape = regexp.MustCompile(`(?s)\\([0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
	byteaEscape    = regexp.MustCompile(`\\([0-3][0-7]{2}|\\)`)
	byteaHex       = regexp.MustCompile(`^\\x([[:xdigit:]]{2})*$`)
	number         = regexp.MustCompile(`^[-+]?\d+(\.\d*)?([eE]\+?\d+)?$`)
)

// literal evaluates the tokens of one value.
func literal(ts tokens) Value {
	var joined string
	for _, t := range ts {
		if t.long {
			return tooLong
		}
		joined += t.text
	}
	bytea := false
	if cast, ok := ts.after(":", ":"); ok {
		ts, bytea = ts[:len(ts)-len(cast)-2], strings.EqualFold(cast.at(0).text, "bytea")
	}
	binary := ts.at(0).is("_binary")
	if len(ts) == 2 && ts[0].isAny("N", "_binary", "_utf8", "_utf8mb3", "_utf8mb4") {
		ts.pop()
	}
	switch {
	case len(ts) == 1 && bytea:
		return single(ts[0]).asBytea()
	case len(ts) == 1:
		v := single(ts[0])
		if binary && v.Kind == Text {
			v.Kind = Bytes
		}
		return v
	case number.MatchString(joined):
		return Value{Text, joined}
	case len(ts) == 4 && ts.accept("UNHEX", "("), len(ts) == 6 && ts[4].text == "hex" && ts.accept("decode", "("):
		return fromHex(ts[0].text)
	}
	return expression
}

func single(t token) Value {
	switch {
	case t.is("NULL"):
		return Value{}
	case t.kind == hexString:
		return fromHex(t.text)
	case t.kind == word && strings.HasPrefix(t.text, "0x"):
		return fromHex(t.text[2:])
	case t.kind == mysqlString:
		return Value{Text, mysqlEscape.ReplaceAllStringFunc(t.text, unescapeMySQL)}
	case t.kind == postgresString:
		return Value{Text, postgresEscape.ReplaceAllStringFunc(t.text, unescapePostgres)}
	case t.kind == unclearString:
		return Value{Unreadable, "has a backslash, which MySQL and PostgreSQL read differently; " + nameDialect}
	case t.kind == plainString || t.kind == quotedName || number.MatchString(t.text):
		return Value{Text, t.text}
	}
	return expression
}

func fromHex(digits string) Value {
	b, err := hex.DecodeString(digits)
	if err != nil {
		return expression
	}
	return Value{Bytes, string(b)}
}

// asBytea reads text in either of PostgreSQL's formats for bytes.
func (v Value) asBytea() Value {
	switch {
	case v.Kind != Text:
		return v
	case byteaHex.MatchString(v.Text):
		return fromHex(v.Text[2:])
	}
	return Value{Bytes, byteaEscape.ReplaceAllStringFunc(v.Text, unescapePostgres)}
}

func unescapeMySQL(escape string) string {
	if i := strings.IndexByte("0bnrtZ", escape[1]); i >= 0 {
		return "\x00\b\n\r\t\x1a"[i : i+1]
	}
	if escape[1] == '%' || escape[1] == '_' {
		return escape
	}
	return escape[1:]
}

func unescapePostgres(escape string) string {
	c := escape[1]
	switch i := strings.IndexByte("bfnrtv", c); {
	case i >= 0:
		return "\b\f\n\r\t\v"[i : i+1]
	case '0' <= c && c <= '7':
		n, _ := strconv.ParseUint(escape[1:], 8, 16)
		return string([]byte{byte(n)})
	case len(escape) == 2 || c != 'x' && c != 'u' && c != 'U':
		return escape[1:]
	}
	n, _ := strconv.ParseUint(escape[2:], 16, 32)
	if c == 'x' {
		return string([]byte{byte(n)})
	}
	return string(rune(n)) // Half of a surrogate pair becomes U+FFFD, which no key may hold.
}
