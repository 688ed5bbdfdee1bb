package lua

import (
	"errors"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var borrowedBase = builtins{
	"type getmetatable ipairs": func(call) {},
	"select": func(c call) {
		if stringOf(c.arg(1)) != "#" {
			c.state.Replace(1, intValue(c.intArg(1)))
		}
	},
	"rawget": func(c call) { c.checkKey(c.arg(2)) },
	"setmetatable": func(c call) {
		c.checkWritable(c.tableArg())
		c.metatables = min(c.metatables+1, maxMetaChain)
	},
	"unpack": func(c call) {
		t := c.tableArg()
		first, last := c.checkIndex(c.optionalIntArg(2, 1)), c.optionalIntArg(3, c.length(t))
		if last-first >= maxUnpacked {
			c.refuse("too many results to unpack")
		}
		c.spend(max(0, last-first))
		c.setArgs(t, intValue(first), intValue(last))
	},
}

var baseFunctions = builtins{
	"assert":   baseAssert,
	"error":    baseError,
	"pcall":    basePcall,
	"xpcall":   baseXpcall,
	"tonumber": baseToNumber,
	"tostring": baseToString,
	"rawequal": func(c call) { c.push(lua.LBool(c.equal(c.anyArg(1), c.anyArg(2), c.state.RawEqual))) },
	"rawset": func(c call) {
		c.checkWritable(c.tableArg())
		c.set(c.tableArg(), c.anyArg(2), c.anyArg(3))
		c.push(c.arg(1))
	},
	"next": func(c call) {
		key, v := c.next(c.tableArg(), c.arg(2))
		c.push(key)
		if key != lua.LNil {
			c.push(v)
		}
	},
	"pairs": func(c call) { c.push(c.index(c.environment, lua.LString("next")), c.tableArg(), lua.LNil) },
}

// argsFrom copies the arguments from the nth onwards.
func (c call) argsFrom(n int) (args []value) {
	c.spend(objectSteps + c.argCount)
	for ; n <= c.argCount; n++ {
		args = append(args, c.arg(n))
	}
	return args
}

func baseAssert(c call) {
	switch {
	case lua.LVAsBool(c.anyArg(1)):
		c.push(c.argsFrom(1)...)
	case c.arg(2) == lua.LNil:
		c.refuse("assertion failed!")
	default:
		c.refuse(c.textArg(2))
	}
}

func baseError(c call) {
	if level := c.optionalIntArg(2, 1); isText(c.arg(1)) && level > 0 {
		c.raiseAt(level, c.textArg(1))
	}
	c.raise(c.arg(1))
}

func basePcall(c call) {
	results, ok := c.protect(c.anyArg(1), c.argsFrom(2))
	c.spend(2*objectSteps + len(results))
	if !ok {
		// Redis's pcall gives the text of an error reply, not its table.
		if t, isTable := results[0].(*lua.LTable); isTable && isText(t.RawGetString("err")) {
			results[0] = t.RawGetString("err")
		}
	}
	c.push(lua.LBool(ok))
	c.push(results...)
}

func baseXpcall(c call) {
	handler := c.anyArg(2)
	results, ok := c.protect(c.arg(1), nil)
	if !ok {
		outcome, handled := c.protect(handler, results)
		if results = append(outcome, lua.LNil)[:1]; !handled {
			results[0] = lua.LString("error in error handling")
		}
	}
	c.spend(2*objectSteps + len(results))
	c.push(lua.LBool(ok))
	c.push(results...)
}

func baseToNumber(c call) {
	base := c.optionalIntArg(2, 10)
	if base == 10 {
		n, ok := c.toNumber(c.anyArg(1))
		if !ok {
			n = lua.LNil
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
		c.push(lua.LNil)
	}
}

func baseToString(c call) {
	if handler := c.state.GetMetaField(c.anyArg(1), "__tostring"); handler != lua.LNil {
		c.push(c.callForOne(handler, c.arg(1)))
		return
	}
	c.push(lua.LString(c.toText(c.arg(1))))
}
