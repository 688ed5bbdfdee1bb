package script

import "github.com/yuin/gopher-lua/ast"

// loopBody leaves its locals in scope, for the sake of `until`.
func (c *compiler) loopBody(nodes []ast.Stmt) statement {
	c.scope.loops++
	body := c.sequence(nodes)
	c.scope.loops--
	return body
}

func (c *compiler) whileLoop(s *ast.WhileStmt) statement {
	defer c.forget(len(c.scope.locals))
	holds, body := c.condition(s.Condition), c.loopBody(s.Stmts)
	return func(m *machine) flow {
		for holds(m) {
			if f := body(m); f != proceeding {
				return f.afterLoop()
			}
		}
		return proceeding
	}
}

func (c *compiler) repeatLoop(s *ast.RepeatStmt) statement {
	defer c.forget(len(c.scope.locals))
	body, isDone := c.loopBody(s.Stmts), c.condition(s.Condition)
	return func(m *machine) flow {
		for {
			if f := body(m); f != proceeding || isDone(m) {
				return f.afterLoop()
			}
		}
	}
}

func (c *compiler) loopBound(node ast.Expr, name string) expression {
	if node == nil {
		return constant(intValue(1))
	}
	bound, at := c.expression(node), c.site(node)
	return func(m *machine) value {
		n, ok := m.toNumber(bound(m))
		if !ok {
			m.fail(at, "'for' "+name+" must be a number")
		}
		return n
	}
}

// numericLoop counts exactly, so a script can walk a range of wide IDs.
func (c *compiler) numericLoop(s *ast.NumberForStmt) statement {
	defer c.forget(len(c.scope.locals))
	initial, final, stride := c.loopBound(s.Init, "initial value"), c.loopBound(s.Limit, "limit"), c.loopBound(s.Step, "step")
	v := c.declare(s, s.Name)[0]
	body := c.loopBody(s.Stmts)
	return func(m *machine) flow {
		i, limit, step := initial(m), final(m), stride(m)
		isRising := step.float() > 0
		for ; isRising && m.compareNumbers(i, limit) <= 0 || !isRising && m.compareNumbers(limit, i) <= 0; i = m.calculate('+', i, step) {
			m.spend(3)
			m.declare(v, i)
			// One more step might overflow.
			if f := body(m); f != proceeding || i.kind == wideKind && i == limit {
				return f.afterLoop()
			}
		}
		return proceeding
	}
}

func (c *compiler) genericLoop(s *ast.GenericForStmt) statement {
	defer c.forget(len(c.scope.locals))
	setup, from := c.list(s.Exprs), c.site(s)
	variables := c.declare(s, s.Names...)
	body := c.loopBody(s.Stmts)
	return func(m *machine) flow {
		at := len(m.stack)
		setup(m)
		m.adjust(at + 3)
		iterator, state, control := m.stack[at], m.stack[at+1], m.stack[at+2]
		m.stack = m.stack[:at]
		for {
			m.spend(2 + len(variables))
			m.push(state)
			m.push(control)
			m.call(iterator, at, from)
			if len(m.stack) == at || m.stack[at].isNil() {
				m.stack = m.stack[:at]
				return proceeding
			}
			control = m.stack[at]
			m.declareAll(variables, at)
			if f := body(m); f != proceeding {
				return f.afterLoop()
			}
		}
	}
}
