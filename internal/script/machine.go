package script

import "strconv"

// A machine is the state of one run. Only the library outlives it.
//
// The stack holds, for each function in progress, its arguments and locals and
// then the values of the expression in hand. A call finds its arguments on top,
// and leaves its results in their place.
//
// Both a Lua error and an abort are panics. Only the first sets raising, and
// so only the first is caught by protect.
type machine struct {
	library *library
	host    Host

	limits, left Limits

	stack []value
	// peak is the height of the stack that has been paid for.
	peak int
	// cells runs beside the stack, and has the locals that closures capture.
	cells []*value
	frame frame
	// callers has the site of each call in progress, or nil for a call from Go.
	callers []*site

	raising    bool
	raised     value
	raisedLine int
	aborted    error

	keys, argv table
	lastID     uint32
	random     rand48
	// protocol is that of the replies to commands, which redis.setresp sets.
	protocol, clientProtocol int
	redisVersion             string
	commandArgs              [][]byte
	commandText              []byte
}

// A frame belongs to the Lua function that is running.
type frame struct {
	// base is the place of its first local.
	base     int
	upvalues []*value
	varargs  []value
}

// A function has either a builtin or a prototype.
type function struct {
	builtin   func(call)
	prototype *prototype
	upvalues  []*value
	id        uint32
}

// A site is a place in the source where an error can arise.
type site struct {
	line int
	// operands describes them. A call has one: the function.
	operands [2]operand
}

// An operand says where a value came from, such as local 'a', if it has a name.
type operand struct{ role, name string }

func (m *machine) push(v value) {
	top := len(m.stack)
	m.setTop(top + 1)
	m.stack[top] = v
}

// setTop may uncover old values, which must be overwritten before they are read.
func (m *machine) setTop(top int) {
	if top > m.peak {
		m.growStack(top)
	}
	m.stack = m.stack[:top]
}

func (m *machine) growStack(top int) {
	m.allocate((top - m.peak) * valueBytes)
	m.stack = makeRoom(m.stack, top-len(m.stack))
	m.peak = top
}

func (m *machine) pushAll(values []value) {
	m.spend(len(values))
	top := len(m.stack)
	m.setTop(top + len(values))
	copy(m.stack[top:], values)
}

// adjust drops values or adds nils, until the stack has this height.
func (m *machine) adjust(top int) {
	for len(m.stack) < top {
		m.push(value{})
	}
	m.stack = m.stack[:top]
}

// popFirst removes the values from a place upwards, and returns the first.
func (m *machine) popFirst(at int) (first value) {
	if len(m.stack) > at {
		first = m.stack[at]
	}
	m.stack = m.stack[:at]
	return first
}

// call replaces the arguments, from at upwards, with the results.
func (m *machine) call(callee value, at int, from *site) {
	if callee.kind != functionKind {
		callee = m.callHandler(callee, at, from)
	}
	m.spend(callSteps)
	m.checkDepth(len(m.callers))
	m.callers = append(m.callers, from)
	results := len(m.stack)
	if f := callee.function; f.builtin != nil {
		f.builtin(call{m, m.stack[at:]})
	} else {
		results = m.enter(f, at)
	}
	m.callers = m.callers[:len(m.callers)-1]
	m.spend((len(m.stack) - results) / 2)
	m.stack = m.stack[:at+copy(m.stack[at:], m.stack[results:])]
}

// callHandler returns __call, and makes the callee its first argument.
func (m *machine) callHandler(callee value, at int, from *site) value {
	handler := m.metamethod(callee, "__call")
	if handler.kind != functionKind {
		m.failOperand(from, "call", 0, callee)
	}
	m.spend(len(m.stack) - at)
	m.push(value{})
	copy(m.stack[at+1:], m.stack[at:])
	m.stack[at] = callee
	return handler
}

// enter runs a Lua function, and returns the place of its results.
func (m *machine) enter(f *function, at int) int {
	p, outer := f.prototype, m.frame
	m.frame = frame{base: at, upvalues: f.upvalues}
	m.spend(len(p.parameters))
	if named := at + len(p.parameters); p.isVariadic && len(m.stack) > named {
		// The extra arguments stay where they are, below the frame.
		m.frame.base, m.frame.varargs = len(m.stack), m.stack[named:]
		m.pushAll(m.stack[at:named])
	} else {
		m.adjust(named)
	}
	results := m.frame.base + p.slots
	m.setTop(results)
	for _, parameter := range p.parameters {
		if parameter.captured {
			m.declare(parameter, m.stack[m.frame.base+parameter.slot])
		}
	}
	p.body(m)
	m.frame = outer
	return results
}

func (m *machine) callForOne(callee value, from *site, args ...value) value {
	at := len(m.stack)
	m.pushAll(args)
	m.call(callee, at, from)
	return m.popFirst(at)
}

// protect reports whether body ended without a Lua error. If not, the error is
// in m.raised, and the stack is as high as it was before.
func (m *machine) protect(body func()) (ok bool) {
	top, depth, outer := len(m.stack), len(m.callers), m.frame
	defer func() {
		if m.raising {
			_ = recover()
			m.raising = false
			m.stack, m.callers, m.frame = m.stack[:top], m.callers[:depth], outer
		}
	}()
	body()
	return true
}

// abort ends the run, past every pcall.
func (m *machine) abort(err error) {
	m.aborted = err
	panic(err)
}

// raise throws a Lua error. Without a site it blames the innermost call.
func (m *machine) raise(at *site, v value) {
	m.spend(raiseSteps + 10*len(m.callers))
	for i := len(m.callers) - 1; at == nil && i >= 0; i-- {
		at = m.callers[i]
	}
	if at != nil {
		m.raisedLine = at.line
	}
	m.raising, m.raised = true, v
	panic("Lua error")
}

// fail throws a message, which begins with the site's line if there is one.
func (m *machine) fail(at *site, message string) {
	m.allocate(len(message))
	if at != nil {
		message = position(at.line) + message
	}
	m.raise(at, stringValue(message))
}

func position(line int) string { return chunkName + ":" + strconv.Itoa(line) + ": " }

func (m *machine) failOperand(at *site, action string, index int, v value) {
	what := "a " + v.typeName() + " value"
	if at != nil && at.operands[index].role != "" {
		what = at.operands[index].role + " '" + at.operands[index].name + "' (" + what + ")"
	}
	m.fail(at, "attempt to "+action+" "+what)
}
