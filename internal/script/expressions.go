package script

import (
	"fmt"

	"github.com/yuin/gopher-lua/ast"
)

// An expression has one value, and leaves the stack as high as it found it.
type expression func(m *machine) value

// A pusher pushes any number of values.
type pusher func(m *machine)

func constant(v value) expression { return func(*machine) value { return v } }

func (c *compiler) site(node ast.PositionHolder, operands ...ast.Expr) *site {
	at := &site{line: node.Line()}
	for i, e := range operands {
		at.operands[i] = c.describe(e)
	}
	return at
}

func (c *compiler) describe(node ast.Expr) operand {
	switch e := node.(type) {
	case *ast.IdentExpr:
		switch v := c.visible[e.Value]; {
		case v == nil:
			return operand{"global", e.Value}
		case v.owner == c.scope.prototype:
			return operand{"local", e.Value}
		default:
			return operand{"upvalue", e.Value}
		}
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return operand{"field", key.Value}
		}
		return operand{"field", "?"}
	default:
		return operand{}
	}
}

func (c *compiler) expression(node ast.Expr) expression {
	c.descend(node)
	defer c.ascend()
	switch e := node.(type) {
	case *ast.NilExpr:
		return constant(value{})
	case *ast.TrueExpr:
		return constant(booleanValue(true))
	case *ast.FalseExpr:
		return constant(booleanValue(false))
	case *ast.StringExpr:
		return constant(stringValue(e.Value))
	case *ast.NumberExpr:
		n, ok := parseNumber(e.Value)
		if !ok {
			panic(syntaxError(e.Line(), "malformed number near '"+e.Value+"'"))
		}
		return constant(n)
	case *ast.IdentExpr:
		return c.name(e)
	case *ast.AttrGetExpr:
		if v := c.libraryValue(e); !v.isNil() {
			return constant(v)
		}
		at, object, key := c.site(e, e.Object), c.expression(e.Object), c.expression(e.Key)
		return func(m *machine) value { return m.index(object(m), key(m), at) }
	case *ast.FuncCallExpr:
		call := c.call(e)
		return func(m *machine) value {
			at := len(m.stack)
			call(m)
			return m.popFirst(at)
		}
	case *ast.Comma3Expr:
		c.checkVariadic(e)
		return func(m *machine) value { return call{m, m.frame.varargs}.arg(1) }
	case *ast.FunctionExpr:
		p := c.prototype(e)
		return func(m *machine) value { return m.newClosure(p) }
	case *ast.TableExpr:
		return c.constructor(e)
	case *ast.LogicalOpExpr:
		left, right, stopsAt := c.expression(e.Lhs), c.expression(e.Rhs), e.Operator == "or"
		return func(m *machine) value {
			if v := left(m); v.isTrue() == stopsAt {
				return v
			}
			return right(m)
		}
	case *ast.RelationalOpExpr:
		return c.comparison(e)
	case *ast.StringConcatOpExpr:
		return c.concatenation(e)
	case *ast.ArithmeticOpExpr:
		at, operator, operands := c.site(e, e.Lhs, e.Rhs), e.Operator[0], c.operands(e.Lhs, e.Rhs)
		return func(m *machine) value {
			var a, b value
			operands.evaluate(m, &a, &b)
			if a.isNumber() && b.isNumber() {
				return m.calculate(operator, a, b)
			}
			return m.arithmetic(operator, a, b, at)
		}
	case *ast.UnaryMinusOpExpr:
		at, operand := c.site(e, e.Expr), c.expression(e.Expr)
		return func(m *machine) value {
			v := operand(m)
			return m.arithmetic(unaryMinus, v, v, at)
		}
	case *ast.UnaryNotOpExpr:
		operand := c.expression(e.Expr)
		return func(m *machine) value { return booleanValue(!operand(m).isTrue()) }
	case *ast.UnaryLenOpExpr:
		at, operand := c.site(e, e.Expr), c.expression(e.Expr)
		return func(m *machine) value { return m.length(operand(m), at) }
	default:
		panic(fmt.Sprintf("unknown expression %T", node))
	}
}

func (c *compiler) name(e *ast.IdentExpr) expression {
	switch v := c.visible[e.Value]; {
	case v == nil:
		if v := c.libraryValue(e); !v.isNil() {
			return constant(v)
		}
		name, at := e.Value, c.site(e)
		return func(m *machine) value { return m.globalOfRun(name, at) }
	case v.owner == c.scope.prototype:
		return func(m *machine) value { return *m.local(v) }
	default:
		i := c.scope.upvalue(v, e.Line())
		return func(m *machine) value { return *m.frame.upvalues[i] }
	}
}

// libraryValue looks up such names as type and redis.call now, since no script
// can change them. For anything else it returns nil.
func (c *compiler) libraryValue(node ast.Expr) value {
	switch e := node.(type) {
	case *ast.IdentExpr:
		if c.visible[e.Value] == nil {
			return c.library.globals.indexed(e.Value)
		}
	case *ast.AttrGetExpr:
		name, isName := e.Object.(*ast.IdentExpr)
		if key, ok := e.Key.(*ast.StringExpr); ok && isName {
			if module := c.libraryValue(name); module.kind == tableKind {
				return module.table.indexed(key.Value)
			}
		}
	}
	return value{}
}

func (c *compiler) checkVariadic(e *ast.Comma3Expr) {
	if !c.scope.isVariadic {
		panic(syntaxError(e.Line(), "cannot use '...' outside a vararg function near '...'"))
	}
}

// spread compiles the last expression of a list if it has any number of
// values, and otherwise returns nil.
func (c *compiler) spread(node ast.Expr) pusher {
	c.descend(node)
	defer c.ascend()
	if e, ok := node.(*ast.FuncCallExpr); ok && !e.AdjustRet {
		return c.call(e)
	}
	if e, ok := node.(*ast.Comma3Expr); ok && !e.AdjustRet {
		c.checkVariadic(e)
		return func(m *machine) { m.pushAll(m.frame.varargs) }
	}
	return nil
}

func (c *compiler) list(nodes []ast.Expr) pusher {
	var singles []expression
	var last pusher
	for i, node := range nodes {
		if i == len(nodes)-1 {
			last = c.spread(node)
		}
		if last == nil {
			singles = append(singles, c.expression(node))
		}
	}
	return func(m *machine) {
		for _, single := range singles {
			m.push(single(m))
		}
		if last != nil {
			last(m)
		}
	}
}

func (c *compiler) call(e *ast.FuncCallExpr) pusher {
	if e.Func != nil {
		from, callee, args := c.site(e, e.Func), c.expression(e.Func), c.list(e.Args)
		return func(m *machine) {
			at, f := len(m.stack), callee(m)
			args(m)
			m.call(f, at, from)
		}
	}
	lookup, receiver, args := c.site(e, e.Receiver), c.expression(e.Receiver), c.list(e.Args)
	from, method := c.site(e), stringValue(e.Method)
	from.operands[0] = operand{"method", e.Method}
	return func(m *machine) {
		at, self := len(m.stack), receiver(m)
		f := m.index(self, method, lookup)
		m.push(self)
		args(m)
		m.call(f, at, from)
	}
}

// A pair is the operands of an operator.
type pair struct {
	left, right expression
	// Lua reads a local on the left last, so it sees what the right did to it.
	leftIsLocal bool
}

func (c *compiler) operands(left, right ast.Expr) *pair {
	return &pair{c.expression(left), c.expression(right), c.describe(left).role == "local"}
}

func (p *pair) evaluate(m *machine, a, b *value) {
	if p.leftIsLocal {
		*b, *a = p.right(m), p.left(m)
	} else {
		*a, *b = p.left(m), p.right(m)
	}
}

func (c *compiler) comparison(e *ast.RelationalOpExpr) expression {
	at, operands := c.site(e), c.operands(e.Lhs, e.Rhs)
	operator, orEqual := e.Operator[0], len(e.Operator) == 2
	return func(m *machine) value {
		var a, b value
		operands.evaluate(m, &a, &b)
		switch operator {
		case '<':
			return booleanValue(m.less(a, b, orEqual, at))
		case '>':
			return booleanValue(m.less(b, a, orEqual, at))
		default:
			return booleanValue(m.equal(a, b, at) == (operator == '='))
		}
	}
}

// concatenation joins a whole chain at once.
func (c *compiler) concatenation(e *ast.StringConcatOpExpr) expression {
	var parts []expression
	var sites []*site
	var rest ast.Expr
	for more := true; more; e, more = rest.(*ast.StringConcatOpExpr) {
		parts, sites, rest = append(parts, c.expression(e.Lhs)), append(sites, c.site(e, e.Lhs, e.Rhs)), e.Rhs
	}
	parts = append(parts, c.expression(rest))
	return func(m *machine) value {
		at := len(m.stack)
		for _, part := range parts {
			m.push(part(m))
		}
		return m.concatenate(at, sites)
	}
}

func (c *compiler) constructor(e *ast.TableExpr) expression {
	// A field has either items, or a key and a value.
	type field struct {
		items      pusher
		key, value expression
	}
	fields, where := make([]field, len(e.Fields)), c.site(e)
	for i, f := range e.Fields {
		switch {
		case f.Key != nil:
			fields[i] = field{key: c.expression(f.Key), value: c.expression(f.Value)}
		case i == len(fields)-1:
			fields[i].items = c.list([]ast.Expr{f.Value})
		default:
			item := c.expression(f.Value)
			fields[i].items = func(m *machine) { m.push(item(m)) }
		}
	}
	return func(m *machine) value {
		at := len(m.stack)
		var named []entry
		for _, f := range fields {
			if f.items != nil {
				f.items(m)
				continue
			}
			m.spend(objectSteps)
			m.allocate(2 * valueBytes)
			named = append(named, entry{f.key(m), f.value(m)})
			m.checkKey(named[len(named)-1].key, where)
		}
		t := m.newList(m.stack[at:])
		for _, e := range named {
			// An item wins over a key that names its place.
			if i := listIndex(e.key); i < 0 || i >= len(m.stack)-at {
				m.set(t, e.key, e.value)
			}
		}
		m.stack = m.stack[:at]
		return tableValue(t)
	}
}
