package patterns

import (
	"iter"
	"maps"
	"slices"
)

// A Table maps patterns to values, and finds the highest-ranked pattern for a key. A search takes one map look-up for
// each shape, and allocates nothing. The zero Table is empty. Reads may run concurrently, but not with a change.
type Table[V any] struct {
	values map[Pattern]V
	// infixes is the part of values whose patterns are Infix.
	infixes map[Pattern]V
	// shapes is sorted with the highest rank first. uses counts the patterns of each shape.
	shapes []shape
	uses   map[shape]int
	wilds  int // patterns with a *
}

// Len is the number of patterns.
func (t *Table[V]) Len() int { return len(t.values) }

// Infixes is the number of patterns that are Infix.
func (t *Table[V]) Infixes() int { return len(t.infixes) }

// LookUps is the most map look-ups that one Match takes.
func (t *Table[V]) LookUps() int { return 1 + len(t.shapes) }

// All visits the patterns in no order.
func (t *Table[V]) All() iter.Seq2[Pattern, V] { return maps.All(t.values) }

// Get returns the value of exactly this pattern.
func (t *Table[V]) Get(p Pattern) (value V, ok bool) {
	value, ok = t.values[p]
	return value, ok
}

// Set adds a pattern, or replaces its value.
func (t *Table[V]) Set(p Pattern, value V) {
	if t.values == nil {
		t.values, t.infixes, t.uses = map[Pattern]V{}, map[Pattern]V{}, map[shape]int{}
	}
	if _, known := t.values[p]; !known && p.Wild {
		t.wilds++
		t.uses[p.shape()]++
		if place, found := slices.BinarySearchFunc(t.shapes, p.shape(), shape.compare); !found {
			t.shapes = slices.Insert(t.shapes, place, p.shape())
		}
	}
	t.values[p] = value
	if p.Infix() {
		t.infixes[p] = value
	}
}

// Delete removes a pattern, if it is there.
func (t *Table[V]) Delete(p Pattern) {
	if _, known := t.values[p]; known && p.Wild {
		t.wilds--
		t.uses[p.shape()]--
		if t.uses[p.shape()] == 0 {
			delete(t.uses, p.shape())
			t.shapes = slices.DeleteFunc(t.shapes, func(s shape) bool { return s == p.shape() })
		}
	}
	delete(t.values, p)
	delete(t.infixes, p)
}

// Match returns the value of the best pattern for a key.
func (t *Table[V]) Match(key []byte) (V, bool) {
	if t.wilds < len(t.values) {
		if value, ok := t.values[Pattern{Prefix: string(key)}]; ok {
			return value, true
		}
	}
	return t.best(t.shapes, key, key, len(key))
}

// MatchBelow is Match among the patterns that p outranks.
func (t *Table[V]) MatchBelow(p Pattern, key []byte) (V, bool) {
	return t.best(t.shapesBelow(p), key, key, len(key))
}

// Around returns the value of the best other pattern that covers p, whether or not the table has p.
func (t *Table[V]) Around(p Pattern) (none V, ok bool) {
	for value := range t.Covering(p) {
		return value, true
	}
	return none, false
}

// Covering visits the values of all other patterns that cover p, best first.
func (t *Table[V]) Covering(p Pattern) iter.Seq[V] {
	start, end := []byte(p.Prefix), []byte(p.Suffix)
	if !p.Wild {
		end = start
	}
	return func(yield func(V) bool) {
		for shape := range slices.Chunk(t.shapesBelow(p), 1) {
			if value, ok := t.best(shape, start, end, len(p.Prefix)+len(p.Suffix)); ok && !yield(value) {
				return
			}
		}
	}
}

// Overlapping returns, in no order, the values of the patterns that share keys with p while neither covers the other.
// In such a pair, at least one pattern is Infix. looked is the number of patterns examined.
func (t *Table[V]) Overlapping(p Pattern) (values []V, looked int) {
	return t.overlapping(p, func(q Pattern) bool { return !p.Covers(q) })
}

// Rivals is Overlapping for the patterns that lose the shared keys to p.
func (t *Table[V]) Rivals(p Pattern) (values []V, looked int) { return t.overlapping(p, p.Outranks) }

func (t *Table[V]) overlapping(p Pattern, wanted func(Pattern) bool) (values []V, looked int) {
	if !p.Wild {
		return nil, 0
	}
	candidates := t.infixes
	if p.Infix() {
		candidates = t.values
	}
	for q, value := range candidates {
		if q.Wild && wanted(q) && p.overlaps(q) && !q.Covers(p) {
			values = append(values, value)
		}
	}
	return values, len(candidates)
}

func (t *Table[V]) shapesBelow(p Pattern) []shape {
	if !p.Wild {
		return t.shapes
	}
	place, found := slices.BinarySearchFunc(t.shapes, p.shape(), shape.compare)
	if found {
		place++
	}
	return t.shapes[place:]
}

// best finds the highest-ranked pattern of at most literal bytes whose Prefix begins start and whose Suffix ends end.
func (t *Table[V]) best(shapes []shape, start, end []byte, literal int) (none V, ok bool) {
	for _, s := range shapes {
		if s.prefix > len(start) || s.suffix > len(end) || s.prefix+s.suffix > literal {
			continue
		}
		if value, ok := t.values[Pattern{string(start[:s.prefix]), string(end[len(end)-s.suffix:]), true}]; ok {
			return value, true
		}
	}
	return none, false
}
