package storage

// maxDepth is enough for as many changes as an arena holds, in nodes that are half full.
const maxDepth = 7

// A layerCursor walks a layer in order. The layer must not change meanwhile.
type layerCursor struct {
	// key is nil at the end, and value is nil for a deletion.
	key, value []byte
	layer      *layer
	// path leads from the root to the present change, and has depth steps.
	path  [maxDepth]place
	depth int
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
		c.path[c.depth], n = place{node: n, index: i}, n.children[i]
	}
	c.path[c.depth] = place{node: n, index: l.search(n, key).index - 1}
	c.depth++
	c.next()
	return c
}

func (c *layerCursor) next() {
	for c.depth > 0 {
		p := &c.path[c.depth-1]
		p.index++
		switch n := p.node; {
		case n.children == nil && p.index < n.count:
			if p.index == 0 {
				c.layer.arena.prefetch(n.refs[:n.count])
			}
			c.key, c.value = c.layer.arena.change(n.refs[p.index])
			return
		case n.children != nil && p.index <= n.count:
			c.path[c.depth] = place{node: n.children[p.index], index: -1}
			c.depth++
		default:
			c.depth--
		}
	}
	c.key, c.value = nil, nil
}
