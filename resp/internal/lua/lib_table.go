package lua

import (
	"fmt"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

var borrowedTable = builtins{
	"getn": func(c call) { c.spendOnHoles() },
	"remove": func(c call) {
		t, size := c.listArg()
		place := c.optionalIntArg(2, size)
		if place < 1 || place > size {
			// The library removes nothing from beyond the end.
			place = maxListItems + 1
		}
		c.spend(max(0, size-place) / 4)
		c.setArgs(t, intValue(place))
	},
}

// The library's insert, concat and sort know neither limits nor wide integers, and it has no foreach or foreachi.
var tableFunctions = builtins{"insert": tableInsert, "concat": tableConcat, "sort": tableSort, "foreach": tableForeach, "foreachi": tableForeachi}

// listArg returns a table that is about to change, and its length.
func (c call) listArg() (*lua.LTable, int) {
	t := c.tableArg()
	c.checkWritable(t)
	return t, c.length(t)
}

func tableInsert(c call) {
	t, size := c.listArg()
	place := size + 1
	if c.argCount == 3 {
		place = c.checkIndex(c.intArg(2))
	} else if c.argCount != 2 {
		c.refuse("wrong number of arguments to 'insert'")
	}
	for i := size; i >= place; i-- {
		c.set(t, intValue(i+1), t.RawGet(intValue(i)))
	}
	c.set(t, intValue(place), c.arg(c.argCount))
}

func tableConcat(c call) {
	t, separator := c.tableArg(), ""
	if c.arg(2) != lua.LNil {
		separator = c.textArg(2)
	}
	var out []byte
	for i, last := c.checkIndex(c.optionalIntArg(3, 1)), c.optionalIntArg(4, c.length(t)); i <= last; i++ {
		item := t.RawGet(intValue(i))
		if !isText(item) {
			c.refuse(fmt.Sprintf("invalid value (%s) at index %d in table for 'concat'", item.Type(), i))
		}
		if out = c.write(out, c.toText(item)); i < last {
			out = c.write(out, separator)
		}
	}
	c.pushBytes(out)
}

func tableSort(c call) {
	t, size := c.listArg()
	c.allocate(size * valueBytes)
	items := make([]value, size)
	for i := range items {
		items[i] = t.RawGetInt(i + 1)
	}
	slices.SortFunc(items, func(a, b value) int {
		c.spend(callSteps)
		if order := c.arg(2); order == lua.LNil && c.less(a, b, false) || order != lua.LNil && lua.LVAsBool(c.callForOne(order, a, b)) {
			return -1
		}
		return 1
	})
	for i, item := range items {
		c.set(t, intValue(i+1), item)
	}
}

func tableForeach(c call) {
	t, visitor := c.tableArg(), c.state.CheckFunction(2)
	for key, v := range c.all(t) {
		if outcome := c.callForOne(visitor, key, v); outcome != lua.LNil {
			c.push(outcome)
			return
		}
	}
}

func tableForeachi(c call) {
	t, visitor := c.tableArg(), c.state.CheckFunction(2)
	for i := range c.length(t) {
		if outcome := c.callForOne(visitor, intValue(i+1), t.RawGetInt(i+1)); outcome != lua.LNil {
			c.push(outcome)
			return
		}
	}
}
