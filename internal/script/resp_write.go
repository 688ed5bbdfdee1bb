package script

import (
	"strconv"
	"strings"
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
func (m *machine) appendRaised(out []byte, sha string) []byte {
	text := "ERR unknown error"
	if m.raised.kind != tableKind {
		text = "ERR " + m.toText(m.raised)
	} else if given := m.field(m.raised.table, "err"); given.isText() {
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
	case v.isNumber():
		return m.appendNumber(out, ':', m.truncate(v, "return this number"))
	case v.kind == stringKind:
		return m.appendBulk(out, '$', v.text)
	case v.kind == tableKind:
		return m.appendTable(out, v.table, depth+1)
	case v.kind == booleanKind && m.protocol == 3 && m.clientProtocol == 3:
		return m.appendLine(out, '#', m.toText(v)[:1])
	case v.kind == booleanKind && (m.protocol == 3 || v.isTrue()):
		return m.appendNumber(out, ':', int64(v.bits))
	case m.clientProtocol == 3:
		return m.write(out, "_\r\n")
	default:
		return m.write(out, "$-1\r\n")
	}
}

func (m *machine) appendTable(out []byte, t *table, depth int) []byte {
	if len(t.entries) > 0 {
		if typed := m.appendTyped(out, t, depth); typed != nil {
			return typed
		}
	}
	count := 0
	for count < len(t.list) && !t.list[count].isNil() {
		m.spend(1)
		count++
	}
	out = m.appendNumber(out, '*', int64(count))
	for _, item := range t.list[:count] {
		out = m.appendReply(out, item, depth)
	}
	return out
}

// appendTyped writes a table that stands for another type than an array, and
// returns nil for any other.
func (m *machine) appendTyped(out []byte, t *table, depth int) []byte {
	m.spend(objectSteps)
	if v := m.field(t, "err"); v.kind == stringKind {
		return m.appendLine(out, '-', v.text)
	}
	if v := m.field(t, "ok"); v.kind == stringKind {
		return m.appendLine(out, '+', v.text)
	}
	if v := m.field(t, "double"); v.isNumber() {
		if v.kind == wideKind {
			m.refuseInexact("return this number as a double")
		}
		return m.appendLineOrBulk(out, ',', m.preciseText(v))
	}
	if v := m.field(t, "big_number"); v.kind == stringKind {
		return m.appendLineOrBulk(out, '(', v.text)
	}
	if v := m.field(t, "verbatim_string"); v.kind == tableKind {
		if format, text := m.field(v.table, "format"), m.field(v.table, "string"); format.kind == stringKind && text.kind == stringKind {
			if m.clientProtocol != 3 {
				return m.appendBulk(out, '$', text.text)
			}
			return m.appendBulk(out, '=', (format.text[:min(3, len(format.text))] + "   ")[:3]+":"+text.text)
		}
	}
	if v := m.field(t, "map"); v.kind == tableKind {
		return m.appendPairs(out, '%', v.table, depth)
	}
	if v := m.field(t, "set"); v.kind == tableKind {
		return m.appendPairs(out, '~', v.table, depth)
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
func (m *machine) appendPairs(out []byte, sort byte, t *table, depth int) []byte {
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
