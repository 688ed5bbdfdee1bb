package patterns

import (
	"maps"
	"slices"
	"strings"
)

// A Table gives each of its patterns a value, and finds the best pattern for a
// key: the key itself, or else its longest prefix. A lookup allocates nothing.
//
// The zero Table is empty. It may be read concurrently while nothing changes it.
type Table[V any] struct {
	exact    map[string]V
	prefixes map[string]V // without their final *
	// lengths counts the prefixes of each length, so that a lookup tries no others.
	lengths []int32
}

// Len is the number of patterns.
func (t *Table[V]) Len() int { return len(t.exact) + len(t.prefixes) }

// Get returns the value of a pattern itself.
func (t *Table[V]) Get(pattern string) (value V, ok bool) {
	if prefix, isPrefix := strings.CutSuffix(pattern, wildcard); isPrefix {
		value, ok = t.prefixes[prefix]
	} else {
		value, ok = t.exact[pattern]
	}
	return value, ok
}

// Set adds a pattern, or replaces its value.
func (t *Table[V]) Set(pattern string, value V) {
	if t.exact == nil {
		t.exact, t.prefixes = map[string]V{}, map[string]V{}
	}
	prefix, isPrefix := strings.CutSuffix(pattern, wildcard)
	if !isPrefix {
		t.exact[pattern] = value
		return
	}
	if _, known := t.prefixes[prefix]; !known {
		for len(t.lengths) <= len(prefix) {
			t.lengths = append(t.lengths, 0)
		}
		t.lengths[len(prefix)]++
	}
	t.prefixes[prefix] = value
}

// Delete removes a pattern, if it is there.
func (t *Table[V]) Delete(pattern string) {
	if prefix, isPrefix := strings.CutSuffix(pattern, wildcard); !isPrefix {
		delete(t.exact, pattern)
	} else if _, known := t.prefixes[prefix]; known {
		delete(t.prefixes, prefix)
		t.lengths[len(prefix)]--
	}
}

// Match returns the value of the best pattern for a key.
func (t *Table[V]) Match(key []byte) (V, bool) {
	if value, ok := t.exact[string(key)]; ok {
		return value, true
	}
	return t.longestPrefix(key)
}

// Around returns the value of the narrowest other pattern that covers every key
// of a pattern, whether or not the table has that one.
func (t *Table[V]) Around(pattern string) (none V, ok bool) {
	switch prefix, isPrefix := strings.CutSuffix(pattern, wildcard); {
	case !isPrefix:
		return t.longestPrefix([]byte(pattern))
	case prefix == "":
		return none, false
	default:
		return t.longestPrefix([]byte(prefix[:len(prefix)-1]))
	}
}

func (t *Table[V]) longestPrefix(text []byte) (none V, ok bool) {
	for n := min(len(text), len(t.lengths)-1); n >= 0; n-- {
		if t.lengths[n] == 0 {
			continue
		}
		if value, ok := t.prefixes[string(text[:n])]; ok {
			return value, true
		}
	}
	return none, false
}

// Sorted returns the values in the byte order of their patterns.
func (t *Table[V]) Sorted() []V {
	all := slices.AppendSeq(make([]string, 0, t.Len()), maps.Keys(t.exact))
	for prefix := range t.prefixes {
		all = append(all, prefix+wildcard)
	}
	slices.Sort(all)
	values := make([]V, len(all))
	for i, pattern := range all {
		values[i], _ = t.Get(pattern)
	}
	return values
}
