package storage

import (
	"bytes"
	"encoding/binary"
)

const (
	// nodeSlots makes a node fill the allocator's size class of nodeBytes.
	nodeSlots, nodeBytes = 66, 576
	// maxDepth is enough for as many changes as an arena holds, in nodes that are half full.
	maxDepth = 7
)

// A layer has changes that the file lacks, in the order of their keys. A nil value is a deletion. The zero layer is
// empty.
//
// A layer is a B+ tree that only grows, and is copied on write after a fork. It differs from a library's tree in two
// ways, since a look-up among a million changes costs what its cache misses cost. The changes lie in an arena, so there
// is no object for each. And a node keeps the four bytes of each key that best tell the keys apart, so a search seldom
// reads a key other than the one that it finds.
type layer struct {
	arena arena
	root  *node
	// Only nodes of this generation belong to this layer alone. A fork begins a new one in both layers.
	generation     uint64
	changes, nodes int
}

// A node is a leaf whose slots are changes, or a branch. The child i of a branch has the keys from slot i-1 up to, and
// without, slot i.
type node struct {
	generation uint64
	children   *[nodeSlots + 1]*node
	// All keys that could belong to the node share their first prefix bytes.
	prefix, count int
	slots         [nodeSlots]slot
}

type slot struct {
	// head is the four bytes of the key that follow the node's prefix, padded with zeros.
	head uint32
	at   ref
}

func headOf(key []byte, prefix int) uint32 {
	if len(key) >= prefix+4 {
		return binary.BigEndian.Uint32(key[prefix:])
	}
	var padded [4]byte
	copy(padded[:], key[prefix:])
	return binary.BigEndian.Uint32(padded[:])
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

// search returns the first slot of a node whose key is not below key, and whether the two are equal.
func (l *layer) search(n *node, key []byte) (i int, found bool) {
	head, slots := headOf(key, n.prefix), n.slots[:n.count]
	// In a linear search the CPU fetches all lines of the node at once, and in a binary search one after another.
	for i < len(slots) && slots[i].head < head {
		i++
	}
	end := i
	if i < len(slots) && slots[len(slots)-1].head == head {
		end = len(slots)
	}
	for end < len(slots) && slots[end].head == head {
		end++
	}
	for i < end {
		switch middle := (i + end) / 2; bytes.Compare(l.arena.key(slots[middle].at), key) {
		case 0:
			return middle, true
		case -1:
			i = middle + 1
		default:
			end = middle
		}
	}
	return i, false
}

// childFor returns the index of the branch's child that a key belongs to.
func (l *layer) childFor(branch *node, key []byte) int {
	i, found := l.search(branch, key)
	if found {
		i++
	}
	return i
}

// get returns a key's latest change, whose value is valid until the next set.
func (l *layer) get(key []byte) (value []byte, found bool) {
	n := l.root
	if n == nil {
		return nil, false
	}
	for n.children != nil {
		n = n.children[l.childFor(n, key)]
	}
	i, found := l.search(n, key)
	if found {
		_, value = l.arena.change(n.slots[i].at)
	}
	return value, found
}

// set records a change, and copies the key and the value.
func (l *layer) set(key, value []byte) {
	switch {
	case l.root == nil:
		l.root = l.newNode()
	case l.root.count == nodeSlots:
		root := l.newNode()
		root.children = &[nodeSlots + 1]*node{l.root}
		l.root = root
	}
	// Full nodes are split on the way down, so a parent always has room. The keys of n lie between low and high.
	n := l.own(&l.root)
	var low, high *slot
	for n.children != nil {
		i := l.childFor(n, key)
		if i > 0 {
			low = &n.slots[i-1]
		}
		upper := high
		if i < n.count {
			upper = &n.slots[i]
		}
		if child := l.own(&n.children[i]); child.count < nodeSlots {
			n, high = child, upper
		} else {
			l.split(n, i, l.keyOf(low), l.keyOf(upper))
		}
	}
	i, found := l.search(n, key)
	if found {
		n.slots[i].at = l.arena.replace(n.slots[i].at, value)
		return
	}
	n.insert(i, slot{headOf(key, n.prefix), l.arena.add(key, value)})
	l.changes++
}

// keyOf returns nil for the missing bound of a node at the edge of the tree.
func (l *layer) keyOf(bound *slot) []byte {
	if bound == nil {
		return nil
	}
	return l.arena.key(bound.at)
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

func (n *node) insert(i int, s slot) {
	copy(n.slots[i+1:], n.slots[i:n.count])
	n.slots[i] = s
	n.count++
}

// split halves the child i of a parent. The child's keys lie between low and high.
func (l *layer) split(parent *node, i int, low, high []byte) {
	const half = nodeSlots / 2
	left, right := parent.children[i], l.newNode()
	at, from := left.slots[half].at, half
	if left.children != nil { // a branch's middle slot moves up, and a leaf's is copied
		from++
		right.children = new([nodeSlots + 1]*node)
		copy(right.children[:], left.children[from:])
		clear(left.children[from:])
	}
	right.prefix, right.count, left.count = left.prefix, copy(right.slots[:], left.slots[from:]), half
	middle := l.arena.key(at)
	l.narrow(left, low, middle)
	l.narrow(right, middle, high)
	copy(parent.children[i+2:], parent.children[i+1:])
	parent.children[i+1] = right
	parent.insert(i, slot{headOf(middle, parent.prefix), at})
}

// narrow lengthens a node's prefix to all that its bounds have in common.
func (l *layer) narrow(n *node, low, high []byte) {
	prefix := n.prefix
	for prefix < min(len(low), len(high)) && low[prefix] == high[prefix] {
		prefix++
	}
	if prefix > n.prefix {
		n.prefix = prefix
		for i := range n.count {
			n.slots[i].head = headOf(l.arena.key(n.slots[i].at), prefix)
		}
	}
}

// A layerCursor walks a layer in order. The layer must not change meanwhile.
type layerCursor struct {
	// key is nil at the end, and value is nil for a deletion.
	key, value []byte
	layer      *layer
	// path leads from the root to the present change, and has depth steps.
	path  [maxDepth]step
	depth int
}

type step struct {
	node  *node
	index int
}

// seek returns a cursor at the first change that is not below a key.
func (l *layer) seek(key []byte) layerCursor {
	c := layerCursor{layer: l}
	n := l.root
	if n == nil {
		return c
	}
	for ; n.children != nil; c.depth++ {
		i := l.childFor(n, key)
		c.path[c.depth], n = step{n, i}, n.children[i]
	}
	i, _ := l.search(n, key)
	c.path[c.depth] = step{n, i - 1}
	c.depth++
	c.next()
	return c
}

func (c *layerCursor) next() {
	for c.depth > 0 {
		s := &c.path[c.depth-1]
		s.index++
		switch n := s.node; {
		case n.children == nil && s.index < n.count:
			c.key, c.value = c.layer.arena.change(n.slots[s.index].at)
			return
		case n.children != nil && s.index <= n.count:
			c.path[c.depth] = step{n.children[s.index], -1}
			c.depth++
		default:
			c.depth--
		}
	}
	c.key, c.value = nil, nil
}
