package storage

import (
	"bytes"
	"encoding/binary"
)

// nodeSlots makes a node fill the allocator's size class of nodeBytes.
const nodeSlots, nodeBytes = 60, 768

// A tree keeps an arena's changes in the order of their keys. It is a B+ tree that only grows, and is copied on write
// after a fork. A search among a million changes costs what its cache misses cost, so the tree differs from a library's
// in two ways. It has no object for each change. And a node keeps the eight bytes of each key that best tell the keys
// apart, so a search seldom reads a key other than the one that it finds.
type tree struct {
	arena arena
	root  *node
	// Only nodes of this generation belong to this tree alone. A fork begins a new one in both trees.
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
	splits        int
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

// fork returns a copy, in constant time.
func (t *tree) fork() tree {
	t.generation++
	other := *t
	other.arena = t.arena.fork()
	return other
}

// A place is the first slot of a node whose key is not below some key.
type place struct {
	node  *node
	index int
	found bool // the two keys are equal
}

func (t *tree) search(n *node, key []byte) place {
	head := n.headOf(key)
	i := n.firstFrom(head)
	end := i
	for end < n.count && n.heads[end] == head {
		end++
	}
	for i < end {
		switch middle := (i + end) / 2; bytes.Compare(t.arena.key(n.refs[middle]), key) {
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
func (t *tree) childFor(branch *node, key []byte) int {
	p := t.search(branch, key)
	if p.found {
		p.index++
	}
	return p.index
}

// locate returns a key's place in a leaf.
func (t *tree) locate(key []byte) place {
	n := t.root
	if n == nil {
		return place{}
	}
	for n.children != nil {
		n = n.children[t.childFor(n, key)]
	}
	return t.search(n, key)
}

// A hint is a leaf that a key belongs to, for as long as the leaf is neither split nor shared.
type hint struct {
	leaf   *node
	splits int
}

func hintOf(leaf *node) hint { return hint{leaf, leaf.splits} }

// writablePlace is locate for a key that is about to be set. The hint may be zero, or out of date.
func (t *tree) writablePlace(key []byte, h hint) place {
	n := h.leaf
	if n == nil || n.splits != h.splits || n.generation != t.generation || n.count == nodeSlots {
		n = t.writableLeaf(key)
	}
	return t.search(n, key)
}

// spans reports whether a key lies between a leaf's first and last.
func (t *tree) spans(leaf *node, key []byte) bool {
	return bytes.Compare(t.arena.key(leaf.refs[0]), key) <= 0 && bytes.Compare(key, t.arena.key(leaf.refs[leaf.count-1])) <= 0
}

// writableLeaf returns the leaf for a key, once the leaf has room and is this tree's own. Full nodes are split on the
// way down, so a parent always has room.
func (t *tree) writableLeaf(key []byte) *node {
	switch {
	case t.root == nil:
		t.root = t.newNode()
	case t.root.count == nodeSlots:
		root := t.newNode()
		root.children = &[nodeSlots + 1]*node{t.root}
		t.root = root
	}
	n := t.own(&t.root)
	var low, high *ref // the keys of n lie between these, which are nil at the tree's edges
	for n.children != nil {
		i, upper := t.childFor(n, key), high
		if i > 0 {
			low = &n.refs[i-1]
		}
		if i < n.count {
			upper = &n.refs[i]
		}
		if child := t.own(&n.children[i]); child.count < nodeSlots {
			n, high = child, upper
		} else {
			t.split(n, i, t.keyOf(low), t.keyOf(upper))
		}
	}
	return n
}

func (t *tree) keyOf(bound *ref) []byte {
	if bound == nil {
		return nil
	}
	return t.arena.key(*bound)
}

func (t *tree) newNode() *node {
	t.nodes++
	return &node{generation: t.generation}
}

// own makes a node safe to change.
func (t *tree) own(link **node) *node {
	if shared := *link; shared.generation != t.generation {
		n := new(*shared)
		if n.generation = t.generation; n.children != nil {
			n.children = new(*n.children)
		}
		*link = n
	}
	return *link
}

// split halves the child i of a parent. The child's keys lie between low and high.
func (t *tree) split(parent *node, i int, low, high []byte) {
	const half = nodeSlots / 2
	left, right := parent.children[i], t.newNode()
	at, from := left.refs[half], half
	if left.children != nil { // a branch's middle slot moves up, and a leaf's is copied
		from++
		right.children = new([nodeSlots + 1]*node)
		copy(right.children[:], left.children[from:])
		clear(left.children[from:])
	}
	copy(right.heads[:], left.heads[from:])
	right.prefix, right.count, left.count = left.prefix, copy(right.refs[:], left.refs[from:]), half
	left.splits++
	middle := t.arena.key(at)
	t.narrow(left, low, middle)
	t.narrow(right, middle, high)
	copy(parent.children[i+2:], parent.children[i+1:])
	parent.children[i+1] = right
	parent.insert(i, middle, at)
}

// narrow lengthens a node's prefix to all that its bounds have in common, once two heads no longer differ. Reading the
// keys for that is most of the cost of a split.
func (t *tree) narrow(n *node, low, high []byte) {
	prefix := n.prefix
	for prefix < min(len(low), len(high)) && low[prefix] == high[prefix] {
		prefix++
	}
	if prefix == n.prefix || !n.isCrowded() {
		return
	}
	n.prefix = prefix
	t.arena.prefetch(n.refs[:n.count])
	for i, at := range n.refs[:n.count] {
		n.heads[i] = n.headOf(t.arena.key(at))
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
