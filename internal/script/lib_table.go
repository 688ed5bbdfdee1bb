package script

import "strconv"

var tableFunctions = builtins{
	"concat": tableConcat,
	"insert": tableInsert,
	"remove": tableRemove,
	"sort":   tableSort,
	"getn":   func(c call) { c.push(intValue(len(c.tableArg().list))) },
	"maxn": func(c call) {
		most := intValue(0)
		for key := range c.all(c.tableArg()) {
			if key.isNumber() && c.compareNumbers(most, key) < 0 {
				most = key
			}
		}
		c.push(most)
	},
}

func (m *machine) item(t *table, i int) value {
	m.spend(3)
	return m.get(t, intValue(i))
}

func (m *machine) setItem(t *table, i int, v value) {
	m.spend(3)
	m.set(t, intValue(i), v)
}

func tableConcat(c call) {
	separator := ""
	if !c.arg(2).isNil() {
		separator = c.textArg(2)
	}
	t := c.tableArg()
	first, last := c.optionalIntArg(3, 1), c.optionalIntArg(4, len(t.list))
	var joined []byte
	for i := first; i <= last; i++ {
		v := c.item(t, i)
		if !v.isText() {
			c.refuse("invalid value (" + v.typeName() + ") at index " + strconv.Itoa(i) + " in table for 'concat'")
		}
		joined = c.write(joined, c.toText(v))
		if i < last {
			joined = c.write(joined, separator)
		}
	}
	c.pushBytes(joined)
}

func tableInsert(c call) {
	t := c.tableArg()
	end := len(t.list) + 1
	switch len(c.args) {
	case 2:
		c.setItem(t, end, c.arg(2))
	case 3:
		place := c.intArg(2)
		if place >= end {
			// The number itself, which intArg may have clamped.
			c.set(t, integerValue(c.truncate(c.numberArg(2), "use this number as a table's key")), c.arg(3))
			return
		}
		for i := end; i > place; i-- {
			c.setItem(t, i, c.item(t, i-1))
		}
		c.setItem(t, place, c.arg(3))
	default:
		c.refuse("wrong number of arguments to 'insert'")
	}
}

func tableRemove(c call) {
	t := c.tableArg()
	last := len(t.list)
	place := c.optionalIntArg(2, last)
	if place < 1 || place > last {
		return
	}
	c.checkWritable(t)
	c.push(t.list[place-1])
	c.spendOnBytes((last - place) * valueBytes)
	copy(t.list[place-1:], t.list[place:])
	c.setItem(t, last, value{})
}

func tableSort(c call) {
	s := sorter{c, c.tableArg()}
	if order := c.arg(2); !order.isNil() && order.kind != functionKind {
		c.refuseType(2, "function")
	}
	s.sort(1, len(s.list.list))
}

// A sorter picks pivots and swaps as Lua's quicksort does, so that items that
// tie end in the same order as in Redis.
type sorter struct {
	call
	list *table
}

func (s sorter) at(i int) value { return s.item(s.list, i) }

func (s sorter) precedes(a, b value) bool {
	if order := s.arg(2); !order.isNil() {
		return s.callForOne(order, nil, a, b).isTrue()
	}
	return s.less(a, b, false, nil)
}

func (s sorter) swap(i, j int) {
	a, b := s.at(i), s.at(j)
	s.setItem(s.list, i, b)
	s.setItem(s.list, j, a)
}

// order swaps two items that are out of order, and reports whether it did.
func (s sorter) order(i, j int) bool {
	swapped := s.precedes(s.at(j), s.at(i))
	if swapped {
		s.swap(i, j)
	}
	return swapped
}

func (s sorter) sort(low, high int) {
	for low < high {
		s.order(low, high)
		if high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !s.order(low, middle) {
			s.order(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursion takes the smaller part, so it stays shallow.
		if i := s.partition(low, middle, high); i-low < high-i {
			s.sort(low, i-1)
			low = i + 1
		} else {
			s.sort(i+1, high)
			high = i - 1
		}
	}
}

// partition returns where the item in the middle ends up.
func (s sorter) partition(low, middle, high int) int {
	const invalid = "invalid order function for sorting"
	pivot := s.at(middle)
	s.swap(middle, high-1)
	for i, j := low, high-1; ; s.swap(i, j) {
		for i++; s.precedes(s.at(i), pivot); i++ {
			if i > high {
				s.refuse(invalid)
			}
		}
		for j--; s.precedes(pivot, s.at(j)); j-- {
			if j < low {
				s.refuse(invalid)
			}
		}
		if j < i {
			s.swap(high-1, i)
			return i
		}
	}
}
