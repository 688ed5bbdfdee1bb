package lua

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// operators are what the rewriter makes scripts call.
var operators = builtins{
	"+": arithmetic('+', "__add"), "-": arithmetic('-', "__sub"), "*": arithmetic('*', "__mul"),
	"/": arithmetic('/', "__div"), "%": arithmetic('%', "__mod"), "^": arithmetic('^', "__pow"),

	"==": func(c call) { c.push(lua.LBool(c.equal(c.arg(1), c.arg(2), c.state.Equal))) },
	"~=": func(c call) { c.push(lua.LBool(!c.equal(c.arg(1), c.arg(2), c.state.Equal))) },
	"<":  func(c call) { c.push(lua.LBool(c.less(c.arg(1), c.arg(2), false))) },
	"<=": func(c call) { c.push(lua.LBool(c.less(c.arg(1), c.arg(2), true))) },
	">":  func(c call) { c.push(lua.LBool(c.less(c.arg(2), c.arg(1), false))) },
	">=": func(c call) { c.push(lua.LBool(c.less(c.arg(2), c.arg(1), true))) },
	"..": func(c call) {
		if isText(c.arg(1)) && isText(c.arg(2)) {
			c.push(c.join(c.textArg(1), c.textArg(2)))
		} else {
			c.delegate("__concat", "concatenate", isText(c.arg(1)))
		}
	},
	"negate": func(c call) {
		if n, ok := c.toNumber(c.arg(1)); ok {
			c.push(c.calculate('*', n, intValue(-1)))
		} else {
			c.delegate("__unm", "perform arithmetic on", false)
		}
	},
	"#": func(c call) {
		switch v := c.arg(1).(type) {
		case lua.LString:
			c.push(intValue(len(v)))
		case *lua.LTable:
			c.push(intValue(c.length(v)))
		default:
			c.refuse("attempt to get length of a " + v.Type().String() + " value")
		}
	},
	"get": func(c call) { c.push(c.index(c.arg(1), c.arg(2))) },
	"set": func(c call) { c.assign(c.arg(1), c.arg(2), c.arg(3)) },
	"fill": func(c call) {
		t, ok := c.arg(1).(*lua.LTable)
		if !ok {
			t = c.newTable()
		}
		for n := 2; n < c.argCount; n += 2 {
			c.set(t, c.arg(n), c.arg(n+1))
		}
		c.push(t)
	},
	"extend": func(c call) {
		for n := 3; n <= c.argCount; n++ {
			c.set(c.tableArg(), intValue(int(float(c.arg(2)))+n-3), c.arg(n))
		}
		c.push(c.arg(1))
	},
	"arg": func(c call) {
		t := c.newRecord("n", intValue(c.argCount))
		for n := 1; n <= c.argCount; n++ {
			c.set(t, intValue(n), c.arg(n))
		}
		c.push(t)
	},
	"set global": func(c call) { c.refuse(readOnlyMessage) },
	"swap":       func(c call) { c.push(c.arg(2), c.arg(1)) },
	"iterate":    func(c call) { c.push(c.arg(1), c.arg(2), c.arg(3)) },
	"for":        loopBound,
	"function":   payForClosure,
}

func arithmetic(operator byte, event string) func(call) {
	return func(c call) {
		a, isFirstGood := c.toNumber(c.arg(1))
		if b, ok := c.toNumber(c.arg(2)); ok && isFirstGood {
			c.push(c.calculate(operator, a, b))
		} else {
			c.delegate(event, "perform arithmetic on", isFirstGood)
		}
	}
}

// delegate leaves an operation to a metamethod of either operand.
func (c call) delegate(event, action string, isFirstGood bool) {
	a, b := c.arg(1), c.arg(2)
	for _, operand := range [...]value{a, b} {
		if handler := c.state.GetMetaField(operand, event); handler != lua.LNil {
			c.push(c.callForOne(handler, a, b))
			return
		}
	}
	if isFirstGood {
		a = b
	}
	c.refuse("attempt to " + action + " a " + a.Type().String() + " value")
}

func (m *machine) join(a, b string) value {
	m.spend(objectSteps)
	m.allocate(len(a) + len(b))
	return lua.LString(a + b)
}

func (m *machine) equal(a, b value, otherwise func(a, b value) bool) bool {
	if isNumber(a) && isNumber(b) {
		return m.compareNumbers(a, b) == 0
	}
	m.spendOnBytes(min(len(stringOf(a)), len(stringOf(b))))
	return otherwise(a, b)
}

func (m *machine) less(a, b value, orEqual bool) bool {
	var order int
	switch {
	case isNumber(a) && isNumber(b):
		order = m.compareNumbers(a, b)
	case isString(a) && isString(b):
		m.spendOnBytes(min(len(stringOf(a)), len(stringOf(b))))
		order = strings.Compare(stringOf(a), stringOf(b))
	case !orEqual || a.Type() != b.Type():
		m.spend(objectSteps)
		return m.state.LessThan(a, b)
	default:
		if handler := m.state.GetMetaField(a, "__le"); handler != lua.LNil {
			return lua.LVAsBool(m.callForOne(handler, a, b))
		}
		return !m.less(b, a, false)
	}
	return order < 0 || orEqual && order == 0
}

// loopBound checks a number of a for loop. The VM counts in floats, and begins
// by subtracting the step, which must not round.
func loopBound(c call) {
	what := c.textArg(1)
	n, ok := c.toNumber(c.arg(2))
	if !ok {
		c.refuse("'for' " + what + " must be a number")
	}
	const action = "count a for loop with this number"
	f := c.saturate(n, action)
	if isWide(n) || what != "limit" && math.Abs(f) >= firstWide/2 {
		c.refuseInexact(action)
	}
	c.push(lua.LNumber(f))
}

// payForClosure also notes the captured variables that are still in scope,
// because the VM walks through all of them at each return and each capture.
func payForClosure(c call) {
	f := c.state.CheckFunction(1)
	c.allocate(closureBytes * (1 + len(f.Upvalues)))
	c.spend(objectSteps + (1+len(f.Upvalues))*(2+len(c.captured)/2))
	c.captured = slices.DeleteFunc(c.captured, (*lua.Upvalue).IsClosed)
	for _, variable := range f.Upvalues {
		if !slices.Contains(c.captured, variable) {
			c.captured = append(c.captured, variable)
		}
	}
	c.push(f)
}
