package sqldump

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

var (
	expression = schema.Value{Kind: schema.Unreadable, Text: "is an expression, or a literal in a form such as U&'' that is not read; write it as a plain string, or import from the database"}
	leftOut    = schema.Value{Kind: schema.Unreadable, Text: "is left to its default; import from the database, or from a dump of it"}
	tooLong    = schema.Value{Kind: schema.Unreadable, Text: "is longer than 1 KiB; shorten it, or delete the row"}

	mysqlEscape    = regexp.MustCompile(`(?s)\\.`)
	postgresEscape = regexp.MustCompile(`(?s)\\([0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
	byteaEscape    = regexp.MustCompile(`\\([0-3][0-7]{2}|\\)`)
	byteaHex       = regexp.MustCompile(`^\\x([[:xdigit:]]{2})*$`)
	number         = regexp.MustCompile(`^[-+]?\d+(\.\d*)?([eE]\+?\d+)?$`)
)

// literal evaluates the tokens of one value.
func literal(ts tokens) schema.Value {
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
		return asBytea(single(ts[0]))
	case len(ts) == 1:
		v := single(ts[0])
		if binary && v.Kind == schema.Text {
			v.Kind = schema.Bytes
		}
		return v
	case number.MatchString(joined):
		return schema.Value{Kind: schema.Text, Text: joined}
	case len(ts) == 4 && ts.accept("UNHEX", "("), len(ts) == 6 && ts[4].text == "hex" && ts.accept("decode", "("):
		return fromHex(ts[0].text)
	}
	return expression
}

func single(t token) schema.Value {
	switch {
	case t.is("NULL"):
		return schema.Value{}
	case t.kind == hexString:
		return fromHex(t.text)
	case t.kind == word && strings.HasPrefix(t.text, "0x"):
		return fromHex(t.text[2:])
	case t.kind == mysqlString:
		return schema.Value{Kind: schema.Text, Text: mysqlEscape.ReplaceAllStringFunc(t.text, unescapeMySQL)}
	case t.kind == postgresString:
		return schema.Value{Kind: schema.Text, Text: postgresEscape.ReplaceAllStringFunc(t.text, unescapePostgres)}
	case t.kind == unclearString:
		return schema.Value{Kind: schema.Unreadable, Text: "has a backslash, which MySQL and PostgreSQL read differently; " + nameDialect}
	case t.kind == plainString || t.kind == quotedName || number.MatchString(t.text):
		return schema.Value{Kind: schema.Text, Text: t.text}
	}
	return expression
}

func fromHex(digits string) schema.Value {
	b, err := hex.DecodeString(digits)
	if err != nil {
		return expression
	}
	return schema.Value{Kind: schema.Bytes, Text: string(b)}
}

// asBytea reads text in either of PostgreSQL's formats for bytes.
func asBytea(v schema.Value) schema.Value {
	switch {
	case v.Kind != schema.Text:
		return v
	case byteaHex.MatchString(v.Text):
		return fromHex(v.Text[2:])
	}
	return schema.Value{Kind: schema.Bytes, Text: byteaEscape.ReplaceAllStringFunc(v.Text, unescapePostgres)}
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
