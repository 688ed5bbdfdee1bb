package lua

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

func encodeJSON(c call) {
	if c.argCount != 1 {
		c.refuseArg(1, "expected 1 argument")
	}
	c.pushBytes(c.appendJSON(nil, c.arg(1), 0))
}

func (c call) refuseJSON(v value, why string) {
	c.refuse("Cannot serialise " + v.Type().String() + ": " + why)
}

func (c call) appendJSON(out []byte, v value, depth int) []byte {
	c.checkDepth(depth)
	c.spend(2)
	switch v.Type() {
	case lua.LTNil, lua.LTUserData:
		return c.write(out, "null")
	case lua.LTString:
		return c.appendJSONString(out, stringOf(v))
	case lua.LTTable:
		t := v.(*lua.LTable)
		if size := c.jsonArraySize(t); size > 0 {
			return c.appendJSONArray(out, t, size, depth+1)
		}
		return c.appendJSONObject(out, t, depth+1)
	case lua.LTFunction:
		c.refuseJSON(v, "type not supported")
	case lua.LTNumber:
		if f := float(v); !isRough(v) && (math.IsNaN(f) || math.IsInf(f, 0)) {
			c.refuseJSON(v, "must not be NaN or Inf")
		}
	}
	return c.write(out, c.toText(v))
}

// The bytes that JSON escapes with a letter, and their letters.
const jsonEscaped, jsonEscapes = "\"\\/\b\f\n\r\t", `"\/bfnrt`

func (c call) appendJSONString(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	c.spend(len(text))
	start := len(out)
	out = append(out, '"')
	for i := range len(text) {
		b := text[i]
		if n := strings.IndexByte(jsonEscaped, b); n >= 0 {
			out = append(out, '\\', jsonEscapes[n])
		} else if inClass('c', b) {
			out = append(out, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		} else {
			out = append(out, b)
		}
	}
	c.allocate(len(out) - start + 1)
	return append(out, '"')
}

// jsonArraySize returns 0 unless all the keys are positive integers.
func (c call) jsonArraySize(t *lua.LTable) int {
	var size, count int64
	for key := range c.all(t) {
		n, ok := integer(key)
		if !ok || n < 1 {
			return 0
		}
		size, count = max(size, n), count+1
	}
	if size > 10 && size > 2*count {
		c.refuseJSON(t, "excessively sparse array")
	}
	return int(size)
}

func (c call) appendJSONArray(out []byte, t *lua.LTable, size, depth int) []byte {
	separator := "["
	for i := 1; i <= size; i++ {
		out, separator = c.appendJSON(c.write(out, separator), t.RawGetInt(i), depth), ","
	}
	return c.write(out, "]")
}

func (c call) appendJSONObject(out []byte, t *lua.LTable, depth int) []byte {
	out = c.write(out, "{")
	separator := ""
	for key, v := range c.all(t) {
		if !isText(key) {
			c.refuseJSON(key, "table key must be a number or string")
		}
		out, separator = c.appendJSONString(c.write(out, separator), c.toText(key)), ","
		out = c.appendJSON(c.write(out, ":"), v, depth)
	}
	return c.write(out, "}")
}

func decodeJSON(c call) {
	text := c.textArg(1)
	c.spend(8*floatSteps + 2*len(text))
	c.allocate(3 * len(text))
	// The decoder would replace bytes that are not UTF-8.
	if !utf8.ValidString(text) {
		c.refuse("Expected JSON but found text that is not UTF-8")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	v := c.readJSON(decoder, 0)
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		c.refuse("Expected the end of the JSON but found more")
	}
	c.push(v)
}

func (c call) jsonToken(decoder *json.Decoder) json.Token {
	c.spend(2 * floatSteps)
	token, err := decoder.Token()
	if err != nil {
		c.refuse("Expected JSON but found " + err.Error())
	}
	return token
}

// readJSON goes by tokens, to pay as it goes and to keep the order of keys.
func (c call) readJSON(decoder *json.Decoder, depth int) value {
	c.checkDepth(depth)
	switch token := c.jsonToken(decoder).(type) {
	case bool:
		return lua.LBool(token)
	case string:
		return lua.LString(token)
	case json.Number:
		n, _ := c.toNumber(lua.LString(token))
		return n
	case json.Delim:
		t := c.newTable()
		for i := 1; decoder.More(); i++ {
			key := intValue(i)
			if token == '{' {
				key = c.readJSON(decoder, depth+1)
			}
			c.set(t, key, c.readJSON(decoder, depth+1))
		}
		c.jsonToken(decoder)
		return t
	default:
		return c.null
	}
}
