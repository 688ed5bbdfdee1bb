package script

import (
	"math"
	"strings"
)

func encodeJSON(c call) {
	if len(c.args) != 1 {
		c.refuseArg(1, "expected 1 argument")
	}
	c.pushBytes(c.appendJSON(nil, c.arg(1), 0))
}

func (c call) refuseJSON(v value, why string) {
	c.refuse("Cannot serialise " + v.typeName() + ": " + why)
}

func (c call) appendJSON(out []byte, v value, depth int) []byte {
	c.checkDepth(depth)
	c.spend(2)
	switch v.kind {
	case nilKind, nullKind:
		return c.write(out, "null")
	case stringKind:
		return c.appendJSONString(out, v.text)
	case tableKind:
		if size := c.jsonArraySize(v); size > 0 {
			return c.appendJSONArray(out, v.table, size, depth+1)
		}
		return c.appendJSONObject(out, v.table, depth+1)
	case functionKind:
		c.refuseJSON(v, "type not supported")
	case floatKind:
		if f := v.float(); math.IsNaN(f) || math.IsInf(f, 0) {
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
func (c call) jsonArraySize(v value) int {
	var size, count int64
	for key := range c.all(v.table) {
		n, ok := key.integer()
		if !ok || n < 1 {
			return 0
		}
		size, count = max(size, n), count+1
	}
	if size > 10 && size > 2*count {
		c.refuseJSON(v, "excessively sparse array")
	}
	return int(size)
}

func (c call) appendJSONArray(out []byte, t *table, size, depth int) []byte {
	separator := "["
	for i := 1; i <= size; i++ {
		out, separator = c.appendJSON(c.write(out, separator), c.item(t, i), depth), ","
	}
	return c.write(out, "]")
}

func (c call) appendJSONObject(out []byte, t *table, depth int) []byte {
	out = c.write(out, "{")
	separator := ""
	for key, v := range c.all(t) {
		if !key.isText() {
			c.refuseJSON(key, "table key must be a number or string")
		}
		out, separator = c.appendJSONString(c.write(out, separator), c.toText(key)), ","
		out = c.appendJSON(c.write(out, ":"), v, depth)
	}
	return c.write(out, "}")
}
