package script

import (
	"fmt"
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// A compiler turns a tree into closures. It panics with a *CompileError.
type compiler struct {
	library *library
	// visible has the innermost variable of each name.
	visible map[string]*variable
	scope   *scope
	depth   int
	// steps is the price of the nodes compiled since it was last taken.
	steps int
}

// A scope is a function that is being compiled.
type scope struct {
	*prototype
	outer  *scope
	locals []*variable
	// upvalues has the variables behind the prototype's captures.
	upvalues []*variable
	loops    int
}

// A prototype is a compiled function.
type prototype struct {
	parameters []*variable
	isVariadic bool
	// slots is the most locals that it has at once.
	slots    int
	captures []capture
	body     statement
}

// A capture says where a new closure finds an upvalue: in a slot of the
// function that makes it, or among that function's own upvalues.
type capture struct {
	isLocal bool
	index   int
}

type variable struct {
	name     string
	owner    *prototype
	slot     int
	shadowed *variable
	// captured is final only when its block has been compiled, so closures
	// test it as they run. Such a variable lives in a cell.
	captured bool
}

func (c *compiler) descend(node ast.PositionHolder) {
	c.steps++
	c.depth++
	if c.depth > maxDepth {
		panic(syntaxError(node.Line(), "chunk has too many syntax levels"))
	}
}

func (c *compiler) ascend() { c.depth-- }

// priced returns the price of what compile compiles, and keeps it out of the
// price of the enclosing statement.
func (c *compiler) priced(compile func()) int {
	outer := c.steps
	c.steps = 0
	compile()
	steps := c.steps
	c.steps = outer
	return steps
}

func (c *compiler) declare(node ast.PositionHolder, names ...string) []*variable {
	s := c.scope
	first := len(s.locals)
	if first+len(names) > maxLocals {
		panic(syntaxError(node.Line(), fmt.Sprintf("function has more than %d local variables", maxLocals)))
	}
	for _, name := range names {
		v := &variable{name: name, owner: s.prototype, slot: len(s.locals), shadowed: c.visible[name]}
		c.visible[name] = v
		s.locals = append(s.locals, v)
	}
	s.slots = max(s.slots, len(s.locals))
	c.steps += len(names)
	return slices.Clone(s.locals[first:])
}

// forget ends the scope of all locals but the first few.
func (c *compiler) forget(kept int) {
	for _, v := range slices.Backward(c.scope.locals[kept:]) {
		c.visible[v.name] = v.shadowed
	}
	c.scope.locals = c.scope.locals[:kept]
}

// upvalue returns the index by which this function reaches an outer variable.
func (s *scope) upvalue(v *variable, line int) int {
	if i := slices.Index(s.upvalues, v); i >= 0 {
		return i
	}
	if len(s.upvalues) == maxUpvalues {
		panic(syntaxError(line, fmt.Sprintf("function has more than %d upvalues", maxUpvalues)))
	}
	v.captured = true
	from := capture{isLocal: true, index: v.slot}
	if v.owner != s.outer.prototype {
		from = capture{index: s.outer.upvalue(v, line)}
	}
	s.upvalues, s.captures = append(s.upvalues, v), append(s.captures, from)
	return len(s.upvalues) - 1
}

func (c *compiler) prototype(e *ast.FunctionExpr) *prototype {
	p := &prototype{isVariadic: e.ParList.HasVargs}
	c.scope = &scope{prototype: p, outer: c.scope}
	c.priced(func() { p.parameters = c.declare(e, e.ParList.Names...) })
	p.body = c.block(e.Stmts)
	c.forget(0)
	c.scope = c.scope.outer
	return p
}

func (m *machine) newClosure(p *prototype) value {
	m.spend(objectSteps + len(p.captures))
	m.allocate(closureBytes + 8*len(p.captures))
	f := &function{prototype: p, upvalues: make([]*value, len(p.captures)), id: m.nextID()}
	for i, from := range p.captures {
		if from.isLocal {
			f.upvalues[i] = m.cells[m.frame.base+from.index]
		} else {
			f.upvalues[i] = m.frame.upvalues[from.index]
		}
	}
	return functionValue(f)
}

// declare gives a local its first value. Each turn of a loop gets a new cell.
func (m *machine) declare(v *variable, initial value) {
	place := m.frame.base + v.slot
	if !v.captured {
		m.stack[place] = initial
		return
	}
	m.spend(objectSteps / 2)
	m.allocate(valueBytes)
	for len(m.cells) <= place {
		m.cells = append(m.cells, nil)
	}
	m.cells[place] = new(initial)
}

// local returns an address that is good until the stack next grows.
func (m *machine) local(v *variable) *value {
	if v.captured {
		return m.cells[m.frame.base+v.slot]
	}
	return &m.stack[m.frame.base+v.slot]
}
