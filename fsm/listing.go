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

// list answers a listing from a frozen view, so that entries go on applying.
func (s *Store) list(op *Op, nowMs int64) Result {
	var b []byte
	switch op.Kind {
	case OpScan, OpKeys:
		t := txn{rows: s.rows.Freeze(), catalog: s.Catalog, nowMs: max(nowMs, s.State().NowMs)}
		defer t.rows.Release()
		if op.Kind == OpScan {
			return t.scan(op)
		}
		return t.keys(op)
	case OpGeneratorList:
		for _, g := range s.Generators() {
			b = g.append(b)
		}
	default:
		s.Catalog.mu.RLock()
		defer s.Catalog.mu.RUnlock()
		if op.Kind == OpRuleList {
			for _, pattern := range slices.Sorted(maps.Keys(s.rules)) {
				b = s.rules[pattern].append(b)
			}
			break
		}
		for _, hash := range slices.Sorted(maps.Keys(s.tokens)) {
			b = appendToken(b, hash, s.tokens[hash])
		}
	}
	if len(b) > maxListBytes {
		return refusal(fmt.Sprintf("the list is longer than the limit of %d MiB; use fewer or shorter patterns", maxListBytes>>20))
	}
	return Result{Code: OK, Text: string(b)}
}

// scan walks keys in the order of their creation. The cursor is the serial of
// the next one, so it is valid on any node and across failovers.
func (t *txn) scan(op *Op) Result {
	var keys []string
	var cursor int64
	left, size := min(op.M, maxScanCount), 0
	t.rows.Scan(serialTable, numberedKey(serialTable, op.N), func(row string, counterRow []byte) bool {
		if left <= 0 || size >= maxListBytes {
			cursor, _ = splitNumberedKey(row)
			return false
		}
		left--
		if key := counterRow[len(counterTable):]; matchGlob(op.Arg, key) {
			if c := t.peek(key); !t.expired(&c) {
				keys, size = append(keys, string(key)), size+len(key)
			}
		}
		return true
	})
	res := stringsResult(keys)
	res.N = cursor
	return res
}

func (t *txn) keys(op *Op) Result {
	var keys []string
	size := 0
	t.scanCounters(globPrefix(op.Arg), func(c *counter) bool {
		if !t.expired(c) && matchGlob(op.Arg, c.key) {
			keys, size = append(keys, c.row[len(counterTable):]), size+len(c.key)+2
		}
		return size <= maxListBytes
	})
	if size > maxListBytes {
		return refusal(fmt.Sprintf("the matching keys exceed the limit of %d MiB; use SCAN", maxListBytes>>20))
	}
	return stringsResult(keys)
}
