package storage

import (
	"sync/atomic"

	"github.com/incrd/incrd/internal/hashindex"
)

// A look-up waits for the memory of a cell and a change, or of a branch and a leaf, one after another. Loads that do
// not depend on each other wait together. So the functions here take many keys through one step at a time, and read
// what the next step will need. They change no row, and leave only hints and a warm cache behind.

const (
	// PrefetchKeys is how many keys are worth fetching together.
	PrefetchKeys = 32
	// Layers of fewer changes stay in the CPU's cache anyway.
	minPrefetchedChanges = 4096
	lineBytes            = 64
)

// keep stops the compiler from dropping the loads that went into a sum.
//
//go:noinline
func keep(uint64) {}

// hints has the leaves for the keys that Prefetch did not find in the active layer, in their order.
type hints struct {
	keys   [][]byte
	leaves []hint

	text     []byte
	keyRoom  [PrefetchKeys][]byte
	leafRoom [PrefetchKeys]hint
}

// take returns the next hint if it is a key's, and otherwise none.
func (hs *hints) take(key string) (h hint) {
	if hs != nil && len(hs.leaves) > 0 && string(hs.keys[0]) == key {
		h, hs.keys, hs.leaves = hs.leaves[0], hs.keys[1:], hs.leaves[1:]
	}
	return h
}

// Prefetch speeds up a Get and a Put of each of the rows prefix + name, for up to PrefetchKeys names, in that order.
func (tx *Tx) Prefetch(prefix string, names [][]byte) {
	if len(names) < 2 || tx.frozen || tx.active.changes+tx.flushing.changes < minPrefetchedChanges {
		return
	}
	if tx.hints == nil {
		tx.hints = new(hints)
	}
	hs := tx.hints
	hs.keys, hs.text = hs.keyRoom[:0], hs.text[:0]
	for _, name := range names {
		start := len(hs.text)
		hs.text = append(append(hs.text, prefix...), name...)
		hs.keys = append(hs.keys, hs.text[start:])
	}
	hs.keys = tx.active.fetchChanges(hs.keys)
	hs.leaves = tx.active.fetchLeaves(hs.keys, hs.leafRoom[:0])
	tx.filter.fetchWords(tx.flushing.fetchChanges(append(make([][]byte, 0, PrefetchKeys), hs.keys...)))
}

// fetchChanges returns, in the place of keys, those that the index lacks.
func (l *layer) fetchChanges(keys [][]byte) (lacking [][]byte) {
	if l.index == nil {
		return keys
	}
	var searches [PrefetchKeys]hashindex.Search
	for i, key := range keys {
		searches[i] = l.index.Search(key)
	}
	var sum uint32
	for i := range keys {
		sum += searches[i].Touch()
	}
	keep(uint64(sum))
	refs, lacking := make([]ref, 0, PrefetchKeys), keys[:0]
	for i, key := range keys {
		if cell := searches[i].Next(); cell != nil {
			refs = append(refs, ref(cell.Place()))
		} else {
			lacking = append(lacking, key)
		}
	}
	l.arena.prefetch(refs)
	return lacking
}

// fetchLeaves appends a hint for each key, unless the tree is empty.
func (t *tree) fetchLeaves(keys [][]byte, leaves []hint) []hint {
	if t.root == nil || len(keys) == 0 {
		return leaves
	}
	var nodes [PrefetchKeys]*node
	for i := range keys {
		nodes[i] = t.root
	}
	for nodes[0].children != nil {
		var indexes [PrefetchKeys]int
		for i, key := range keys {
			indexes[i] = t.childFor(nodes[i], key)
		}
		var sum uint64
		for i := range keys {
			nodes[i] = nodes[i].children[indexes[i]]
			sum += nodes[i].touch()
		}
		keep(sum)
	}
	for _, leaf := range nodes[:len(keys)] {
		leaves = append(leaves, hintOf(leaf))
	}
	return leaves
}

// touch reads from each line of a node.
func (n *node) touch() uint64 {
	sum := n.generation
	for i := lineBytes/8 - 1; i < nodeSlots; i += lineBytes / 8 {
		sum += n.heads[i] + uint64(n.refs[i])
	}
	return sum
}

// prefetch reads the first and the last byte of what a counter's row takes.
func (a *arena) prefetch(refs []ref) {
	const typicalBytes = 40
	var sum uint64
	for _, at := range refs {
		change := a.from(at)
		sum += uint64(change[0]) + uint64(change[min(typicalBytes, len(change)-1)])
	}
	keep(sum)
}

func (f *filter) fetchWords(keys [][]byte) {
	if f == nil {
		return
	}
	var words [PrefetchKeys]*uint64
	for i, key := range keys {
		words[i], _ = f.place(key)
	}
	var sum uint64
	for _, word := range words[:len(keys)] {
		sum += atomic.LoadUint64(word)
	}
	keep(sum)
}
