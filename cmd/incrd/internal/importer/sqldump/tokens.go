package sqldump

import (
	"slices"
	"strconv"
	"strings"
)

type token struct {
	kind tokenKind
	text string // with its escapes
	long bool   // text is only the start
}

// is reports whether t is this keyword, symbol or built-in function. pg_dump may put the last in quotes.
func (t token) is(s string) bool {
	builtIn := t.kind == quotedName && slices.Contains(builtIns, t.text)
	return (t.kind == word || t.kind == symbol || builtIn) && strings.EqualFold(t.text, s)
}

var builtIns = []string{"nextval", "setval", "set_config", "pg_catalog"}

func (t token) isAny(words ...string) bool { return slices.ContainsFunc(words, t.is) }

// isName allows for MySQL's double quotes, which its ANSI mode puts around names.
func (t token) isName() bool { return t.kind == word || t.kind == quotedName || t.kind == mysqlString }

// tokens are the rest of a statement. Methods on a pointer consume what they find.
type tokens []token

// at returns an endOfInput beyond the end.
func (ts tokens) at(i int) token {
	if i < len(ts) {
		return ts[i]
	}
	return token{}
}

func (ts *tokens) pop() token {
	t := ts.at(0)
	*ts = (*ts)[min(1, len(*ts)):]
	return t
}

// accept consumes these keywords or symbols, if they are all next.
func (ts *tokens) accept(words ...string) bool {
	for i, w := range words {
		if !ts.at(i).is(w) {
			return false
		}
	}
	*ts = (*ts)[len(words):]
	return true
}

// skipAny consumes keywords for as long as they are among these.
func (ts *tokens) skipAny(words ...string) {
	for ts.at(0).isAny(words...) {
		ts.pop()
	}
}

// after returns what follows the first occurrence of these keywords.
func (ts tokens) after(words ...string) (tokens, bool) {
	for len(ts) > 0 {
		if ts.accept(words...) {
			return ts, true
		}
		ts.pop()
	}
	return nil, false
}

// has reports whether these keywords occur in a row.
func (ts tokens) has(words ...string) bool {
	_, found := ts.after(words...)
	return found
}

// list consumes items separated by commas, up to and including an unmatched ).
func (ts *tokens) list() []tokens {
	var items []tokens
	for depth, i := 0, 0; ; i++ {
		switch t := ts.at(i); {
		case i == len(*ts) || depth == 0 && t.isAny(",", ")"):
			items = append(items, (*ts)[:i])
			*ts, i = (*ts)[i:], -1
			if !ts.pop().is(",") {
				return items
			}
		case t.isAny("(", "["):
			depth++
		case t.isAny(")", "]"):
			depth--
		}
	}
}

// integer consumes a number, which may have a sign or quotes.
func (ts *tokens) integer() (int64, error) {
	sign := ""
	if ts.accept("-") {
		sign = "-"
	}
	return strconv.ParseInt(sign+ts.pop().text, 10, 64)
}
