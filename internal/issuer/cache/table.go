package cache

import (
	"math"

	"github.com/incrd/incrd/internal/hashindex"
)

const (
	// inlineBytes is the longest key that lies within its slot.
	inlineBytes = 22
	longKey     = math.MaxUint8 // as a slot's size
	pageSlots   = 256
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

func (k counter) is(key []byte) bool { return string(k.key()) == string(key) }

// A table holds counters side by side, at the places from 0 up to its length.
// Their order depends only on the calls, and not on the hash's seed.
type table struct {
	index            hashindex.Index
	pages            []page
	length, keyBytes int
}

// A page has slices, since indexing through a pointer to an array would read its first line too.
type page struct {
	slots   []slot
	details []details
}

func (t *table) at(place int) counter {
	p := &t.pages[uint(place)/pageSlots]
	return counter{&p.slots[uint(place)%pageSlots], &p.details[uint(place)%pageSlots], place}
}

// locate returns a key's cell, or nil, and the search that has come to it.
func (t *table) locate(key []byte) (hashindex.Search, *hashindex.Cell) {
	search := t.index.Search(key)
	cell := search.Next()
	for cell != nil && !t.at(int(cell.Place())).is(key) {
		cell = search.Next()
	}
	return search, cell
}

func (t *table) find(key []byte) (counter, bool) {
	if t.length == 0 {
		return counter{}, false
	}
	_, cell := t.locate(key)
	if cell == nil {
		return counter{}, false
	}
	return t.at(int(cell.Place())), true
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
	search := t.index.Search(key)
	search.Add(uint32(k.place))
	return k
}

// remove takes a counter out, and moves the last one to its place.
func (t *table) remove(k counter) {
	search, _ := t.locate(k.key())
	search.Remove()
	t.length, t.keyBytes = t.length-1, t.keyBytes-len(k.key())
	last := t.at(t.length)
	if last.place != k.place {
		_, cell := t.locate(last.key())
		cell.Move(uint32(k.place))
		*k.slot, *k.details = *last.slot, *last.details
	}
	*last.slot, *last.details = slot{}, details{}
	if spare := len(t.pages) - 1; t.length <= (spare-1)*pageSlots {
		t.pages[spare] = page{}
		t.pages = t.pages[:spare]
	}
}
