package script

import (
	"errors"
	"strconv"
	"strings"
)

var baseFunctions = builtins{
	"assert":       baseAssert,
	"error":        baseError,
	"pcall":        basePcall,
	"xpcall":       baseXpcall,
	"select":       baseSelect,
	"unpack":       baseUnpack,
	"tonumber":     baseToNumber,
	"tostring":     baseToString,
	"getmetatable": baseGetMetatable,
	"setmetatable": baseSetMetatable,
	"type":         func(c call) { c.push(stringValue(c.anyArg(1).typeName())) },
	"rawequal":     func(c call) { c.push(booleanValue(c.rawEqual(c.anyArg(1), c.anyArg(2)))) },
	"rawget":       func(c call) { c.push(c.get(c.tableArg(), c.anyArg(2))) },
	"rawset": func(c call) {
		t, key, v := c.tableArg(), c.anyArg(2), c.anyArg(3)
		c.checkKey(key, nil)
		c.set(t, key, v)
		c.push(c.arg(1))
	},
	"next": func(c call) {
		e := c.next(c.tableArg(), c.arg(2))
		c.push(e.key)
		if !e.key.isNil() {
			c.push(e.value)
		}
	},
	"pairs":  func(c call) { c.pushAll([]value{c.library.next, tableValue(c.tableArg()), {}}) },
	"ipairs": func(c call) { c.pushAll([]value{c.library.nextItem, tableValue(c.tableArg()), intValue(0)}) },
}

func nextItem(c call) {
	key := intValue(c.intArg(2) + 1)
	if v := c.get(c.tableArg(), key); !v.isNil() {
		c.push(key)
		c.push(v)
	}
}

func baseAssert(c call) {
	switch {
	case c.anyArg(1).isTrue():
		c.pushAll(c.args)
	case c.arg(2).isNil():
		c.refuse("assertion failed!")
	default:
		c.refuse(c.textArg(2))
	}
}

func baseError(c call) {
	v := c.arg(1)
	if level := c.optionalIntArg(2, 1); v.isText() && level > 0 {
		prefix := ""
		if at := c.caller(level); at != nil {
			prefix = position(at.line)
		}
		v = c.join([]value{stringValue(prefix), v})
	}
	c.raise(nil, v)
}

// try pushes true and a function's results, or else only false.
func (c call) try(callee value, args []value) bool {
	c.spend(callSteps)
	c.push(booleanValue(true))
	at := len(c.stack)
	ok := c.protect(func() {
		c.pushAll(args)
		c.call(callee, at, nil)
	})
	c.stack[at-1] = booleanValue(ok)
	return ok
}

func basePcall(c call) {
	if c.try(c.anyArg(1), c.args[1:]) {
		return
	}
	// Redis's pcall gives the text of an error reply, not its table.
	caught := c.raised
	if caught.kind == tableKind {
		if text := c.field(caught.table, "err"); text.isText() {
			caught = text
		}
	}
	c.push(caught)
}

func baseXpcall(c call) {
	handler := c.anyArg(2)
	if c.try(c.arg(1), nil) {
		return
	}
	outcome := stringValue("error in error handling")
	c.protect(func() { outcome = c.callForOne(handler, nil, c.raised) })
	c.push(outcome)
}

func baseSelect(c call) {
	if strings.HasPrefix(c.arg(1).text, "#") {
		c.push(intValue(len(c.args) - 1))
		return
	}
	first := c.intArg(1)
	if first < 0 {
		first += len(c.args)
	}
	if first < 1 {
		c.refuseArg(1, "index out of range")
	}
	c.pushAll(c.args[min(first, len(c.args)):])
}

func baseUnpack(c call) {
	t := c.tableArg()
	first, last := c.optionalIntArg(2, 1), c.optionalIntArg(3, len(t.list))
	if last-first >= maxUnpacked {
		c.refuse("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		c.push(c.item(t, i))
	}
}

func baseToNumber(c call) {
	base := c.optionalIntArg(2, 10)
	if base == 10 {
		n, ok := c.toNumber(c.anyArg(1))
		if !ok {
			n = value{}
		}
		c.push(n)
		return
	}
	text := c.textArg(1)
	if base < 2 || base > 36 {
		c.refuseArg(2, "base out of range")
	}
	c.spend(floatSteps + len(text))
	text = strings.Trim(text, spaces)
	if base == 16 {
		text = strings.TrimPrefix(strings.ToLower(text), "0x")
	}
	switch n, err := strconv.ParseInt(text, base, 64); {
	case err == nil:
		c.push(integerValue(n))
	case errors.Is(err, strconv.ErrRange):
		c.refuseInexact("read this number")
	default:
		c.push(value{})
	}
}

func baseToString(c call) {
	if handler := c.metamethod(c.anyArg(1), "__tostring"); !handler.isNil() {
		c.push(c.callForOne(handler, nil, c.arg(1)))
		return
	}
	c.push(stringValue(c.toText(c.arg(1))))
}

func baseGetMetatable(c call) {
	shown := c.metamethod(c.anyArg(1), "__metatable")
	if meta := c.metatable(c.arg(1)); meta != nil && shown.isNil() {
		shown = tableValue(meta)
	}
	c.push(shown)
}

func baseSetMetatable(c call) {
	t, meta := c.tableArg(), c.arg(2)
	if len(c.args) < 2 || !meta.isNil() && meta.kind != tableKind {
		c.refuseArg(2, "nil or table expected")
	}
	if !c.metamethod(c.arg(1), "__metatable").isNil() {
		c.refuse("cannot change a protected metatable")
	}
	c.checkWritable(t)
	t.meta = meta.table
	c.push(c.arg(1))
}
