package storage

import (
	"bytes"
	"strings"

	"github.com/incrd/incrd/internal/hashindex"
)

// indexBytes is about what a key takes in a hashindex.Index.
const indexBytes = 16

// A layer has the latest change of each of some rows. A nil value is a deletion. The zero layer is empty.
//
// The tree is the whole truth. The index only finds a key with fewer cache misses, so that a counter which is
// already in the layer is read and changed without the tree.
type layer struct {
	tree
	// index has the ref of each key that does not begin with a byte of unindexed. A fork has no index.
	index     *hashindex.Index
	unindexed string
	indexed   int
	// recent has the leaf that took the latest key with each first byte, as far as its low bits tell. The next row of a
	// table that grows at one end goes to the same leaf.
	recent [32]*node
}

func newLayer(unindexed string) *layer {
	return &layer{index: new(hashindex.Index), unindexed: unindexed}
}

// bytes is about how much memory the layer takes.
func (l *layer) bytes() int { return l.arena.bytes() + l.nodes*nodeBytes + l.indexed*indexBytes }

// fork returns a copy, in constant time. Until the copy is released, the layer's changes cost more.
func (l *layer) fork() *layer { return &layer{tree: l.tree.fork()} }

// release ends a fork.
func (l *layer) release() { l.arena.forks.Add(-1) }

func (l *layer) indexes(key []byte) bool {
	return l.index != nil && strings.IndexByte(l.unindexed, key[0]) < 0
}

// cellOf goes on with the search for a key, and returns the key's cell or nil.
func (l *layer) cellOf(search *hashindex.Search, key []byte) *hashindex.Cell {
	cell := search.Next()
	for cell != nil && !bytes.Equal(l.arena.key(ref(cell.Place())), key) {
		cell = search.Next()
	}
	return cell
}

// get returns a key's change, whose value is valid until that key is set again.
func (l *layer) get(key []byte) (value []byte, found bool) {
	switch {
	case l.changes == 0:
	case l.indexes(key):
		if cell := l.cellOf(new(l.index.Search(key)), key); cell != nil {
			_, value = l.arena.change(ref(cell.Place()))
			return value, true
		}
	default:
		if p := l.locate(key); p.found {
			_, value = l.arena.change(p.node.refs[p.index])
			return value, true
		}
	}
	return nil, false
}

// set records a change, and copies the key and the value. The hint may be zero.
func (l *layer) set(key, value []byte, h hint) {
	if !l.indexes(key) {
		if p := l.placeFor(key, h); p.found {
			p.node.refs[p.index] = l.arena.replace(p.node.refs[p.index], value)
		} else {
			l.insert(p, key, value)
		}
		return
	}
	search := l.index.Search(key)
	cell := l.cellOf(&search, key)
	if cell == nil {
		search.Add(uint32(l.insert(l.placeFor(key, h), key, value)))
		l.indexed++
	} else if at := l.arena.replace(ref(cell.Place()), value); at != ref(cell.Place()) {
		p := l.placeFor(key, h)
		p.node.refs[p.index] = at
		cell.Move(uint32(at))
	}
}

func (l *layer) placeFor(key []byte, h hint) place {
	recent := &l.recent[int(key[0])%len(l.recent)]
	if h.leaf == nil && *recent != nil && l.spans(*recent, key) {
		h = hintOf(*recent)
	}
	p := l.writablePlace(key, h)
	*recent = p.node
	return p
}

func (l *layer) insert(p place, key, value []byte) ref {
	at := l.arena.add(key, value)
	p.node.insert(p.index, key, at)
	l.changes++
	return at
}
