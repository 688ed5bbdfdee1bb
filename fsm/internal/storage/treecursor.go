package storage

// maxDepth is enough for as many changes as an arena holds, in nodes that are half full.
const maxDepth = 7

// A treeCursor walks a tree in order. The tree must not change meanwhile.
type treeCursor struct {
	// key is nil at the end, and value is nil for a deletion.
	key, value []byte
	tree       *tree
	// onlyStamped has the cursor pass over the changes that lack the arena's present stamp.
	onlyStamped bool
	// path leads from the root to the present change, and has depth steps.
	path  [maxDepth]place
	depth int
}

// seek returns a cursor at the first change that is not below a key.
func (t *tree) seek(key []byte) treeCursor {
	c := treeCursor{tree: t}
	n := t.root
	if n == nil {
		return c
	}
	for ; n.children != nil; c.depth++ {
		i := t.childFor(n, key)
		c.path[c.depth], n = place{node: n, index: i}, n.children[i]
	}
	c.path[c.depth] = place{node: n, index: t.search(n, key).index - 1}
	c.depth++
	c.next()
	return c
}

// unflushed returns a cursor over the changes that have been made since the stamp was last advanced. It also has
// those from 256 stamps before, which the file has as they are, so writing them again does no harm.
func (t *tree) unflushed() treeCursor {
	c := treeCursor{tree: t, onlyStamped: true}
	if t.root != nil {
		c.path[0], c.depth = place{node: t.root, index: -1}, 1
		c.next()
	}
	return c
}

func (c *treeCursor) next() {
	for c.depth > 0 {
		p := &c.path[c.depth-1]
		p.index++
		switch n := p.node; {
		case n.children == nil && p.index < n.count:
			if p.index == 0 {
				c.tree.arena.prefetch(n.refs[:n.count])
			}
			if at := n.refs[p.index]; !c.onlyStamped || c.tree.arena.isStamped(at) {
				c.key, c.value = c.tree.arena.change(at)
				return
			}
		case n.children != nil && p.index <= n.count:
			c.path[c.depth] = place{node: n.children[p.index], index: -1}
			c.depth++
		default:
			c.depth--
		}
	}
	c.key, c.value = nil, nil
}
