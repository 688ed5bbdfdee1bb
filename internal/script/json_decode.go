package script

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A jsonReader reads JSON with cjson's errors, and pays as it goes.
type jsonReader struct {
	call
	text string
	// start and end are the places of the current token.
	start, end int
	// token is cjson's name for its type, or says what is wrong with it.
	token  string
	scalar value
}

const (
	jsonObjectBegin = "T_OBJ_BEGIN"
	jsonObjectEnd   = "T_OBJ_END"
	jsonArrayBegin  = "T_ARR_BEGIN"
	jsonArrayEnd    = "T_ARR_END"
	jsonColon       = "T_COLON"
	jsonComma       = "T_COMMA"
	jsonString      = "T_STRING"
	jsonEnd         = "T_END"
)

var jsonMarks = [...]string{jsonObjectBegin, jsonObjectEnd, jsonArrayBegin, jsonArrayEnd, jsonColon, jsonComma}

func decodeJSON(c call) {
	if len(c.args) != 1 {
		c.refuseArg(1, "expected 1 argument")
	}
	r := jsonReader{call: c, text: c.textArg(1)}
	c.spend(len(r.text))
	r.advance()
	v := r.value(0)
	r.expect(r.token == jsonEnd, "the end")
	c.push(v)
}

func (r *jsonReader) expect(ok bool, wanted string) {
	if !ok {
		r.refuse("Expected " + wanted + " but found " + r.token + " at character " + strconv.Itoa(r.start+1))
	}
}

// skip passes the current token if it is this one.
func (r *jsonReader) skip(token string) bool {
	if r.token != token {
		return false
	}
	r.advance()
	return true
}

func (r *jsonReader) value(depth int) value {
	r.checkDepth(depth)
	if r.skip(jsonArrayBegin) {
		t := r.newTable()
		for more := r.token != jsonArrayEnd; more; more = r.skip(jsonComma) {
			r.extend(t, r.value(depth+1))
		}
		r.expect(r.skip(jsonArrayEnd), "comma or array end")
		return tableValue(t)
	}
	if r.skip(jsonObjectBegin) {
		t := r.newTable()
		for more := r.token != jsonObjectEnd; more; more = r.skip(jsonComma) {
			key := r.scalar
			r.expect(r.skip(jsonString), "object key string")
			r.expect(r.skip(jsonColon), "colon")
			r.set(t, key, r.value(depth+1))
		}
		r.expect(r.skip(jsonObjectEnd), "comma or object end")
		return tableValue(t)
	}
	v := r.scalar
	r.expect(!v.isNil(), "value")
	r.advance()
	return v
}

func (r *jsonReader) advance() {
	r.spend(3)
	rest := strings.TrimLeft(r.text[r.end:], " \t\r\n")
	r.start, r.scalar = len(r.text)-len(rest), value{}
	if rest == "" {
		r.token = jsonEnd
		return
	}
	size := 0
	switch mark := strings.IndexByte("{}[]:,", rest[0]); {
	case mark >= 0:
		r.token, size = jsonMarks[mark], 1
	case rest[0] == '"':
		r.readString()
		return
	case strings.HasPrefix(rest, "true"):
		r.token, r.scalar, size = "T_BOOLEAN", booleanValue(true), 4
	case strings.HasPrefix(rest, "false"):
		r.token, r.scalar, size = "T_BOOLEAN", booleanValue(false), 5
	case strings.HasPrefix(rest, "null"):
		r.token, r.scalar, size = "T_NULL", value{kind: nullKind}, 4
	case rest[0] == '-' || rest[0] == '+' || isDigit(rest[0]):
		r.token, size = "invalid number", len(rest)-len(strings.TrimLeft(rest, "+-.0123456789eE"))
		if n, ok := r.toNumber(stringValue(rest[:size])); ok {
			r.token, r.scalar = "T_NUMBER", n
		}
	default:
		r.token = "invalid token"
	}
	r.end = r.start + size
}

func (r *jsonReader) readString() {
	var text []byte
	for i := r.start + 1; ; {
		rest := r.text[i:]
		size := 1
		switch {
		case rest == "":
			r.token, r.start = "unexpected end of string", i
			return
		case rest[0] == '"':
			r.spend(objectSteps)
			r.allocate(len(text))
			r.token, r.scalar, r.end = jsonString, stringValue(string(text)), i+1
			return
		case rest[0] != '\\':
			text = append(text, rest[0])
		case strings.HasPrefix(rest, `\u`):
			var character rune
			if character, size = unicodeEscape(rest); size == 0 {
				r.token, r.start = "invalid unicode escape code", i
				return
			}
			text = utf8.AppendRune(text, character)
		case len(rest) > 1 && strings.IndexByte(jsonEscapes, rest[1]) >= 0:
			text, size = append(text, jsonEscaped[strings.IndexByte(jsonEscapes, rest[1])]), 2
		default:
			r.token, r.start = "invalid escape code", i
			return
		}
		i += size
	}
}

// unicodeEscape reads \uXXXX, or a surrogate pair of them. If it cannot, size is 0.
func unicodeEscape(text string) (character rune, size int) {
	const unitBytes = len(`\uXXXX`)
	unit := func(text string) (rune, bool) {
		if len(text) < unitBytes || !strings.HasPrefix(text, `\u`) {
			return 0, false
		}
		n, err := strconv.ParseUint(text[2:unitBytes], 16, 16)
		return rune(n), err == nil
	}
	first, ok := unit(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(first) {
		return first, unitBytes
	}
	second, _ := unit(text[unitBytes:])
	if character = utf16.DecodeRune(first, second); character == utf8.RuneError {
		return 0, 0
	}
	return character, 2 * unitBytes
}
