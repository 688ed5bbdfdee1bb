package web

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// showName quotes a name that would otherwise be invisible, mangled by JSON or
// able to reorder the text around it. No two names look the same.
func showName(name string) string {
	hidden := func(r rune) bool { return !strconv.IsPrint(r) }
	if name == "" || name[0] == '"' || name != strings.TrimSpace(name) || !utf8.ValidString(name) || strings.ContainsFunc(name, hidden) {
		return strconv.Quote(name)
	}
	return name
}

// readName undoes showName.
func readName(shown string) string {
	if name, err := strconv.Unquote(shown); err == nil && shown[0] == '"' {
		return name
	}
	return shown
}
