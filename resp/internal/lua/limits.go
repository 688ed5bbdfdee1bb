package lua

import (
	"fmt"
	"slices"
)

// Limits bound one run. No limit depends on a clock or on an earlier run, so a run that fits within some limits behaves
// the same within larger ones.
type Limits struct {
	// Steps counts work: a few for each instruction of the VM, and for a library function as many as its work is worth.
	Steps int
	// MemoryBytes counts all that a run allocates, whether or not it keeps it:
	// KEYS, ARGV, strings, tables, commands, their replies and its own reply.
	MemoryBytes int
	// Calls counts commands.
	Calls int
}

// QuickLimits end any run in well under a millisecond, the Host's time apart.
func QuickLimits() Limits { return Limits{Steps: 2000, MemoryBytes: 64 << 10, Calls: 32} }

// FullLimits end an endless loop in about a tenth of a second, or sooner.
func FullLimits() Limits { return Limits{Steps: 5_000_000, MemoryBytes: 16 << 20, Calls: 10_000} }

const (
	// MaxSourceBytes is the size of the longest script.
	MaxSourceBytes = 64 << 10
	// maxDepth bounds all recursion: in the source, calls, patterns and replies.
	maxDepth      = 200
	maxPcallDepth = 32
	maxMetaChain  = 8
	maxRegisters  = 16 << 10
	maxListItems  = 1 << 17
	maxConstants  = 2000
	maxNameBytes  = 128
	// These are Lua's own.
	maxLocals   = 200
	maxUpvalues = 60
	maxUnpacked = 8000
)

// The prices of things, in steps and in bytes. A step is worth about 10 ns;
// BenchmarkWorstCases shows how well they agree.
const (
	bytesCopiedPerStep  = 64
	bytesScannedPerStep = 4
	holesPerStep        = 2

	instructionSteps = 3
	callSteps        = 8
	objectSteps      = 8
	entrySteps       = 30
	lookupSteps      = 5
	mathSteps        = 8
	floatSteps       = 20
	commandSteps     = 20
	raiseSteps       = 100
	// slowFloatSteps is for conversions that may need long arithmetic.
	slowFloatSteps = 1000

	valueBytes = 16
	// A list is copied as it grows, and an entry is in two maps and a list.
	listItemBytes = 6 * valueBytes
	entryBytes    = 400
	tableBytes    = 200
	closureBytes  = 64
	threadBytes   = 24 << 10
)

// A Limit is something of which a run can use too much.
type Limit uint8

// The first three are the fields of Limits. Depth is the same for every run.
const (
	Steps Limit = iota
	Memory
	Calls
	Depth
)

// A LimitError ends a run that broke a limit. Its text is fit to follow an error code.
type LimitError struct {
	Limit Limit
	Max   int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf([...]string{
		Steps:  "script exceeded the limit of %d steps; look for an endless loop or a slow pattern, or split the work among several scripts",
		Memory: "script exceeded the limit of %d bytes of memory; build fewer or smaller strings and tables, or split the work among several scripts",
		Calls:  "script exceeded the limit of %d commands; split the work among several scripts",
		Depth:  "script exceeded the limit of %d levels of depth; look for endless recursion, a table that contains itself or a very long pattern",
	}[e.Limit], e.Max)
}

// spend charges steps, and aborts the run at the limit. Charge before doing the work.
func (m *machine) spend(steps int) {
	m.left.Steps -= steps
	if m.left.Steps < 0 {
		m.exceed(Steps, m.limits.Steps)
	}
}

// spendOnBytes charges for copying, comparing or hashing.
func (m *machine) spendOnBytes(size int) { m.spend(size / bytesCopiedPerStep) }

// spendOnScan charges for a loop over bytes.
func (m *machine) spendOnScan(size int) { m.spend(size / bytesScannedPerStep) }

func (m *machine) allocate(size int) {
	m.left.MemoryBytes -= size
	if m.left.MemoryBytes < 0 {
		m.exceed(Memory, m.limits.MemoryBytes)
	}
	m.spendOnBytes(size)
}

func (m *machine) checkDepth(depth int) {
	if depth > maxDepth {
		m.exceed(Depth, maxDepth)
	}
}

//go:noinline
func (m *machine) exceed(limit Limit, most int) { m.abort(&LimitError{limit, most}) }

// write appends to a buffer, and charges for the room.
func (m *machine) write(buffer []byte, text string) []byte {
	m.spend(1)
	m.allocate(len(text))
	return append(makeRoom(buffer, len(text)), text...)
}

// makeRoom doubles a buffer that is too small. append grows a large one by a
// quarter, and so would allocate five times what was charged.
func makeRoom[T any](buffer []T, more int) []T {
	if more <= cap(buffer)-len(buffer) {
		return buffer
	}
	return slices.Grow(buffer, max(more, len(buffer)))
}
