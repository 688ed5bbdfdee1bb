package lua

import (
	"fmt"
	"sync"

	lua "github.com/yuin/gopher-lua"
)

// A Host runs a script's commands.
type Host interface {
	// Call runs one command and returns its reply in the given version of RESP. args has at least the command's name,
	// and is valid only during the call; the reply need only last until the next. A command that fails has an error
	// reply. An error ends the run at once: pcall cannot catch it, and Run returns it as it is.
	Call(args [][]byte, protocol int) (reply []byte, err error)
}

// Input is all that a run depends on, apart from the replies to its commands.
type Input struct {
	Keys, Args [][]byte
	// Protocol is the client's version of RESP: 2 or 3.
	Protocol int
	Limits   Limits
	// Seed starts math.random.
	Seed int32
	// RedisVersion, such as "7.2.0", is what redis.REDIS_VERSION says.
	RedisVersion string
}

// A Result is the outcome of a run whose commands take effect.
type Result struct {
	// Reply is the buffer given to Run, with one reply in RESP appended.
	Reply []byte
	// Raised is set if the script did not return, but ended with an error of Lua
	// or of a command. The reply is then that error.
	Raised bool
	// Steps is how many steps the run has taken, even if Run returns an error.
	Steps int
}

// Run runs the program and appends its reply to out. If it returns an error, the caller must drop the effects of all
// its commands, and Reply is out as it was. The error is a *LimitError, an *InexactError, a *MissingLibraryError or the
// Host's own, or else it reports a bug: no panic escapes, not even the Host's.
func (p *Program) Run(host Host, in Input, out []byte) (result Result, err error) {
	m := machines.Get().(*machine)
	defer func() {
		if cause := recover(); cause != nil {
			result, err = Result{Reply: out}, m.aborted
			if err == nil {
				err = internalError(fmt.Sprint(cause))
			}
		}
		result.Steps = in.Limits.Steps - max(m.left.Steps, 0)
		m.reset(err == nil)
		machines.Put(m)
	}()
	m.run = run{
		host: host, limits: in.Limits, left: in.Limits, instructionSteps: instructionSteps + p.registers/16,
		protocol: 2, clientProtocol: in.Protocol, redisVersion: in.RedisVersion,
	}
	m.random.Seed(uint64(in.Seed), 0)
	m.keys, m.argv = m.newList(in.Keys), m.newList(in.Args)
	results, ok := m.protect(&lua.LFunction{Env: m.environment, Proto: p.main}, []value{m.keys, m.argv})
	if !ok {
		return Result{Reply: m.appendRaised(out, results[0], p.sha), Raised: true}, nil
	}
	if len(results) == 0 {
		results = []value{lua.LNil}
	}
	return Result{Reply: m.appendReply(out, results[0], 0)}, nil
}

var machines = sync.Pool{New: func() any { return newMachine() }}

func (m *machine) newList(items [][]byte) *lua.LTable {
	m.spend(objectSteps * (1 + len(items)))
	t := m.root.CreateTable(len(items), 0)
	for _, item := range items {
		m.allocate(listItemBytes + len(item))
		t.Append(lua.LString(item))
	}
	return t
}

// reset clears the state of a run. Threads are dropped if the run stopped midway, or if their dead registers may keep
// much memory alive.
func (m *machine) reset(finished bool) {
	if !finished || m.limits.MemoryBytes-m.left.MemoryBytes > QuickLimits().MemoryBytes {
		m.threads = nil
	}
	m.commandArgs, m.commandText = recycle(m.commandArgs[:cap(m.commandArgs)]), recycle(m.commandText)
	m.run = run{}
}

// recycle empties a buffer, or drops one that an unusual run has grown.
func recycle[T any](buffer []T) []T {
	const maxKept = 512
	if cap(buffer) > maxKept {
		return nil
	}
	clear(buffer)
	return buffer[:0]
}
