package web

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// showName quotes a name that would otherwise be invisible, be mangled by JSON, or reorder the surrounding text.
// Different names never give the same result. The page undoes the escapes within emoji; see names.js.
func showName(name string) string {
	if name != "" && name[0] != '"' && name == strings.TrimSpace(name) && utf8.ValidString(name) && !strings.ContainsFunc(name, invisible) {
		return name
	}
	var shown strings.Builder
	for _, r := range strconv.Quote(name) {
		if invisible(r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// invisible covers more than strconv does, which takes fillers and variation selectors for printable.
func invisible(r rune) bool {
	const blankBraille = '\u2800'
	return !strconv.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// readName undoes showName.
func readName(shown string) string {
	if name, err := strconv.Unquote(shown); err == nil && shown[0] == '"' {
		return name
	}
	return shown
}

// replyLabel is what redis-cli prints before a value, as in `2) (integer) 7`.
var replyLabel = regexp.MustCompile(`^(\d+\)\s+)*(\(integer\)\s+)?`)

// readPasted strips the labels and quotes from a key or an ID copied from the status page, redis-cli, a shell or JSON.
func readPasted(text string) string {
	text = replyLabel.ReplaceAllString(strings.TrimSpace(text), "")
	quoted := strings.TrimSuffix(text, ",")
	if name := readName(quoted); name != quoted {
		return name
	}
	if last := len(quoted) - 1; last > 0 && quoted[0] == '\'' && quoted[last] == '\'' {
		return quoted[1:last]
	}
	return text
}
