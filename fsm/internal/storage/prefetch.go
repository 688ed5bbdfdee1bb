package storage

import (
	"bytes"
	"sync/atomic"
)

// A look-up waits for the memory of a branch, a leaf and a change, one after another, and each wait is as long as all
// the look-up's other work. Loads that do not depend on each other wait together. So the functions here take many keys
// through one step at a time, and read what the next step will need. They change nothing but the CPU's cache.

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

// prefetched has the leaves of the active layer that Prefetch has found, in the order of their keys' likely use.
type prefetched struct {
	keys   [][]byte
	leaves []*node
	// nodes is how many the layer had. The leaves are the right ones until a split.
	nodes int

	text     []byte
	keyRoom  [PrefetchKeys][]byte
	leafRoom [PrefetchKeys]*node
}

// Prefetch speeds up a Get of each of the rows prefix + name, for up to PrefetchKeys names, in that order.
func (tx *Tx) Prefetch(prefix string, names [][]byte) {
	if len(names) < 2 || tx.active.changes+tx.flushing.changes+tx.flushed.changes < minPrefetchedChanges {
		return
	}
	if tx.prefetched == nil {
		tx.prefetched = new(prefetched)
	}
	p := tx.prefetched
	p.keys, p.text, p.nodes = p.keyRoom[:0], p.text[:0], tx.active.nodes
	for _, name := range names {
		start := len(p.text)
		p.text = append(append(p.text, prefix...), name...)
		p.keys = append(p.keys, p.text[start:])
	}
	p.leaves = tx.active.fetchLeaves(p.keys, p.leafRoom[:0])

	var leafRoom [PrefetchKeys]*node
	lacking := tx.active.fetchChanges(append(make([][]byte, 0, PrefetchKeys), p.keys...), p.leaves)
	lacking = tx.flushing.fetchChanges(lacking, tx.flushing.fetchLeaves(lacking, leafRoom[:0]))
	lacking = tx.filter.fetch(lacking)
	tx.flushed.fetchChanges(lacking, tx.flushed.fetchLeaves(lacking, leafRoom[:0]))
}

// locate returns a key's place in the active layer.
func (tx *Tx) locate(key []byte) place {
	if p := tx.prefetched; p != nil && len(p.leaves) > 0 && bytes.Equal(p.keys[0], key) {
		leaf := p.leaves[0]
		// A leaf of an earlier generation may have been copied since.
		if p.keys, p.leaves = p.keys[1:], p.leaves[1:]; p.nodes == tx.active.nodes && leaf.generation == tx.active.generation {
			return tx.active.search(leaf, key)
		}
	}
	return tx.active.locate(key)
}

// fetchLeaves appends each key's leaf to nodes, unless the layer is empty.
func (l *layer) fetchLeaves(keys [][]byte, nodes []*node) []*node {
	if l.root == nil || len(keys) == 0 {
		return nodes
	}
	for range keys {
		nodes = append(nodes, l.root)
	}
	for nodes[0].children != nil {
		var indexes [PrefetchKeys]int
		for i, key := range keys {
			indexes[i] = l.childFor(nodes[i], key)
		}
		var sum uint64
		for i := range keys {
			nodes[i] = nodes[i].children[indexes[i]]
			sum += nodes[i].touch()
		}
		keep(sum)
	}
	return nodes
}

// fetchChanges returns, in the place of keys, those that their leaves lack.
func (l *layer) fetchChanges(keys [][]byte, leaves []*node) (lacking [][]byte) {
	if len(leaves) == 0 {
		return keys
	}
	refs, lacking := make([]ref, 0, PrefetchKeys), keys[:0]
	for i, key := range keys {
		n := leaves[i]
		head := n.headOf(key)
		if at := n.firstFrom(head); at < n.count && n.heads[at] == head {
			refs = append(refs, n.refs[at])
		} else {
			lacking = append(lacking, key)
		}
	}
	l.arena.prefetch(refs)
	return lacking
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

// fetch returns, in the place of keys, those that the file may have.
func (f *filter) fetch(keys [][]byte) (passing [][]byte) {
	if f == nil {
		return keys
	}
	var words [PrefetchKeys]*uint64
	var missing [PrefetchKeys]uint64
	for i, key := range keys {
		words[i], missing[i] = f.place(key)
	}
	for i := range keys {
		missing[i] &^= atomic.LoadUint64(words[i])
	}
	passing = keys[:0]
	for i, key := range keys {
		if missing[i] == 0 {
			passing = append(passing, key)
		}
	}
	return passing
}
