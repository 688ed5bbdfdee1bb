package script

import (
	"fmt"
	"strings"
	"sync"
)

// A Host runs a script's commands.
type Host interface {
	// Call runs one command and returns its reply in the given version of RESP.
	// args has at least the command's name, and is valid only during the call;
	// the reply need only last until the next. A command that fails has an
	// error reply. An error ends the run at once: pcall cannot catch it, and
	// Run returns it as it is.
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

// A Result is the end of a run whose effects stand.
type Result struct {
	// Reply is the buffer given to Run, with one reply in RESP appended.
	Reply []byte
	// Raised is set if the script did not return, but ended with an error of Lua
	// or of a command. The reply is then that error.
	Raised bool
	// Steps is how many the run has taken, whatever its end.
	Steps int
}

// Run runs the program and appends its reply to out. If it returns an error,
// the caller must drop the effects of all its commands, and Reply is out as it
// was. The error is a *LimitError, an *InexactError or the Host's own, or else
// it reports a bug: no panic escapes, not even the Host's.
func (p *Program) Run(host Host, in Input, out []byte) (result Result, err error) {
	m := machines.Get().(*machine)
	defer func() {
		if cause := recover(); cause != nil {
			result, err = Result{Reply: out}, m.aborted
			if err == nil {
				err = fmt.Errorf("internal error in a script: %s", oneLine(fmt.Sprint(cause)))
			}
		}
		result.Steps = in.Limits.Steps - max(m.left.Steps, 0)
		m.reset()
		machines.Put(m)
	}()
	m.start(host, &in)
	var returned value
	if !m.protect(func() { returned = m.callForOne(functionValue(&p.main), nil) }) {
		return Result{Reply: m.appendRaised(out, p.sha), Raised: true}, nil
	}
	return Result{Reply: m.appendReply(out, returned, 0)}, nil
}

var machines = sync.Pool{New: func() any { return &machine{library: sharedLibrary()} }}

func (m *machine) start(host Host, in *Input) {
	m.host, m.limits, m.left = host, in.Limits, in.Limits
	m.clientProtocol, m.protocol = in.Protocol, 2
	m.redisVersion = in.RedisVersion
	m.random.seed(in.Seed)
	m.lastID = m.library.lastID
	m.fillList(&m.keys, in.Keys)
	m.fillList(&m.argv, in.Args)
}

func (m *machine) fillList(t *table, items [][]byte) {
	m.spend(len(items))
	size := 0
	for _, item := range items {
		size += len(item)
	}
	m.allocate(size + len(items)*valueBytes)
	// One allocation serves all the items.
	var joined strings.Builder
	joined.Grow(size)
	for _, item := range items {
		joined.Write(item)
		t.list = append(t.list, stringValue(joined.String()[joined.Len()-len(item):]))
	}
	t.id = m.nextID()
}

// reset leaves nothing of a run but empty buffers.
func (m *machine) reset() {
	*m = machine{
		library:     m.library,
		stack:       recycle(m.stack[:m.peak]),
		cells:       recycle(m.cells),
		callers:     recycle(m.callers[:cap(m.callers)]),
		keys:        table{list: recycle(m.keys.list)},
		argv:        table{list: recycle(m.argv.list)},
		commandArgs: recycle(m.commandArgs[:cap(m.commandArgs)]),
		commandText: recycle(m.commandText),
	}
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
