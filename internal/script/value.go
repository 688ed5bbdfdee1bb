package script

import (
	"math"
	"strconv"
)

type kind uint8

const (
	nilKind kind = iota
	booleanKind
	// Scripts see floats and wide integers as one type. See number.go.
	floatKind
	wideKind
	stringKind
	tableKind
	functionKind
	// nullKind has one value, cjson.null.
	nullKind
)

// A value is any value of Lua. The zero value is nil. Fields that its kind does
// not use are zero, so == tells whether two are the same, floats apart.
type value struct {
	kind     kind
	bits     uint64
	text     string
	table    *table
	function *function
}

func booleanValue(b bool) value {
	if b {
		return value{kind: booleanKind, bits: 1}
	}
	return value{kind: booleanKind}
}

func floatValue(f float64) value      { return value{kind: floatKind, bits: math.Float64bits(f)} }
func intValue(n int) value            { return floatValue(float64(n)) }
func stringValue(s string) value      { return value{kind: stringKind, text: s} }
func tableValue(t *table) value       { return value{kind: tableKind, table: t} }
func functionValue(f *function) value { return value{kind: functionKind, function: f} }

func (v value) isNil() bool    { return v.kind == nilKind }
func (v value) isTrue() bool   { return v.kind > booleanKind || v.bits != 0 }
func (v value) isNumber() bool { return v.kind == floatKind || v.kind == wideKind }

// isText reports whether v will do where a string is wanted.
func (v value) isText() bool { return v.kind == stringKind || v.isNumber() }

var typeNames = [...]string{"nil", "boolean", "number", "number", "string", "table", "function", "userdata"}

func (v value) typeName() string { return typeNames[v.kind] }

// toText is tostring without metamethods.
func (m *machine) toText(v value) string {
	switch v.kind {
	case stringKind:
		return v.text
	case floatKind, wideKind:
		return m.numberText(v)
	case booleanKind:
		return strconv.FormatBool(v.isTrue())
	case tableKind:
		return m.objectText("table", v.table.id)
	case functionKind:
		return m.objectText("function", v.function.id)
	case nullKind:
		return "userdata: (nil)"
	default:
		return "nil"
	}
}

// objectText has a serial number where Lua has an address, so that it repeats.
func (m *machine) objectText(name string, id uint32) string {
	m.spend(objectSteps)
	m.allocate(len(name) + 12)
	return name + ": 0x" + strconv.FormatUint(uint64(id), 16)
}

func (m *machine) nextID() uint32 {
	m.lastID++
	return m.lastID
}
