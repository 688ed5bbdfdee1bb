package script

import (
	"math"
	"strings"
)

func (m *machine) metatable(v value) *table {
	switch v.kind {
	case tableKind:
		return v.table.meta
	case stringKind:
		return m.library.stringMeta
	default:
		return nil
	}
}

func (m *machine) metamethod(v value, event string) value {
	if meta := m.metatable(v); meta != nil {
		m.spend(lookupSteps)
		return m.field(meta, event)
	}
	return value{}
}

func (m *machine) eitherMetamethod(a, b value, event string) value {
	if handler := m.metamethod(a, event); !handler.isNil() {
		return handler
	}
	return m.metamethod(b, event)
}

// sharedMetamethod returns a handler only if both tables have the same one.
func (m *machine) sharedMetamethod(a, b value, event string) value {
	if handler := m.metamethod(a, event); handler.kind == functionKind && handler == m.metamethod(b, event) {
		return handler
	}
	return value{}
}

func (m *machine) index(object, key value, at *site) value {
	for range maxMetaChain {
		if object.kind == tableKind {
			if v := m.get(object.table, key); !v.isNil() || object.table.meta == nil {
				return v
			}
		}
		handler := m.metamethod(object, "__index")
		switch {
		case handler.kind == functionKind:
			return m.callForOne(handler, at, object, key)
		case !handler.isNil():
			object = handler
		case object.kind == tableKind:
			return value{}
		default:
			m.failOperand(at, "index", 0, object)
		}
	}
	m.fail(at, "loop in gettable")
	return value{}
}

func (m *machine) store(object, key, v value, at *site) {
	for range maxMetaChain {
		handler := m.metamethod(object, "__newindex")
		if object.kind == tableKind {
			if object.table.readOnly {
				m.fail(at, readOnlyMessage)
			}
			if handler.isNil() || !m.get(object.table, key).isNil() {
				m.checkKey(key, at)
				m.set(object.table, key, v)
				return
			}
		}
		switch handler.kind {
		case nilKind:
			m.failOperand(at, "index", 0, object)
		case functionKind:
			m.callForOne(handler, at, object, key, v)
			return
		default:
			object = handler
		}
	}
	m.fail(at, "loop in settable")
}

func (m *machine) checkKey(key value, at *site) {
	if key.isNil() {
		m.fail(at, "table index is nil")
	}
	if key.kind == floatKind && math.IsNaN(key.float()) {
		m.fail(at, "table index is NaN")
	}
}

// unaryMinus is an operator for arithmetic, which gives it one operand twice.
const unaryMinus = '_'

var arithmeticEvents = map[byte]string{
	'+': "__add", '-': "__sub", '*': "__mul", '/': "__div", '%': "__mod", '^': "__pow", unaryMinus: "__unm",
}

func (m *machine) arithmetic(operator byte, a, b value, at *site) value {
	x, firstIsNumber := m.toNumber(a)
	if y, ok := m.toNumber(b); ok && firstIsNumber {
		if operator == unaryMinus {
			return m.negate(x)
		}
		return m.calculate(operator, x, y)
	}
	handler := m.eitherMetamethod(a, b, arithmeticEvents[operator])
	if handler.isNil() {
		m.failBinary(at, "perform arithmetic on", firstIsNumber, a, b)
	}
	return m.callForOne(handler, at, a, b)
}

func (m *machine) failBinary(at *site, action string, firstIsFit bool, a, b value) {
	if firstIsFit {
		m.failOperand(at, action, 1, b)
	}
	m.failOperand(at, action, 0, a)
}

func (m *machine) length(v value, at *site) value {
	if v.kind == tableKind {
		return intValue(len(v.table.list))
	}
	if v.kind != stringKind {
		m.failOperand(at, "get length of", 0, v)
	}
	return intValue(len(v.text))
}

// concatenate joins the values from a place upwards, and pops them. sites has
// one for each operator between them.
func (m *machine) concatenate(at int, sites []*site) value {
	for last := len(m.stack) - 1; last > at; last = len(m.stack) - 1 {
		first := last + 1
		for first > at && m.stack[first-1].isText() {
			first--
		}
		var joined value
		if first < last {
			joined = m.join(m.stack[first:])
		} else {
			first = last - 1
			a, b := m.stack[first], m.stack[last]
			handler := m.eitherMetamethod(a, b, "__concat")
			if handler.isNil() {
				m.failBinary(sites[first-at], "concatenate", a.isText(), a, b)
			}
			joined = m.callForOne(handler, sites[first-at], a, b)
		}
		m.stack = append(m.stack[:first], joined)
	}
	return m.popFirst(at)
}

// join overwrites the numbers among the parts with their text.
func (m *machine) join(parts []value) value {
	m.spend(4 + len(parts))
	size := 0
	for i, part := range parts {
		parts[i] = stringValue(m.toText(part))
		size += len(parts[i].text)
	}
	m.allocate(size)
	var joined strings.Builder
	joined.Grow(size)
	for _, part := range parts {
		joined.WriteString(part.text)
	}
	return stringValue(joined.String())
}

func (m *machine) rawEqual(a, b value) bool {
	if a.isNumber() && b.isNumber() {
		return m.compareNumbers(a, b) == 0
	}
	if len(a.text) == len(b.text) {
		m.spendOnBytes(len(a.text))
	}
	return a == b
}

func (m *machine) equal(a, b value, at *site) bool {
	if a.kind != tableKind || b.kind != tableKind || a.table == b.table {
		return m.rawEqual(a, b)
	}
	handler := m.sharedMetamethod(a, b, "__eq")
	return !handler.isNil() && m.callForOne(handler, at, a, b).isTrue()
}

// less is a < b, or a <= b.
func (m *machine) less(a, b value, orEqual bool, at *site) bool {
	var order int
	switch {
	case a.isNumber() && b.isNumber():
		order = m.compareNumbers(a, b)
	case a.kind == stringKind && b.kind == stringKind:
		m.spendOnBytes(min(len(a.text), len(b.text)))
		order = strings.Compare(a.text, b.text)
	default:
		return m.lessByMetamethod(a, b, orEqual, at)
	}
	return order < 0 || orEqual && order == 0
}

func (m *machine) lessByMetamethod(a, b value, orEqual bool, at *site) bool {
	if a.typeName() != b.typeName() {
		m.fail(at, "attempt to compare "+a.typeName()+" with "+b.typeName())
	}
	if orEqual {
		if handler := m.sharedMetamethod(a, b, "__le"); !handler.isNil() {
			return m.callForOne(handler, at, a, b).isTrue()
		}
		a, b = b, a
	}
	handler := m.sharedMetamethod(a, b, "__lt")
	if handler.isNil() {
		m.fail(at, "attempt to compare two "+a.typeName()+" values")
	}
	return m.callForOne(handler, at, a, b).isTrue() != orEqual
}
