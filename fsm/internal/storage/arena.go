package storage

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/incrd/incrd/internal/codec"
)

const (
	chunkBytes = 64 << 10
	// maxChunks is as many as a ref can name. maxBatchBytes keeps a layer well below that.
	maxChunks = 1 << 32 / chunkBytes
)

// A ref is the place of a change in an arena: the chunk's number times chunkBytes, plus the offset. A later change has
// a higher ref.
type ref uint32

// An arena holds the bytes of a layer's changes, in chunks that the garbage collector need not look into. A change is a
// stamp of one byte, its key after the key's length, and its value after the value's length plus one. A deletion has 0
// in that place. No change crosses the end of a chunk, and one that is larger than a chunk has a longer chunk to itself.
type arena struct {
	full      [][]byte
	open      []byte
	fullBytes int
	// stamp goes on each change that is written. stamped counts the keys whose latest change has it.
	stamp   byte
	stamped int
	// While there are forks, the changes below shared are visible to them, and must stay as they are.
	forks  *atomic.Int32
	shared ref
}

func (a *arena) bytes() int { return a.fullBytes + len(a.open) }

func (a *arena) end() ref { return ref(len(a.full)*chunkBytes + len(a.open)) }

// fork returns an arena with the same changes. Neither sees what the other writes, until the fork is released.
func (a *arena) fork() arena {
	if a.forks == nil {
		a.forks = new(atomic.Int32)
	}
	a.forks.Add(1)
	a.shared = a.end()
	other := *a
	other.full, other.open = slices.Clip(a.full), slices.Clip(a.open)
	return other
}

func (a *arena) from(at ref) []byte {
	if chunk := int(at / chunkBytes); chunk < len(a.full) {
		return a.full[chunk][at%chunkBytes:]
	}
	return a.open[at%chunkBytes:]
}

func (a *arena) key(at ref) []byte {
	key, _ := cutText(a.from(at)[1:])
	return key
}

// change returns a nil value for a deletion.
func (a *arena) change(at ref) (key, value []byte) {
	key, rest := cutText(a.from(at)[1:])
	if size, n := binary.Uvarint(rest); size > 0 {
		end := n + int(size) - 1
		value = rest[n:end:end]
	}
	return key, value
}

// isStamped is also true of a change that is 256 stamps old.
func (a *arena) isStamped(at ref) bool { return a.from(at)[0] == a.stamp }

func (a *arena) add(key, value []byte) ref {
	if len(a.open) > 0 && len(a.open)+len(key)+len(value)+1+2*binary.MaxVarintLen32 > chunkBytes {
		a.closeChunk()
	}
	at := a.end()
	a.stamped++
	a.open = codec.AppendUint(codec.AppendText(append(a.open, a.stamp), key), uint64(len(value))+uint64(codec.Bit(value != nil)))
	if a.open = append(a.open, value...); len(a.open) >= chunkBytes {
		a.closeChunk()
	}
	return at
}

func (a *arena) closeChunk() {
	if len(a.full) == maxChunks-1 {
		panic("storage: a layer has outgrown 4 GiB")
	}
	a.full, a.fullBytes = append(a.full, a.open), a.fullBytes+max(cap(a.open), chunkBytes)
	a.open = make([]byte, 0, chunkBytes)
}

// replace gives a change another value, and returns the change's ref. A value of the same length, as most increments
// leave, is written in place.
func (a *arena) replace(at ref, value []byte) ref {
	key, old := a.change(at)
	if a.isStamped(at) {
		a.stamped--
	}
	if len(old) != len(value) || (old == nil) != (value == nil) || at < a.shared && a.forks.Load() > 0 {
		return a.add(key, value)
	}
	a.from(at)[0] = a.stamp
	a.stamped++
	copy(old, value)
	return at
}

// cutText splits off what codec.AppendText has written at the start of data. It checks nothing, and so is only for
// data that this process has written or has verified.
func cutText(data []byte) (text, rest []byte) {
	size, n := uint64(data[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(data)
	}
	end := n + int(size)
	return data[n:end:end], data[end:]
}
