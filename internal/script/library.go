package script

import (
	"maps"
	"slices"
	"strconv"
	"sync"
)

// The library is all that a script finds in place. Its tables are read-only and
// its functions keep no state, so all runs share it.
type library struct {
	globals, stringMeta *table
	// next and nextItem are the iterators of pairs and ipairs.
	next, nextItem value
	// lastID is the last serial number that its objects took.
	lastID uint32
}

type builtins map[string]func(call)

var sharedLibrary = sync.OnceValue(func() *library {
	m := &machine{left: FullLimits()}
	text := m.newModule(stringFunctions, nil)
	redis := m.newModule(redisFunctions, redisConstants)
	redis.table.meta = m.newModule(builtins{"__index": redisVersionField}, nil).table
	globals := m.newModule(baseFunctions, map[string]value{
		"_VERSION": stringValue("Lua 5.1"),
		"redis":    redis,
		"string":   text,
		"table":    m.newModule(tableFunctions, nil),
		"math":     m.newModule(mathFunctions, mathConstants),
		"bit":      m.newModule(bitFunctions, nil),
		"cjson":    m.newModule(builtins{"encode": encodeJSON, "decode": decodeJSON}, map[string]value{"null": {kind: nullKind}}),
	})
	m.addEntry(globals.table, stringValue("_G"), globals)
	globals.table.meta = m.newModule(builtins{"__index": missingGlobal}, nil).table
	l := &library{
		globals:    globals.table,
		stringMeta: m.newModule(nil, map[string]value{"__index": text}).table,
		next:       m.field(globals.table, "next"),
		nextItem:   m.newBuiltin(nextItem),
	}
	l.lastID = m.lastID
	return l
})

// newModule sorts the names, so that pairs gives the same order in every process.
func (m *machine) newModule(functions builtins, constants map[string]value) value {
	t := m.newTable()
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		m.set(t, stringValue(name), m.newBuiltin(functions[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		m.set(t, stringValue(name), constants[name])
	}
	t.readOnly = true
	return tableValue(t)
}

func (m *machine) newBuiltin(f func(call)) value {
	return functionValue(&function{builtin: f, id: m.nextID()})
}

// globalOfRun looks up a global that is not in the library.
func (m *machine) globalOfRun(name string, at *site) value {
	switch name {
	case "KEYS":
		return tableValue(&m.keys)
	case "ARGV":
		return tableValue(&m.argv)
	}
	m.fail(at, "Script attempted to access nonexistent global variable '"+name+"'")
	return value{}
}

func missingGlobal(c call) {
	if !c.arg(2).isText() {
		c.refuse("Second argument to luaProtectedTableError must be a string or number")
	}
	c.push(c.globalOfRun(c.textArg(2), c.caller(1)))
}

// A call is a builtin's view of its arguments, which count from 1 as in Lua's
// messages. The builtin pushes its results.
type call struct {
	*machine
	args []value
}

// caller returns the site of this call at level 1, of its caller's at 2, and so on.
func (c call) caller(level int) *site {
	if level < 1 || level > len(c.callers) {
		return nil
	}
	return c.callers[len(c.callers)-level]
}

func (c call) refuse(message string) { c.fail(c.caller(1), message) }

func (c call) refuseArg(n int, why string) {
	name := "?"
	if at := c.caller(1); at != nil && at.operands[0].role != "" {
		name = at.operands[0].name
		if at.operands[0].role == "method" {
			n--
		}
	}
	if n == 0 {
		c.refuse("calling '" + name + "' on bad self")
	}
	c.refuse("bad argument #" + strconv.Itoa(n) + " to '" + name + "' (" + why + ")")
}

func (c call) refuseType(n int, wanted string) {
	got := "no value"
	if n <= len(c.args) {
		got = c.arg(n).typeName()
	}
	c.refuseArg(n, wanted+" expected, got "+got)
}

func (c call) arg(n int) value {
	if n > len(c.args) {
		return value{}
	}
	return c.args[n-1]
}

func (c call) anyArg(n int) value {
	if n > len(c.args) {
		c.refuseArg(n, "value expected")
	}
	return c.arg(n)
}

// tableArg returns the first argument, which is where the library takes a table.
func (c call) tableArg() *table {
	if c.arg(1).kind != tableKind {
		c.refuseType(1, "table")
	}
	return c.arg(1).table
}

func (c call) textArg(n int) string {
	if !c.arg(n).isText() {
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
	const most = 1 << 29
	f := c.numberArg(n).float()
	if f > -most {
		return int(min(f, most))
	}
	return -most
}

func (c call) optionalIntArg(n, otherwise int) int {
	if c.arg(n).isNil() {
		return otherwise
	}
	return c.intArg(n)
}

// pushBytes pushes a string whose room has been paid for.
func (c call) pushBytes(text []byte) {
	c.spend(objectSteps)
	c.push(stringValue(string(text)))
}
