package cache

import (
	"hash/maphash"
	"math"
)

const (
	// inlineBytes is the longest key that lies within its slot.
	inlineBytes = 22
	longKey     = math.MaxUint8 // as a slot's size
	pageSlots   = 256
	// shards splits the index, so that growing it moves only that share of the keys at a time.
	shards = 256
)

// A slot has all that an INCR reads and writes, in one line of the CPU's cache.
// With many keys, the number of lines sets the speed.
type slot struct {
	rangeLease
	database uint8 // that the key belongs to, or 0
	size     uint8
	short    [inlineBytes]byte
}

// A counter is a key in use. The key has a range lease unless its rule forbids that, it has been
// idle, or the entry in flight has an operation on it. A counter value is valid until any key is removed.
type counter struct {
	*slot
	*details
	place int
}

// key returns bytes that are valid for as long as the counter is.
func (k counter) key() []byte {
	if k.size == longKey {
		return *k.long
	}
	return k.short[:k.size]
}

// A table holds counters side by side, at the places from 0 up to its length.
// Their order depends only on the calls, and not on the hash's seed.
type table struct {
	seed             maphash.Seed
	index            [shards]shard
	pages            []page
	length, keyBytes int
}

// A page has slices, since indexing through a pointer to an array would read its first line too.
type page struct {
	slots   []slot
	details []details
}

// A shard is a hash table with linear probing. It is empty, or at most three quarters full.
type shard struct {
	cells []cell // their number is a power of two
	used  int
}

// A cell has a part of a key's hash, and its place plus one. The zero cell is free.
type cell struct{ tag, next uint32 }

func (t *table) at(place int) counter {
	p := &t.pages[uint(place)/pageSlots]
	return counter{&p.slots[uint(place)%pageSlots], &p.details[uint(place)%pageSlots], place}
}

func (t *table) hash(key []byte) (*shard, uint32) {
	h := maphash.Bytes(t.seed, key)
	return &t.index[h>>32%shards], uint32(h)
}

func (s *shard) mask() uint32 { return uint32(len(s.cells) - 1) }

// probe returns the first cell from one on that is free or has a tag. The shard must have cells.
func (s *shard) probe(from, tag uint32) uint32 {
	for i := from & s.mask(); ; i = (i + 1) & s.mask() {
		if c := s.cells[i]; c.tag == tag || c.next == 0 {
			return i
		}
	}
}

// locate returns a key's cell, or false.
func (t *table) locate(key []byte) (*shard, uint32, bool) {
	s, tag := t.hash(key)
	if s.used == 0 {
		return nil, 0, false
	}
	for i := s.probe(tag, tag); s.cells[i].next != 0; i = s.probe(i+1, tag) {
		if string(t.at(int(s.cells[i].next-1)).key()) == string(key) {
			return s, i, true
		}
	}
	return nil, 0, false
}

func (t *table) find(key []byte) (counter, bool) {
	s, i, ok := t.locate(key)
	if !ok {
		return counter{}, false
	}
	return t.at(int(s.cells[i].next - 1)), true
}

// add takes in a key that the table lacks.
func (t *table) add(key []byte) counter {
	if t.length == len(t.pages)*pageSlots {
		t.pages = append(t.pages, page{make([]slot, pageSlots), make([]details, pageSlots)})
	}
	k := t.at(t.length)
	t.length, t.keyBytes = t.length+1, t.keyBytes+len(key)
	if len(key) > inlineBytes {
		k.size, k.long = longKey, new(append([]byte(nil), key...))
	} else {
		k.size = uint8(copy(k.short[:], key))
	}
	s, tag := t.hash(key)
	s.used++
	if 4*s.used > 3*len(s.cells) {
		s.resize(max(4, 2*len(s.cells)))
	}
	s.put(cell{tag, uint32(t.length)})
	return k
}

// remove takes a counter out, and moves the last one to its place.
func (t *table) remove(k counter) {
	s, i, _ := t.locate(k.key())
	s.free(i)
	t.length, t.keyBytes = t.length-1, t.keyBytes-len(k.key())
	last := t.at(t.length)
	if last.place != k.place {
		s, i, _ := t.locate(last.key())
		s.cells[i].next = uint32(k.place + 1)
		*k.slot, *k.details = *last.slot, *last.details
	}
	*last.slot, *last.details = slot{}, details{}
	if spare := len(t.pages) - 1; t.length <= (spare-1)*pageSlots {
		t.pages[spare] = page{}
		t.pages = t.pages[:spare]
	}
}

func (s *shard) put(c cell) {
	i := c.tag & s.mask()
	for s.cells[i].next != 0 {
		i = (i + 1) & s.mask()
	}
	s.cells[i] = c
}

// free empties a cell, and moves back those that a probe would no longer reach.
func (s *shard) free(hole uint32) {
	for i := (hole + 1) & s.mask(); s.cells[i].next != 0; i = (i + 1) & s.mask() {
		if (i-s.cells[i].tag)&s.mask() >= (i-hole)&s.mask() {
			s.cells[hole], hole = s.cells[i], i
		}
	}
	s.cells[hole] = cell{}
	s.used--
	if len(s.cells) > 4 && 8*s.used < len(s.cells) {
		s.resize(len(s.cells) / 2)
	}
}

func (s *shard) resize(cells int) {
	old := s.cells
	s.cells = make([]cell, cells)
	for _, c := range old {
		if c.next != 0 {
			s.put(c)
		}
	}
}
