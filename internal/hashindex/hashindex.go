// Package hashindex finds a key's place in a table that the caller keeps. Unlike a map, an index holds neither the keys
// nor any pointer, costs eight bytes for each cell, and lets the caller take a look-up apart, so as to wait for the
// memory of many at once.
package hashindex

import "hash/maphash"

// shards splits an index, so that growing it moves only that share of the keys at a time.
const shards = 256

// seed differs in each process, so that nobody can choose keys that collide. No result may depend on it.
var seed = maphash.MakeSeed()

// An Index maps parts of hashes to places. The zero Index is empty.
type Index struct{ shards [shards]shard }

// A shard is a hash table with linear probing. It is empty, or at most three quarters full.
type shard struct {
	cells []Cell // their number is a power of two
	used  int
}

// A Cell has a part of a key's hash, and the key's place plus one. The zero Cell is free.
type Cell struct{ tag, next uint32 }

// Place is only for a cell that is in use.
func (c Cell) Place() uint32 { return c.next - 1 }

// Move gives the cell's key another place.
func (c *Cell) Move(place uint32) { c.next = place + 1 }

// A Search goes through the cells that may be a key's. It is valid until the index gains or loses a key.
type Search struct {
	shard *shard
	tag   uint32
	at    uint32 // of the next cell to look at
}

// Search begins a look-up, and reads no cell yet.
func (x *Index) Search(key []byte) Search {
	h := maphash.Bytes(seed, key)
	return Search{&x.shards[h>>32%shards], uint32(h), uint32(h)}
}

// Touch reads the first cell, and returns some number that depends on it.
func (s *Search) Touch() uint32 {
	if s.shard.used == 0 {
		return 0
	}
	return s.shard.cells[s.at&s.shard.mask()].next
}

// Next returns the next cell that has the key's tag, or nil. Very rarely, the cell is another key's.
func (s *Search) Next() *Cell {
	for cells := s.shard.cells; len(cells) > 0; {
		c := &cells[s.at&uint32(len(cells)-1)]
		if c.next == 0 {
			break
		}
		if s.at++; c.tag == s.tag {
			return c
		}
	}
	return nil
}

// Add enters the key, which the index must lack.
func (s *Search) Add(place uint32) {
	sh := s.shard
	if sh.used++; 4*sh.used > 3*len(sh.cells) {
		sh.resize(max(4, 2*len(sh.cells)))
	}
	sh.put(Cell{s.tag, place + 1})
}

// Remove frees the cell that Next has just returned, and moves back those that a search would no longer reach.
func (s *Search) Remove() {
	sh := s.shard
	mask := sh.mask()
	hole := (s.at - 1) & mask
	for i := s.at & mask; sh.cells[i].next != 0; i = (i + 1) & mask {
		if (i-sh.cells[i].tag)&mask >= (i-hole)&mask {
			sh.cells[hole], hole = sh.cells[i], i
		}
	}
	sh.cells[hole] = Cell{}
	if sh.used--; len(sh.cells) > 4 && 8*sh.used < len(sh.cells) {
		sh.resize(len(sh.cells) / 2)
	}
}

func (s *shard) mask() uint32 { return uint32(len(s.cells) - 1) }

func (s *shard) put(c Cell) {
	i := c.tag & s.mask()
	for s.cells[i].next != 0 {
		i = (i + 1) & s.mask()
	}
	s.cells[i] = c
}

func (s *shard) resize(cells int) {
	old := s.cells
	s.cells = make([]Cell, cells)
	for _, c := range old {
		if c.next != 0 {
			s.put(c)
		}
	}
}
