package lua

import (
	"maps"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// The library is the globals and modules that every script sees.
type library struct {
	// root is the parent of the threads, and never runs code itself.
	root *lua.LState
	// environment has the globals and the operators. Scripts cannot reach it.
	environment *lua.LTable
	readOnly    map[*lua.LTable]bool
	launcher    *lua.LFunction
	// null is cjson.null.
	null value
}

type builtins map[string]func(call)

func newMachine() *machine {
	root := lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: maxDepth, RegistrySize: 256, RegistryGrowStep: maxRegisters / 4, RegistryMaxSize: maxRegisters,
	})
	m := &machine{library: library{root: root, environment: root.NewTable(), readOnly: map[*lua.LTable]bool{}, null: root.NewUserData()}}
	m.launcher = m.newLauncher()
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		open(root)
		root.SetTop(0)
	}
	text := m.newModule(stringFunctions, m.borrow("string", borrowedString))
	text.RawSetString("gfind", text.RawGetString("gmatch"))
	root.SetMetatable(lua.LString(""), m.newModule(nil, map[string]value{"__index": text}))
	redis := m.newModule(redisFunctions, redisConstants)
	redis.Metatable = m.newModule(builtins{"__index": redisVersionField}, nil)
	numbers := m.borrow("math", borrowedMath)
	numbers["pi"], numbers["huge"] = lua.LNumber(math.Pi), lua.LNumber(math.Inf(1))
	base := m.borrow("_G", borrowedBase)
	maps.Copy(base, map[string]value{
		"_VERSION": lua.LString("Lua 5.1"),
		"redis":    redis,
		"string":   text,
		"table":    m.newModule(tableFunctions, m.borrow("table", borrowedTable)),
		"math":     m.newModule(mathFunctions, numbers),
		"bit":      m.newModule(bitFunctions, nil),
		"cjson":    m.newModule(builtins{"encode": encodeJSON, "decode": decodeJSON}, map[string]value{"null": m.null}),
	})
	globals := m.newModule(baseFunctions, base)
	globals.RawSetString("_G", globals)
	globals.Metatable = m.newModule(builtins{"__index": globalOfRun}, nil)
	m.fillEnvironment(globals)
	return m
}

func (m *machine) fillEnvironment(globals *lua.LTable) {
	for name, f := range operators {
		m.environment.RawSetString("("+name+")", m.newBuiltin(f))
	}
	m.environment.RawSetString("(count)", m.root.NewFunction(func(thread *lua.LState) int {
		m.spend(callSteps + thread.GetTop())
		return thread.GetTop()
	}))
	globals.ForEach(m.environment.RawSet)
	m.environment.Metatable = globals.Metatable
}

// newModule sorts the names, so that pairs gives the same order in every process.
func (m *machine) newModule(functions builtins, others map[string]value) *lua.LTable {
	t := m.root.CreateTable(0, len(functions)+len(others))
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		t.RawSetString(name, m.newBuiltin(functions[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		t.RawSetString(name, others[name])
	}
	m.readOnly[t] = true
	return t
}

func (m *machine) newBuiltin(f func(call)) value {
	return m.root.NewFunction(func(thread *lua.LState) int {
		c := call{m, thread.GetTop()}
		m.spend(callSteps + c.argCount/2)
		f(c)
		return thread.GetTop() - c.argCount
	})
}

// borrow takes functions from a module of gopher-lua. Each key of preludes lists function names. The prelude runs
// before gopher-lua's function, to convert the arguments and to charge for the work.
func (m *machine) borrow(module string, preludes builtins) map[string]value {
	functions := map[string]value{}
	for names, prelude := range preludes {
		for name := range strings.FieldsSeq(names) {
			f := m.root.GetField(m.root.GetGlobal(module), name).(*lua.LFunction)
			original := f.GFunction
			f.GFunction = func(thread *lua.LState) int {
				m.spend(2*callSteps + thread.GetTop())
				prelude(call{m, thread.GetTop()})
				return original(thread)
			}
			functions[name] = f
		}
	}
	return functions
}

// globalOfRun looks up a global that is not in the library.
func globalOfRun(c call) {
	if !isText(c.arg(2)) {
		c.refuse("Second argument to luaProtectedTableError must be a string or number")
	}
	switch name := c.textArg(2); name {
	case "KEYS":
		c.push(c.keys)
	case "ARGV":
		c.push(c.argv)
	case "cmsgpack", "struct":
		c.abort(&MissingLibraryError{name})
	default:
		c.refuse("Script attempted to access nonexistent global variable '" + name + "'")
	}
}

// A call is a builtin's view of its arguments, which count from 1 as in Lua's messages. The builtin pushes its results.
type call struct {
	*machine
	argCount int
}

func (c call) refuseArg(n int, why string) { c.state.ArgError(n, why) }

func (c call) refuseType(n int, wanted string) {
	got := "no value"
	if n <= c.argCount {
		got = c.arg(n).Type().String()
	}
	c.refuseArg(n, wanted+" expected, got "+got)
}

func (c call) arg(n int) value {
	if n > c.argCount {
		return lua.LNil
	}
	return c.state.Get(n)
}

// setArgs replaces all the arguments, for a borrowed function.
func (c call) setArgs(args ...value) {
	c.state.SetTop(0)
	c.push(args...)
}

func (c call) anyArg(n int) value {
	if n > c.argCount {
		c.refuseArg(n, "value expected")
	}
	return c.arg(n)
}

// tableArg returns the first argument, which is where the library takes a table.
func (c call) tableArg() *lua.LTable { return c.state.CheckTable(1) }

func (c call) textArg(n int) string {
	if !isText(c.arg(n)) {
		c.refuseType(n, "string")
	}
	return c.toText(c.arg(n))
}

func (c call) numberArg(n int) value {
	c.spend(1)
	v, ok := c.toNumber(c.arg(n))
	if !ok {
		c.refuseType(n, "number")
	}
	return v
}

// intArg is for counts and positions. It clamps them far beyond any size that
// a run can reach, so that sums of them cannot overflow.
func (c call) intArg(n int) int {
	f := c.saturate(c.numberArg(n), "use this number as a count or a position")
	if f > -mostInt {
		return int(min(f, mostInt))
	}
	return -mostInt
}

const mostInt = 1 << 29

// checkIndex refuses a position of a table that intArg has clamped, since that would be another item's.
func (c call) checkIndex(i int) int {
	if i == mostInt || i == -mostInt {
		c.refuse("position out of range; index the table with [] instead")
	}
	return i
}

func (c call) optionalIntArg(n, otherwise int) int {
	if c.arg(n) == lua.LNil {
		return otherwise
	}
	return c.intArg(n)
}

// pushBytes pushes a string whose memory the caller has already charged for.
func (c call) pushBytes(text []byte) {
	c.spend(objectSteps)
	c.push(lua.LString(string(text)))
}

// A MissingLibraryError ends a run that needs a library which only Redis has. Its text is fit to follow an error code.
type MissingLibraryError struct{ name string }

func (e *MissingLibraryError) Error() string {
	return "script needs the library " + e.name + ", which incrd lacks; use cjson, or pass the values in ARGV"
}
