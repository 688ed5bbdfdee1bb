package lua

import (
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

type value = lua.LValue

func intValue(n int) value { return lua.LNumber(n) }

func isNumber(v value) bool { return v.Type() == lua.LTNumber }
func isString(v value) bool { return v.Type() == lua.LTString }

// isText reports whether v will do where a string is wanted.
func isText(v value) bool { return isString(v) || isNumber(v) }

// stringOf returns "" for anything but a string.
func stringOf(v value) string {
	s, _ := v.(lua.LString)
	return string(s)
}

// toText is tostring without metamethods. An object has a serial number where
// Lua has an address, so that a run repeats.
func (m *machine) toText(v value) string {
	switch v.Type() {
	case lua.LTNumber:
		return m.numberText(v)
	case lua.LTUserData:
		return "userdata: (nil)"
	case lua.LTTable, lua.LTFunction:
		m.spend(entrySteps)
		m.allocate(listItemBytes)
		if m.serials == nil {
			m.serials = map[value]int{}
		}
		if m.serials[v] == 0 {
			m.serials[v] = len(m.serials) + 1
		}
		return v.Type().String() + ": 0x" + strconv.Itoa(m.serials[v])
	default:
		return v.String()
	}
}
