package fsm

import (
	"fmt"
	"maps"
	"slices"
)

const (
	// maxListBytes bounds the keys of one reply.
	maxListBytes = 16 << 20
	maxScanCount = 100_000
)

// list answers a listing beside the entries, which go on applying. One of keys
// reads a frozen view of the rows.
func (s *Store) list(op *Op, nowMs int64) Result {
	t := txn{catalog: s.Catalog, nowMs: max(nowMs, s.State().NowMs)}
	if op.Kind.Scope() != CatalogOnly {
		t.rows = s.rows.Freeze()
		defer t.rows.Release()
	}
	return operations[op.Kind].apply(&t, op)
}

func listResult(b []byte) Result {
	if len(b) > maxListBytes {
		return refusal(fmt.Sprintf("the list is longer than the limit of %d MiB; use fewer or shorter patterns", maxListBytes>>20))
	}
	return Result{Code: OK, Text: string(b)}
}

func (t *txn) listGenerators(*Op) Result {
	var b []byte
	for _, g := range t.catalog.Generators() {
		b = g.append(b)
	}
	return listResult(b)
}

func (t *txn) listRules(*Op) Result {
	var b []byte
	for _, rule := range t.catalog.rulesWithin(defaultRule.pattern()) {
		b = rule.append(b)
	}
	return listResult(b)
}

func (t *txn) listTokens(*Op) Result {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	var b []byte
	for _, hash := range slices.Sorted(maps.Keys(t.catalog.tokens)) {
		b = appendToken(b, hash, t.catalog.tokens[hash])
	}
	return listResult(b)
}

// scan walks keys in the order of their creation. The cursor is the version
// that created the next one, so it is valid on any node and across failovers.
func (t *txn) scan(op *Op) Result {
	var keys []string
	var cursor int64
	from, count := op.page()
	left, size := min(count, maxScanCount), 0
	t.rows.Scan(creationTable, numberedKey(creationTable, from), func(row string, counterRow []byte) bool {
		if left <= 0 || size >= maxListBytes {
			cursor, _ = splitNumberedKey(row)
			return false
		}
		left--
		if key := counterRow[len(counterTable):]; matchGlob(op.glob(), key) {
			if c := t.peek(key); !t.expired(&c) {
				keys, size = append(keys, string(key)), size+len(key)
			}
		}
		return true
	})
	return pageResult(keys, cursor)
}

func (t *txn) keys(op *Op) Result {
	var keys []string
	size := 0
	t.scanCounters(globPrefix(op.glob()), func(c *counter) bool {
		if !t.expired(c) && matchGlob(op.glob(), c.key) {
			keys, size = append(keys, c.row[len(counterTable):]), size+len(c.key)+2
		}
		return size <= maxListBytes
	})
	if size > maxListBytes {
		return refusal(fmt.Sprintf("the matching keys exceed the limit of %d MiB; use SCAN", maxListBytes>>20))
	}
	return stringsResult(keys)
}
