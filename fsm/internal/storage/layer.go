package storage

import (
	"bytes"
	"encoding/binary"
)

// nodeSlots makes a node fill the allocator's size class of nodeBytes.
const nodeSlots, nodeBytes = 60, 768

// A layer has changes that the file lacks, in the order of their keys. A nil value is a deletion. The zero layer is
// empty.
//
// A layer is a B+ tree that only grows, and is copied on write after a fork. A look-up among a million changes costs
// what its cache misses cost, so the tree differs from a library's in two ways. The changes lie in an arena, with no
// object for each. And a node keeps the eight bytes of each key that best tell the keys apart, so a search seldom reads
// a key other than the one that it finds.
type layer struct {
	arena arena
	root  *node
	// Only nodes of this generation belong to this layer alone. A fork begins a new one in both layers.
	generation     uint64
	changes, nodes int
}

// A node is a leaf whose slots are changes, or a branch. The child i of a branch has the keys from slot i-1 up to, and
// without, slot i. All leaves are equally deep.
type node struct {
	children   *[nodeSlots + 1]*node
	generation uint64
	// All keys that could belong to the node share their first prefix bytes.
	prefix, count int
	// Each slot has a ref, and a head: the eight bytes of the key that follow the prefix, padded with zeros.
	heads [nodeSlots]uint64
	refs  [nodeSlots]ref
}

func (n *node) headOf(key []byte) uint64 {
	switch rest := len(key) - n.prefix; {
	case rest >= 8:
		return binary.BigEndian.Uint64(key[n.prefix:])
	case len(key) >= 8:
		return binary.BigEndian.Uint64(key[len(key)-8:]) << (64 - 8*rest)
	default:
		var padded [8]byte
		copy(padded[:], key[n.prefix:])
		return binary.BigEndian.Uint64(padded[:])
	}
}

// firstFrom returns the first slot whose head is not below head.
func (n *node) firstFrom(head uint64) int {
	// Counting takes no branch that depends on the data, and lets the CPU fetch all lines of the node at once.
	const step = 8
	heads, i := n.heads[:n.count], 0
	for j := step - 1; j < len(heads); j += step {
		if heads[j] < head {
			i += step
		}
	}
	for _, h := range heads[i:min(i+step-1, len(heads))] {
		if h < head {
			i++
		}
	}
	return i
}

func (n *node) insert(i int, key []byte, at ref) {
	copy(n.heads[i+1:], n.heads[i:n.count])
	copy(n.refs[i+1:], n.refs[i:n.count])
	n.heads[i], n.refs[i] = n.headOf(key), at
	n.count++
}

// bytes is about how much memory the layer takes.
func (l *layer) bytes() int { return l.arena.bytes() + l.nodes*nodeBytes }

// fork returns a copy, in constant time.
func (l *layer) fork() *layer {
	l.generation++
	other := *l
	other.arena = l.arena.fork()
	return &other
}

// A place is the first slot of a node whose key is not below some key. A place is valid until a key is added.
type place struct {
	node  *node
	index int
	found bool // the two keys are equal
}

func (l *layer) search(n *node, key []byte) place {
	head := n.headOf(key)
	i := n.firstFrom(head)
	end := i
	for end < n.count && n.heads[end] == head {
		end++
	}
	for i < end {
		switch middle := (i + end) / 2; bytes.Compare(l.arena.key(n.refs[middle]), key) {
		case 0:
			return place{n, middle, true}
		case -1:
			i = middle + 1
		default:
			end = middle
		}
	}
	return place{n, i, false}
}

// childFor returns the index of the branch's child that a key belongs to.
func (l *layer) childFor(branch *node, key []byte) int {
	p := l.search(branch, key)
	if p.found {
		p.index++
	}
	return p.index
}

// locate returns a key's place in a leaf, which has no node if the layer is empty.
func (l *layer) locate(key []byte) place {
	n := l.root
	if n == nil {
		return place{}
	}
	for n.children != nil {
		n = n.children[l.childFor(n, key)]
	}
	return l.search(n, key)
}

// value returns the change that was found at a place. It is valid until that key is set again.
func (l *layer) value(p place) []byte {
	_, value := l.arena.change(p.node.refs[p.index])
	return value
}

// set records a change, and copies the key and the value.
func (l *layer) set(key, value []byte) { l.setAt(place{}, key, value) }

// setAt is set for a key whose place may be known. It returns the key's place.
func (l *layer) setAt(p place, key, value []byte) place {
	if n := p.node; n == nil || n.generation != l.generation || n.count == nodeSlots && !p.found {
		p = l.search(l.writableLeaf(key), key)
	}
	if p.found {
		p.node.refs[p.index] = l.arena.replace(p.node.refs[p.index], value)
	} else {
		p.node.insert(p.index, key, l.arena.add(key, value))
		p.found = true
		l.changes++
	}
	return p
}

// writableLeaf returns the leaf for a key, once the leaf has room and is this layer's own. Full nodes are split on the
// way down, so a parent always has room.
func (l *layer) writableLeaf(key []byte) *node {
	switch {
	case l.root == nil:
		l.root = l.newNode()
	case l.root.count == nodeSlots:
		root := l.newNode()
		root.children = &[nodeSlots + 1]*node{l.root}
		l.root = root
	}
	n := l.own(&l.root)
	var low, high *ref // the keys of n lie between these, which are nil at the tree's edges
	for n.children != nil {
		i, upper := l.childFor(n, key), high
		if i > 0 {
			low = &n.refs[i-1]
		}
		if i < n.count {
			upper = &n.refs[i]
		}
		if child := l.own(&n.children[i]); child.count < nodeSlots {
			n, high = child, upper
		} else {
			l.split(n, i, l.keyOf(low), l.keyOf(upper))
		}
	}
	return n
}

func (l *layer) keyOf(bound *ref) []byte {
	if bound == nil {
		return nil
	}
	return l.arena.key(*bound)
}

func (l *layer) newNode() *node {
	l.nodes++
	return &node{generation: l.generation}
}

// own makes a node safe to change.
func (l *layer) own(link **node) *node {
	if shared := *link; shared.generation != l.generation {
		n := new(*shared)
		if n.generation = l.generation; n.children != nil {
			n.children = new(*n.children)
		}
		*link = n
	}
	return *link
}

// split halves the child i of a parent. The child's keys lie between low and high.
func (l *layer) split(parent *node, i int, low, high []byte) {
	const half = nodeSlots / 2
	left, right := parent.children[i], l.newNode()
	at, from := left.refs[half], half
	if left.children != nil { // a branch's middle slot moves up, and a leaf's is copied
		from++
		right.children = new([nodeSlots + 1]*node)
		copy(right.children[:], left.children[from:])
		clear(left.children[from:])
	}
	copy(right.heads[:], left.heads[from:])
	right.prefix, right.count, left.count = left.prefix, copy(right.refs[:], left.refs[from:]), half
	middle := l.arena.key(at)
	l.narrow(left, low, middle)
	l.narrow(right, middle, high)
	copy(parent.children[i+2:], parent.children[i+1:])
	parent.children[i+1] = right
	parent.insert(i, middle, at)
}

// narrow lengthens a node's prefix to all that its bounds have in common, once two heads no longer differ. Reading the
// keys for that is most of the cost of a split.
func (l *layer) narrow(n *node, low, high []byte) {
	prefix := n.prefix
	for prefix < min(len(low), len(high)) && low[prefix] == high[prefix] {
		prefix++
	}
	if prefix == n.prefix || !n.isCrowded() {
		return
	}
	n.prefix = prefix
	l.arena.prefetch(n.refs[:n.count])
	for i, at := range n.refs[:n.count] {
		n.heads[i] = n.headOf(l.arena.key(at))
	}
}

// isCrowded reports whether two heads differ in their last byte at most.
func (n *node) isCrowded() bool {
	for i := 1; i < n.count; i++ {
		if n.heads[i]>>8 == n.heads[i-1]>>8 {
			return true
		}
	}
	return false
}
