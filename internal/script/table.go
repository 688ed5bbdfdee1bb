package script

// A table keeps the keys 1 to n in a list, and the others in the order in which
// they came, which is the order of pairs. The list never ends with nil, and no
// entry has a key from 1 to n+1.
type table struct {
	list []value
	// entries keeps a key whose value became nil, so that next can go on from it.
	entries []entry
	// names and others index the entries, once there are too many to search.
	names  map[string]int
	others map[value]int
	meta   *table
	id     uint32
	// readOnly marks the library's tables, which all runs share.
	readOnly bool
}

type entry struct{ key, value value }

const (
	maxSearchedEntries = 8
	readOnlyMessage    = "Attempt to modify a readonly table"
)

func (m *machine) newTable() *table {
	m.spend(objectSteps)
	m.allocate(tableBytes)
	return &table{id: m.nextID()}
}

// newList copies items, which may have nils among them.
func (m *machine) newList(items []value) *table {
	t := m.newTable()
	m.spend(len(items))
	m.allocate(len(items) * valueBytes)
	t.list = append(t.list, items...)
	t.trim()
	return t
}

// newRecord makes a table of one field.
func (m *machine) newRecord(name string, v value) value {
	t := m.newTable()
	m.set(t, stringValue(name), v)
	return tableValue(t)
}

func (t *table) trim() {
	for len(t.list) > 0 && t.list[len(t.list)-1].isNil() {
		t.list = t.list[:len(t.list)-1]
	}
}

// listIndex returns the place that a key would have in a list, or -1.
func listIndex(key value) int {
	if n, ok := key.integer(); ok && n > 0 && n < 1<<31 {
		return int(n) - 1
	}
	return -1
}

// canonical gives equal keys equal bits.
func (m *machine) canonical(key value) value {
	if key.isRough() {
		m.refuseInexact("use this number as a table's key")
	}
	if key.kind == floatKind && key.float() == 0 {
		return intValue(0)
	}
	return key
}

// find returns the place of a key among the entries, or -1.
func (m *machine) find(t *table, key value) int {
	key = m.canonical(key)
	if t.names == nil {
		m.spend(1 + len(t.entries))
		m.spendOnBytes(len(key.text) * len(t.entries))
		for i := range t.entries {
			if t.entries[i].key == key {
				return i
			}
		}
		return -1
	}
	m.spendOnBytes(2 * len(key.text))
	if key.kind == stringKind {
		m.spend(lookupSteps)
		return t.names[key.text] - 1
	}
	m.spend(3 * lookupSteps)
	return t.others[key] - 1
}

// get ignores metamethods.
func (m *machine) get(t *table, key value) value {
	if i := listIndex(key); i >= 0 && i <= len(t.list) {
		if i == len(t.list) {
			return value{}
		}
		return t.list[i]
	}
	if i := m.find(t, key); i >= 0 {
		return t.entries[i].value
	}
	return value{}
}

// indexed returns a field if the table has an index of names, and otherwise nil.
func (t *table) indexed(name string) value {
	if i := t.names[name]; i > 0 {
		return t.entries[i-1].value
	}
	return value{}
}

func (m *machine) field(t *table, name string) value { return m.get(t, stringValue(name)) }

// set ignores metamethods. The key is neither nil nor NaN. Every change to a
// table that a script may hold comes through here, or checks as this does.
func (m *machine) set(t *table, key, v value) {
	m.checkWritable(t)
	switch i := listIndex(key); {
	case i >= 0 && i < len(t.list):
		t.list[i] = v
		t.trim()
	case i == len(t.list):
		if !v.isNil() {
			m.extend(t, v)
		}
	default:
		if i := m.find(t, key); i >= 0 {
			t.entries[i].value = v
		} else if !v.isNil() {
			m.addEntry(t, m.canonical(key), v)
		}
	}
}

func (m *machine) checkWritable(t *table) {
	if t.readOnly {
		m.fail(nil, readOnlyMessage)
	}
}

// extend appends v to the list, and then any entries that now follow on.
func (m *machine) extend(t *table, v value) {
	for !v.isNil() {
		m.spend(2)
		m.allocate(listItemBytes)
		t.list = append(makeRoom(t.list, 1), v)
		v = m.takeEntry(t, intValue(len(t.list)+1))
	}
}

func (m *machine) takeEntry(t *table, key value) value {
	i := m.find(t, key)
	if i < 0 {
		return value{}
	}
	v := t.entries[i].value
	t.entries[i] = entry{}
	delete(t.others, key)
	return v
}

func (m *machine) addEntry(t *table, key, v value) {
	m.spend(entrySteps)
	m.allocate(entryBytes)
	t.entries = append(makeRoom(t.entries, 1), entry{key, v})
	first := len(t.entries) - 1
	if t.names == nil {
		if len(t.entries) <= maxSearchedEntries {
			return
		}
		t.names, t.others, first = map[string]int{}, map[value]int{}, 0
	}
	for i := first; i < len(t.entries); i++ {
		switch key := t.entries[i].key; key.kind {
		case nilKind:
		case stringKind:
			m.spendOnBytes(2 * len(key.text))
			t.names[key.text] = i + 1
		default:
			t.others[key] = i + 1
		}
	}
}

// entryFrom returns the first pair at or after a place, counting the list and
// then the entries, and the place after it. At the end the key is nil.
func (m *machine) entryFrom(t *table, place int) (entry, int) {
	for ; place < len(t.list)+len(t.entries); place++ {
		m.spend(1)
		if place >= len(t.list) {
			if e := t.entries[place-len(t.list)]; !e.value.isNil() {
				return e, place + 1
			}
		} else if v := t.list[place]; !v.isNil() {
			return entry{intValue(place + 1), v}, place + 1
		}
	}
	return entry{}, place
}

// all yields the pairs of a table that does not change meanwhile.
func (m *machine) all(t *table) func(yield func(key, v value) bool) {
	return func(yield func(key, v value) bool) {
		for e, place := m.entryFrom(t, 0); !e.key.isNil() && yield(e.key, e.value); {
			e, place = m.entryFrom(t, place)
		}
	}
}

// next returns the pair that follows a key, as Lua's next does.
func (m *machine) next(t *table, key value) entry {
	place := 0
	if i := listIndex(key); i >= 0 && i < len(t.list) {
		place = i + 1
	} else if !key.isNil() {
		// An index that is nowhere was in the list, which has since been trimmed.
		found := m.find(t, key)
		if found < 0 && i < 0 {
			m.fail(nil, "invalid key to 'next'")
		}
		place = len(t.list) + found + 1
	}
	e, _ := m.entryFrom(t, place)
	return e
}
