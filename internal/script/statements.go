package script

import (
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// A statement leaves the stack as it found it, unless it returns: then the
// results are on top.
type statement func(m *machine) flow

type flow uint8

const (
	proceeding flow = iota
	breaking
	returning
)

// afterLoop is the flow of a loop whose body ended it with f.
func (f flow) afterLoop() flow {
	if f == breaking {
		return proceeding
	}
	return f
}

func (c *compiler) block(nodes []ast.Stmt) statement {
	defer c.forget(len(c.scope.locals))
	return c.sequence(nodes)
}

// sequence charges for each statement before it runs, by the size of its tree.
func (c *compiler) sequence(nodes []ast.Stmt) statement {
	type priced struct {
		run   statement
		steps int
	}
	statements := make([]priced, len(nodes))
	for i, node := range nodes {
		statements[i].steps = c.priced(func() { statements[i].run = c.statement(node) })
	}
	return func(m *machine) flow {
		for _, s := range statements {
			m.spend(s.steps)
			if f := s.run(m); f != proceeding {
				return f
			}
		}
		return proceeding
	}
}

func (c *compiler) statement(node ast.Stmt) statement {
	c.descend(node)
	defer c.ascend()
	switch s := node.(type) {
	case *ast.LocalAssignStmt:
		return c.localStatement(s)
	case *ast.AssignStmt:
		return c.assignment(s.Lhs, s.Rhs)
	case *ast.FuncDefStmt:
		return c.functionStatement(s)
	case *ast.FuncCallStmt:
		call := c.expression(s.Expr)
		return func(m *machine) flow {
			call(m)
			return proceeding
		}
	case *ast.DoBlockStmt:
		return c.block(s.Stmts)
	case *ast.IfStmt:
		return c.ifStatement(s)
	case *ast.WhileStmt:
		return c.whileLoop(s)
	case *ast.RepeatStmt:
		return c.repeatLoop(s)
	case *ast.NumberForStmt:
		return c.numericLoop(s)
	case *ast.GenericForStmt:
		return c.genericLoop(s)
	case *ast.ReturnStmt:
		results := c.list(s.Exprs)
		return func(m *machine) flow {
			results(m)
			return returning
		}
	case *ast.BreakStmt:
		if c.scope.loops == 0 {
			panic(syntaxError(s.Line(), "no loop to break"))
		}
		return func(*machine) flow { return breaking }
	default:
		panic(syntaxError(node.Line(), "Lua 5.1 has no goto or labels"))
	}
}

func (c *compiler) localStatement(s *ast.LocalAssignStmt) statement {
	// The parser marks the end only of `local function`, which can call itself.
	if s.LastLine() != 0 {
		v := c.declare(s, s.Names...)[0]
		closure := c.expression(s.Exprs[0])
		return func(m *machine) flow {
			m.declare(v, value{})
			*m.local(v) = closure(m)
			return proceeding
		}
	}
	if len(s.Names) == 1 && len(s.Exprs) == 1 {
		initial := c.expression(s.Exprs[0])
		v := c.declare(s, s.Names...)[0]
		return func(m *machine) flow {
			m.declare(v, initial(m))
			return proceeding
		}
	}
	initial := c.list(s.Exprs)
	variables := c.declare(s, s.Names...)
	return func(m *machine) flow {
		at := len(m.stack)
		initial(m)
		m.declareAll(variables, at)
		return proceeding
	}
}

// declareAll pops the values from a place upwards into new locals.
func (m *machine) declareAll(variables []*variable, at int) {
	m.adjust(at + len(variables))
	for i, v := range variables {
		m.declare(v, m.stack[at+i])
	}
	m.stack = m.stack[:at]
}

// A target is the left side of an assignment: a variable, which has set, or a
// table's field.
type target struct {
	set         func(m *machine, v value)
	object, key expression
	site        *site
}

func (c *compiler) target(node ast.Expr) target {
	c.steps++
	if e, ok := node.(*ast.AttrGetExpr); ok {
		c.steps += lookupSteps
		return target{site: c.site(e, e.Object), object: c.expression(e.Object), key: c.expression(e.Key)}
	}
	switch v := c.visible[node.(*ast.IdentExpr).Value]; {
	case v == nil:
		at := c.site(node)
		return target{set: func(m *machine, _ value) { m.fail(at, readOnlyMessage) }}
	case v.owner == c.scope.prototype:
		return target{set: func(m *machine, to value) { *m.local(v) = to }}
	default:
		i := c.scope.upvalue(v, node.Line())
		return target{set: func(m *machine, to value) { *m.frame.upvalues[i] = to }}
	}
}

func (c *compiler) assignment(left, right []ast.Expr) statement {
	targets := make([]target, len(left))
	for i, node := range left {
		targets[i] = c.target(node)
	}
	if len(left) == 1 && len(right) == 1 {
		t, source := targets[0], c.expression(right[0])
		return func(m *machine) flow {
			if t.set != nil {
				t.set(m, source(m))
			} else {
				m.store(t.object(m), t.key(m), source(m), t.site)
			}
			return proceeding
		}
	}
	sources := c.list(right)
	return func(m *machine) flow {
		at := len(m.stack)
		for _, t := range targets {
			if t.set == nil {
				m.push(t.object(m))
				m.push(t.key(m))
			}
		}
		values := len(m.stack)
		sources(m)
		m.adjust(values + len(targets))
		fields := values
		for i, t := range slices.Backward(targets) {
			if t.set != nil {
				t.set(m, m.stack[values+i])
				continue
			}
			fields -= 2
			m.store(m.stack[fields], m.stack[fields+1], m.stack[values+i], t.site)
		}
		m.stack = m.stack[:at]
		return proceeding
	}
}

func (c *compiler) functionStatement(s *ast.FuncDefStmt) statement {
	name := s.Name.Func
	if name == nil {
		name = &ast.AttrGetExpr{Object: s.Name.Receiver, Key: &ast.StringExpr{Value: s.Name.Method}}
		name.SetLine(s.Line())
		s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
	}
	return c.assignment([]ast.Expr{name}, []ast.Expr{s.Func})
}

// condition charges for an expression each time that it is tested.
func (c *compiler) condition(node ast.Expr) func(*machine) bool {
	var test expression
	steps := c.priced(func() { test = c.expression(node) })
	return func(m *machine) bool {
		m.spend(steps)
		return test(m).isTrue()
	}
}

func (c *compiler) ifStatement(s *ast.IfStmt) statement {
	type branch struct {
		applies func(*machine) bool
		body    statement
	}
	// The parser nests each elseif in the one before, but a long chain is not deep.
	var branches []branch
	rest := []ast.Stmt{s}
	for len(rest) == 1 {
		next, ok := rest[0].(*ast.IfStmt)
		if !ok {
			break
		}
		branches = append(branches, branch{c.condition(next.Condition), c.block(next.Then)})
		rest = next.Else
	}
	otherwise := c.block(rest)
	return func(m *machine) flow {
		for _, b := range branches {
			if b.applies(m) {
				return b.body(m)
			}
		}
		return otherwise(m)
	}
}
