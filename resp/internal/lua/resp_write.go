package lua

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func oneLine(text string) string { return lineBreaks.Replace(text) }

// appendLine ends the text at a zero byte, as Redis does.
func (m *machine) appendLine(out []byte, sort byte, text string) []byte {
	m.spendOnScan(len(text))
	text, _, _ = strings.Cut(text, "\x00")
	return append(m.write(append(out, sort), oneLine(text)), "\r\n"...)
}

func (m *machine) appendNumber(out []byte, sort byte, n int64) []byte {
	const mostBytes = len(":-9223372036854775808\r\n")
	m.allocate(mostBytes)
	return append(strconv.AppendInt(append(out, sort), n, 10), "\r\n"...)
}

func (m *machine) appendBulk(out []byte, sort byte, text string) []byte {
	return append(m.write(m.appendNumber(out, sort, int64(len(text))), text), "\r\n"...)
}

// appendRaised writes the error that ended a run.
func (m *machine) appendRaised(out []byte, raised value, sha string) []byte {
	text := "ERR unknown error"
	if t, ok := raised.(*lua.LTable); !ok {
		text = "ERR " + m.toText(raised)
	} else if given := t.RawGetString("err"); isText(given) {
		text = m.toText(given)
	}
	text, _, _ = strings.Cut(text, "\x00")
	return m.appendLine(out, '-', text+" script: "+sha+", on @"+chunkName+":"+strconv.Itoa(m.raisedLine)+".")
}

// appendReply writes what a script returned. It runs no metamethods.
func (m *machine) appendReply(out []byte, v value, depth int) []byte {
	m.checkDepth(depth)
	m.spend(3)
	switch {
	case isNumber(v):
		return m.appendNumber(out, ':', m.truncate(v, "return this number"))
	case isString(v):
		return m.appendBulk(out, '$', stringOf(v))
	case v.Type() == lua.LTTable:
		return m.appendTable(out, v.(*lua.LTable), depth+1)
	case v.Type() == lua.LTBool && m.protocol == 3 && m.clientProtocol == 3:
		return m.appendLine(out, '#', m.toText(v)[:1])
	case v == lua.LTrue:
		return m.appendNumber(out, ':', 1)
	case v == lua.LFalse && m.protocol == 3:
		return m.appendNumber(out, ':', 0)
	case m.clientProtocol == 3:
		return m.write(out, "_\r\n")
	default:
		return m.write(out, "$-1\r\n")
	}
}

func (m *machine) appendTable(out []byte, t *lua.LTable, depth int) []byte {
	if typed := m.appendTyped(out, t, depth); typed != nil {
		return typed
	}
	count := 0
	for t.RawGetInt(count+1) != lua.LNil {
		m.spend(1)
		count++
	}
	out = m.appendNumber(out, '*', int64(count))
	for i := range count {
		out = m.appendReply(out, t.RawGetInt(i+1), depth)
	}
	return out
}

// appendTyped writes a table that stands for another type than an array, and returns nil for any other.
func (m *machine) appendTyped(out []byte, t *lua.LTable, depth int) []byte {
	m.spend(objectSteps)
	if v := t.RawGetString("err"); isString(v) {
		return m.appendLine(out, '-', stringOf(v))
	}
	if v := t.RawGetString("ok"); isString(v) {
		return m.appendLine(out, '+', stringOf(v))
	}
	if v := t.RawGetString("double"); isNumber(v) {
		if isWide(v) {
			m.refuseInexact("return this number as a double")
		}
		return m.appendLineOrBulk(out, ',', m.preciseText(v))
	}
	if v := t.RawGetString("big_number"); isString(v) {
		return m.appendLineOrBulk(out, '(', stringOf(v))
	}
	if v, ok := t.RawGetString("verbatim_string").(*lua.LTable); ok {
		if format, text := v.RawGetString("format"), v.RawGetString("string"); isString(format) && isString(text) {
			if m.clientProtocol != 3 {
				return m.appendBulk(out, '$', stringOf(text))
			}
			return m.appendBulk(out, '=', (stringOf(format)[:min(3, len(stringOf(format)))] + "   ")[:3]+":"+stringOf(text))
		}
	}
	if v, ok := t.RawGetString("map").(*lua.LTable); ok {
		return m.appendPairs(out, '%', v, depth)
	}
	if v, ok := t.RawGetString("set").(*lua.LTable); ok {
		return m.appendPairs(out, '~', v, depth)
	}
	return nil
}

// appendLineOrBulk writes a type that RESP2 lacks.
func (m *machine) appendLineOrBulk(out []byte, sort byte, text string) []byte {
	if m.clientProtocol == 3 {
		return m.appendLine(out, sort, text)
	}
	m.spendOnScan(len(text))
	return m.appendBulk(out, '$', oneLine(text))
}

// appendPairs writes a map, or a set of the keys.
func (m *machine) appendPairs(out []byte, sort byte, t *lua.LTable, depth int) []byte {
	var count int64
	for range m.all(t) {
		count++
	}
	switch {
	case m.clientProtocol == 3:
		out = m.appendNumber(out, sort, count)
	case sort == '%':
		out = m.appendNumber(out, '*', 2*count)
	default:
		out = m.appendNumber(out, '*', count)
	}
	for key, v := range m.all(t) {
		out = m.appendReply(out, key, depth)
		if sort == '%' {
			out = m.appendReply(out, v, depth)
		}
	}
	return out
}
