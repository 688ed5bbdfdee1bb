package lua

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A machine serves one run at a time. Scripts cannot change its library.
type machine struct {
	library
	// threads has one for each level of pcall. See protect.
	threads []*lua.LState
	// These are buffers.
	commandArgs [][]byte
	commandText []byte
	run
}

// A run is all that a script can change.
type run struct {
	host         Host
	limits, left Limits
	aborted      error
	raisedLine   int
	// isRaising distinguishes errors raised by this package from gopher-lua's own.
	isRaising bool

	// state is the thread that is running, and level counts those in use.
	state            *lua.LState
	level, peakLevel int

	// These raise the price of the VM's work. See meter.Done and spendOnHoles.
	instructionSteps, metatables, holes int
	captured                            []*lua.Upvalue

	keys, argv *lua.LTable
	serials    map[value]int
	random     rand.PCG
	// protocol is the RESP version of the replies to the script's commands, as set by redis.setresp.
	protocol, clientProtocol int
	redisVersion             string
}

// A meter counts steps: the VM asks its context for Done before each instruction.
type meter struct {
	context.Context
	m *machine
}

func (c meter) Done() <-chan struct{} {
	c.m.spend(c.m.instructionSteps + c.m.metatables + len(c.m.captured)/16)
	return nil
}

// protect calls a function as pcall does, and returns the results, or the error as the only result.
//
// In gopher-lua, an error closes all upvalues of the thread, even the ones outside the pcall. So each level of pcall
// has a thread of its own.
func (m *machine) protect(callee value, args []value) (results []value, ok bool) {
	outer, thread := m.state, m.nextThread()
	thread.Push(m.launcher)
	thread.Push(callee)
	for _, arg := range args {
		thread.Push(arg)
	}
	m.state, m.level = thread, m.level+1
	err := thread.PCall(1+len(args), lua.MultRet, nil)
	m.state, m.level = outer, m.level-1
	if m.aborted != nil {
		m.abort(m.aborted)
	}
	if err != nil {
		fault, _ := errors.AsType[*lua.ApiError](err)
		if fault.Type == lua.ApiErrorPanic {
			m.abort(internalError(fault.Object.String()))
		}
		return []value{fault.Object}, false
	}
	results = make([]value, thread.GetTop())
	for i := range results {
		results[i] = thread.Get(i + 1)
	}
	thread.SetTop(0)
	return results, true
}

func internalError(cause string) error {
	return fmt.Errorf("internal error in a script: %s", oneLine(cause))
}

func (m *machine) nextThread() *lua.LState {
	if m.level == maxPcallDepth {
		m.exceed(Depth, maxPcallDepth)
	}
	if m.level > m.peakLevel {
		m.peakLevel = m.level
		m.allocate(threadBytes)
	}
	if m.level == len(m.threads) {
		thread, _ := m.root.NewThread()
		thread.SetContext(meter{context.Background(), m})
		m.threads = append(m.threads, thread)
	}
	return m.threads[m.level]
}

// newLauncher returns a function that installs throw as the thread's Panic handler, in place of the handler that PCall
// sets, and then calls its first argument.
func (m *machine) newLauncher() *lua.LFunction {
	throw := m.throw
	return m.root.NewFunction(func(thread *lua.LState) int {
		thread.Panic = throw
		thread.Call(thread.GetTop()-1, lua.MultRet)
		return thread.GetTop()
	})
}

// throw handles every Lua error, whether from this package or from gopher-lua.
func (m *machine) throw(thread *lua.LState) {
	thrown := thread.Get(-1)
	if text := stringOf(thrown); text != "" && !m.isRaising {
		if strings.HasSuffix(text, " stack overflow") || strings.HasSuffix(text, " registry overflow") {
			m.exceed(Depth, maxDepth)
		}
		m.allocate(len(text))
		// The key of a failed lookup would show an address.
		text, _, _ = strings.Cut(text, " with key 'table: ")
		text, _, _ = strings.Cut(text, " with key 'function: ")
		text, _, _ = strings.Cut(text, " with key 'userdata: ")
		thrown = lua.LString(strings.TrimPrefix(text, " "))
	}
	m.isRaising = false
	m.spend(raiseSteps)
	m.raisedLine = 0
	// Unwinding costs more the deeper it starts.
	for level := 0; ; level++ {
		m.spend(10 + level/8)
		line, ok := m.line(level)
		if !ok {
			break
		}
		m.raisedLine = cmp.Or(m.raisedLine, max(line, 0))
	}
	unwind(thrown)
}

// unwind panics up to PCall. The dummy StackTrace keeps PCall from building a real one.
func unwind(thrown value) {
	panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: thrown, StackTrace: "none"})
}

// line returns the current line of the call at a stack level, or less than 1 for a Go function.
func (m *machine) line(level int) (int, bool) {
	frame, ok := m.state.GetStack(level)
	if !ok {
		return 0, false
	}
	_, _ = m.state.GetInfo("l", frame, lua.LNil)
	return frame.CurrentLine, true
}

// abort ends the run, past every pcall.
func (m *machine) abort(err error) {
	m.aborted = err
	unwind(lua.LNil)
}

// raise throws a Lua error.
func (m *machine) raise(v value) {
	m.isRaising = true
	m.state.Error(v, 0)
}

// refuse throws a message that begins with the line of the caller.
func (m *machine) refuse(message string) { m.raiseAt(1, message) }

func (m *machine) raiseAt(level int, message string) {
	if line, _ := m.line(level); line > 0 {
		m.raise(m.join(position(line), message))
	}
	m.raise(lua.LString(message))
}

func position(line int) string { return chunkName + ":" + strconv.Itoa(line) + ": " }

func (m *machine) push(values ...value) {
	for _, v := range values {
		m.state.Push(v)
	}
}

func (m *machine) callForOne(callee value, args ...value) value {
	m.spend(2 * callSteps)
	m.push(callee)
	m.push(args...)
	m.state.Call(len(args), 1)
	defer m.state.Pop(1)
	return m.state.Get(-1)
}
