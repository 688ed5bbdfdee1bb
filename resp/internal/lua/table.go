package lua

import (
	"iter"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua has these settings only for the whole process. Its defaults would
// let t[60000000] = 1 fill a gigabyte, and one instruction search 100 tables.
func init() { lua.MaxArrayIndex, lua.MaxTableGetLoop = maxListItems, maxMetaChain }

// newTable reserves one slot in the array part and one in the hash part. gopher-lua would otherwise allocate many at
// the first use.
func (m *machine) newTable() *lua.LTable {
	m.spend(2 * objectSteps)
	m.allocate(tableBytes)
	return m.root.CreateTable(1, 1)
}

func (m *machine) newRecord(name string, v value) *lua.LTable {
	t := m.newTable()
	m.set(t, lua.LString(name), v)
	return t
}

func (m *machine) checkKey(key value) {
	m.spend(lookupSteps + len(stringOf(key))*maxMetaChain/bytesCopiedPerStep)
	if isRough(key) {
		m.refuseInexact("use this number as a key")
	}
}

const readOnlyMessage = "Attempt to modify a readonly table"

func (m *machine) checkWritable(t *lua.LTable) {
	if m.readOnly[t] {
		m.refuse(readOnlyMessage)
	}
}

func (m *machine) index(object, key value) value {
	m.checkKey(key)
	return m.state.GetTable(object, key)
}

// assign is object[key] = v.
func (m *machine) assign(object, key, v value) {
	for range maxMetaChain {
		t, ok := object.(*lua.LTable)
		if !ok {
			m.refuse("attempt to index a " + object.Type().String() + " value")
		}
		m.checkWritable(t)
		object = m.state.GetMetaField(t, "__newindex")
		if object == lua.LNil || t.RawGet(key) != lua.LNil {
			m.set(t, key, v)
			return
		}
		m.checkKey(key)
		if object.Type() == lua.LTFunction {
			m.callForOne(object, t, key, v)
			return
		}
	}
	m.refuse("loop in settable")
}

// set pays for a store, and makes it without metamethods.
func (m *machine) set(t *lua.LTable, key, v value) {
	m.checkKey(key)
	if key == lua.LNil {
		m.refuse("table index is nil")
	} else if math.IsNaN(float(key)) {
		m.refuse("table index is NaN")
	}
	n, isWhole := integer(key)
	isItem := isWhole && 0 < n && n < maxListItems
	switch isNew := t.RawGet(key) == lua.LNil; {
	case v == lua.LNil && isNew:
		return
	case v == lua.LNil && isItem:
		m.holes++
	case v == lua.LNil:
		m.holes += lookupSteps * holesPerStep
	case isNew && isItem:
		// The library fills any gap before the item with nils.
		gap := 0
		if n > 1 && t.RawGetInt(int(n)-1) == lua.LNil {
			gap = max(0, int(n)-1-m.length(t))
		}
		m.holes += gap
		m.spend(gap)
		m.allocate((1 + gap) * listItemBytes)
	case isNew:
		if n == maxListItems && t.RawGetInt(maxListItems-1) != lua.LNil {
			// The length would stop growing.
			m.exceed(Memory, m.limits.MemoryBytes)
		}
		m.spend(entrySteps)
		m.allocate(entryBytes)
	}
	t.RawSet(key, v)
}

// spendOnHoles charges for a search of a table. At worst, the search passes every nil slot that the run has created.
func (m *machine) spendOnHoles() { m.spend(1 + m.holes/holesPerStep) }

func (m *machine) length(t *lua.LTable) int {
	m.spendOnHoles()
	return t.Len()
}

func (m *machine) next(t *lua.LTable, key value) (value, value) {
	m.spendOnHoles()
	m.checkKey(key)
	key, v := t.Next(key)
	m.spend(lookupSteps + len(stringOf(key))/bytesCopiedPerStep)
	return key, v
}

// all iterates in the order of insertion, unlike gopher-lua's ForEach.
func (m *machine) all(t *lua.LTable) iter.Seq2[value, value] {
	return func(yield func(key, v value) bool) {
		key, v := m.next(t, lua.LNil)
		for key != lua.LNil && yield(key, v) {
			key, v = m.next(t, key)
		}
	}
}
