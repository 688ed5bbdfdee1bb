package lua

import (
	"slices"
	"strconv"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// gopher-lua would build the table `arg` without paying for it, so the rewriter declares that variable instead. The
// setting holds for the whole process.
func init() { lua.CompatVarArg = false }

// A rewriter changes a parsed script so that whatever could round a number, do unbounded work or meet a fault of
// gopher-lua is a call to one of operators. The names that it adds are not ones that a script can spell.
type rewriter struct {
	line, depth int
	// locals are the names in scope. Those from firstOwn on are the current function's.
	locals   []string
	firstOwn int
	// usesDots means that the current function has used the expression `...` so far.
	usesDots bool
	// closures counts the functions seen so far.
	closures int
	// constants are limited because the compiler looks each up among all the others.
	constants map[string]bool
}

// rewrite returns a chunk that only defines the script, as a function of KEYS and ARGV.
func rewrite(tree []ast.Stmt) []ast.Stmt {
	r := rewriter{line: 1, constants: map[string]bool{}}
	main := &ast.FunctionExpr{ParList: &ast.ParList{Names: []string{"KEYS", "ARGV"}, HasVargs: true}, Stmts: r.block(tree)}
	return []ast.Stmt{&ast.ReturnStmt{Exprs: []ast.Expr{at(1, main)}}}
}

func (r *rewriter) require(ok bool, complaint string) {
	if !ok {
		panic(syntaxError(r.line, complaint))
	}
}

// enter descends into a node, and returns the way back.
func (r *rewriter) enter(node ast.PositionHolder) (leave func()) {
	outer := r.line
	if node.Line() > 0 {
		r.line = node.Line()
	}
	r.depth++
	r.require(r.depth <= maxDepth, "chunk has too many syntax levels")
	return func() { r.line, r.depth = outer, r.depth-1 }
}

func at[Node ast.PositionHolder](line int, node Node) Node {
	node.SetLine(line)
	node.SetLastLine(line)
	return node
}

func (r *rewriter) constant(text string) string {
	r.constants[text] = true
	r.require(len(r.constants) <= maxConstants, "chunk has too many names and constants; pass data in ARGV")
	return text
}

func (r *rewriter) name(name string) ast.Expr {
	r.require(len(name) <= maxNameBytes, "name is too long")
	return at(r.line, &ast.IdentExpr{Value: r.constant(name)})
}

func (r *rewriter) text(text string) ast.Expr {
	return at(r.line, &ast.StringExpr{Value: r.constant(text)})
}

func (r *rewriter) number(f float64) ast.Expr {
	return at(r.line, &ast.NumberExpr{Value: r.constant(strconv.FormatFloat(f, 'g', -1, 64))})
}

func (r *rewriter) call(operator string, args ...ast.Expr) *ast.FuncCallExpr {
	return at(r.line, &ast.FuncCallExpr{Func: r.name("(" + operator + ")"), Args: args, AdjustRet: true})
}

func (r *rewriter) local(names []string, values ...ast.Expr) ast.Stmt {
	return at(r.line, &ast.LocalAssignStmt{Names: names, Exprs: values})
}

// block takes the names that are declared for it, such as parameters.
func (r *rewriter) block(statements []ast.Stmt, names ...string) (out []ast.Stmt) {
	defer func(outer int) { r.locals = r.locals[:outer] }(len(r.locals))
	r.declare(names)
	for _, s := range statements {
		// Only `local function f` has a LastLine, and only there may the body refer to f. gopher-lua would wrongly
		// allow that in `local f = function` too, so the declaration is split from the assignment here.
		if local, ok := s.(*ast.LocalAssignStmt); ok && local.LastLine() != 0 {
			out = append(out, r.local(local.Names))
			r.declare(local.Names)
			s = at(s.Line(), &ast.AssignStmt{Lhs: []ast.Expr{r.name(local.Names[0])}, Rhs: local.Exprs})
		}
		out = append(out, r.statement(s))
	}
	return out
}

func (r *rewriter) declare(names []string) {
	r.locals = append(r.locals, names...)
	r.require(len(r.locals) <= maxLocals, "too many local variables")
}

// isOwnLocal reports whether e is a local of the current function. Lua reads such a local only when the operator runs,
// so n + f() sees a change that f makes to n.
func (r *rewriter) isOwnLocal(e ast.Expr) bool {
	name, ok := e.(*ast.IdentExpr)
	return ok && slices.Contains(r.locals[r.firstOwn:], name.Value)
}

func (r *rewriter) binary(operator string, a, b ast.Expr) ast.Expr {
	_, isConstant := b.(ast.ConstExpr)
	if isConstant || !r.isOwnLocal(a) || r.isOwnLocal(b) {
		return r.call(operator, r.single(a), r.single(b))
	}
	swapped := r.call("swap", r.single(b), r.single(a))
	swapped.AdjustRet = false
	return r.call(operator, swapped)
}

// loop works around two bugs of gopher-lua. A jump back to another jump goes astray, so the body begins with a local.
// And break closes the upvalues of a loop only if the loop's outermost block has a captured variable, so a body with
// closures also captures that local.
func (r *rewriter) loop(body []ast.Stmt, declared ...string) []ast.Stmt {
	before, names := r.closures, []string{"(first)"}
	if body = r.block(body, declared...); r.closures == before {
		return slices.Insert(body, 0, r.local(names))
	}
	capture := at(r.line, &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: []ast.Stmt{&ast.ReturnStmt{Exprs: []ast.Expr{r.name(names[0])}}}})
	return slices.Insert(body, 0, r.local(names), r.local(names, r.expression(capture)))
}

func (r *rewriter) statement(statement ast.Stmt) ast.Stmt {
	defer r.enter(statement)()
	switch s := statement.(type) {
	case *ast.AssignStmt:
		return r.assignment(s.Lhs, s.Rhs)
	case *ast.FuncDefStmt:
		target := s.Name.Func
		if target == nil {
			target = &ast.AttrGetExpr{Object: s.Name.Receiver, Key: r.text(s.Name.Method)}
			s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
		}
		return r.assignment([]ast.Expr{target}, []ast.Expr{s.Func})
	case *ast.LocalAssignStmt:
		r.list(s.Exprs)
		r.declare(s.Names)
	case *ast.FuncCallStmt:
		s.Expr = r.expression(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.expression(s.Condition), r.loop(s.Stmts)
	case *ast.RepeatStmt:
		// The condition is in the scope of the body.
		until := at(s.Condition.Line(), &ast.IfStmt{Condition: s.Condition, Then: []ast.Stmt{at(r.line, &ast.BreakStmt{})}})
		return at(r.line, &ast.WhileStmt{Condition: at(r.line, &ast.TrueExpr{}), Stmts: r.loop(append(s.Stmts, until))})
	case *ast.IfStmt:
		s.Condition, s.Then = r.expression(s.Condition), r.block(s.Then)
		r.depth-- // A chain of elseif is not nesting.
		s.Else = r.block(s.Else)
		r.depth++
	case *ast.NumberForStmt:
		s.Init = r.call("for", r.text("initial value"), r.single(s.Init))
		s.Limit = r.call("for", r.text("limit"), r.single(s.Limit))
		if s.Step != nil {
			s.Step = r.call("for", r.text("step"), r.single(s.Step))
		}
		s.Stmts = r.loop(s.Stmts, s.Name)
	case *ast.GenericForStmt:
		// The compiler leaves old values in place of those that the list lacks.
		values := r.call("iterate", r.list(s.Exprs)...)
		values.AdjustRet = false
		s.Exprs, s.Stmts = []ast.Expr{values}, r.loop(s.Stmts, s.Names...)
	case *ast.ReturnStmt:
		// This also rules out tail calls, so that endless recursion is too deep.
		if last := len(s.Exprs) - 1; last >= 0 && isMultiple(r.list(s.Exprs)[last]) {
			s.Exprs[last] = r.counted(s.Exprs[last])
		}
	case *ast.GotoStmt, *ast.LabelStmt:
		r.require(false, "Lua 5.1 has no goto")
	}
	return statement
}

// assignment evaluates everything into new locals first. The compiler would
// store each value as it goes, so that `a, b = b, a` gave b twice.
func (r *rewriter) assignment(targets, values []ast.Expr) ast.Stmt {
	var before, stores []ast.Stmt
	var names []string
	save := func(name string, e ast.Expr) ast.Expr {
		if len(targets) == 1 && r.isOwnLocal(e) {
			return e
		}
		before = append(before, r.local([]string{name}, r.single(e)))
		return r.name(name)
	}
	for i, target := range targets {
		name := "(" + strconv.Itoa(i) + ")"
		names = append(names, name)
		if field, ok := target.(*ast.AttrGetExpr); ok {
			table, key := save(name+"table", field.Object), save(name+"key", field.Key)
			stores = append(stores, at(r.line, &ast.FuncCallStmt{Expr: r.call("set", table, key, r.name(name))}))
			continue
		}
		variable, isName := target.(*ast.IdentExpr)
		r.require(isName, "syntax error near '='")
		if !slices.Contains(r.locals, variable.Value) {
			stores = append(stores, at(r.line, &ast.FuncCallStmt{Expr: r.call("set global")}))
			continue
		}
		stores = append(stores, at(r.line, &ast.AssignStmt{Lhs: []ast.Expr{r.expression(target)}, Rhs: []ast.Expr{r.name(name)}}))
	}
	slices.Reverse(stores)
	return at(r.line, &ast.DoBlockStmt{Stmts: slices.Concat(before, []ast.Stmt{r.local(names, r.list(values)...)}, stores)})
}

// isPlainKey reports whether the VM can be left to look a key up, as in t.name or KEYS[1].
func isPlainKey(e ast.Expr) bool {
	switch key := e.(type) {
	case *ast.StringExpr:
		return len(key.Value) <= maxNameBytes
	case *ast.NumberExpr:
		return len(key.Value) <= 2
	default:
		return false
	}
}

func isMultiple(e ast.Expr) bool {
	call, ok := e.(*ast.FuncCallExpr)
	return ok && !call.AdjustRet
}

// counted pays for copying any number of values.
func (r *rewriter) counted(e ast.Expr) ast.Expr {
	call := r.call("count", e)
	call.AdjustRet = false
	return call
}

func (r *rewriter) list(list []ast.Expr) []ast.Expr {
	for i, e := range list {
		list[i] = r.expression(e)
	}
	return list
}

// single rewrites an expression, and keeps only its first value.
func (r *rewriter) single(e ast.Expr) ast.Expr {
	e = r.expression(e)
	if call, ok := e.(*ast.FuncCallExpr); ok {
		call.AdjustRet = true
	}
	return e
}

func (r *rewriter) expression(expression ast.Expr) ast.Expr {
	defer r.enter(expression)()
	switch e := expression.(type) {
	case *ast.IdentExpr:
		return r.name(e.Value)
	case *ast.StringExpr:
		return r.text(e.Value)
	case *ast.NumberExpr:
		n, ok := parseNumber(e.Value)
		r.require(ok, "malformed number near '"+e.Value+"'")
		if f, ok := n.(lua.LNumber); ok {
			return r.number(float64(f))
		}
		return r.call("+", r.text(e.Value), r.number(0))
	case *ast.Comma3Expr:
		r.usesDots = true
		if !e.AdjustRet {
			return r.counted(e)
		}
		return r.call("count", e)
	case *ast.AttrGetExpr:
		if !isPlainKey(e.Key) {
			return r.binary("get", e.Object, e.Key)
		}
		e.Object, e.Key = r.single(e.Object), r.single(e.Key)
	case *ast.TableExpr:
		return r.table(e.Fields)
	case *ast.FuncCallExpr:
		if e.Func != nil {
			e.Func = r.single(e.Func)
		} else {
			r.name(e.Method)
			e.Receiver = r.single(e.Receiver)
		}
		r.list(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.single(e.Lhs), r.single(e.Rhs)
	case *ast.RelationalOpExpr:
		return r.binary(e.Operator, e.Lhs, e.Rhs)
	case *ast.ArithmeticOpExpr:
		return r.binary(e.Operator, e.Lhs, e.Rhs)
	case *ast.StringConcatOpExpr:
		return r.call("..", r.single(e.Lhs), r.single(e.Rhs))
	case *ast.UnaryMinusOpExpr:
		return r.call("negate", r.single(e.Expr))
	case *ast.UnaryLenOpExpr:
		return r.call("#", r.single(e.Expr))
	case *ast.UnaryNotOpExpr:
		e.Expr = r.single(e.Expr)
	case *ast.FunctionExpr:
		e.Stmts = r.functionBody(e)
		return r.call("function", e)
	}
	return expression
}

// functionBody gives a vararg function the local `arg`, as Lua 5.1 does. The local is a table of the extra arguments,
// or nil if the function uses `...`.
func (r *rewriter) functionBody(f *ast.FunctionExpr) []ast.Stmt {
	defer func(firstOwn int, usesDots bool) { r.firstOwn, r.usesDots = firstOwn, usesDots }(r.firstOwn, r.usesDots)
	r.closures++
	r.firstOwn, r.usesDots = len(r.locals), false
	if !f.ParList.HasVargs {
		return r.block(f.Stmts, f.ParList.Names...)
	}
	arg := []string{"arg"}
	body := r.block(f.Stmts, slices.Concat(f.ParList.Names, arg)...)
	switch {
	case !r.constants["arg"]: // the script has not spelled the name, so the function cannot read the local
		return body
	case r.usesDots:
		return slices.Insert(body, 0, r.local(arg))
	default:
		return slices.Insert(body, 0, r.local(arg, r.call("arg", at(r.line, &ast.Comma3Expr{}))))
	}
}

// table builds by calls, a few fields at a time. The compiler's own constructor
// cannot be bounded, and gives {1, 2, x = f()} a third item.
func (r *rewriter) table(fields []*ast.Field) ast.Expr {
	const maxArgs = 40
	table, next := r.call("fill", at(r.line, &ast.NilExpr{})), 1.0
	for i, field := range fields {
		if len(table.Args) > maxArgs {
			table = r.call("fill", table)
		}
		switch {
		case field.Key != nil:
			table.Args = append(table.Args, r.single(field.Key), r.single(field.Value))
		case i < len(fields)-1:
			table.Args = append(table.Args, r.number(next), r.single(field.Value))
			next++
		default:
			return r.call("extend", table, r.number(next), r.expression(field.Value))
		}
	}
	return table
}
