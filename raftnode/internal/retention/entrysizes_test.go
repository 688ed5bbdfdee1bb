package retention

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

// sizesOf returns the entry sizes of a log from index 1 whose entries each take so many bytes.
func sizesOf(entries uint64, bytes int) *EntrySizes {
	l := new(EntrySizes)
	for index := range entries {
		l.Append(index+1, bytes-op.EntryOverheadBytes)
	}
	return l
}

func TestEntrySizesAgreeWithAListOfSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var l EntrySizes
	first, sizes := uint64(1), []int64(nil)
	for range 5000 {
		end := first + uint64(len(sizes))
		switch cut := random.IntN(len(sizes) + 1); random.IntN(20) {
		case 0:
			l.Delete(0, first+uint64(cut)-1)
			first, sizes = first+uint64(cut), sizes[cut:]
		case 1:
			l.Delete(first+uint64(cut), math.MaxUint64)
			sizes = sizes[:cut]
		case 2:
			l.Delete(0, math.MaxUint64)
			first, sizes = end+7, nil
		default:
			size := random.IntN(1000)
			l.Append(end, size)
			sizes = append(sizes, int64(size)+op.EntryOverheadBytes)
		}
		from, to, limit := first+random.Uint64N(8)-1, first+random.Uint64N(12), 1+random.Int64N(3000)
		var bytes, spanned int64
		var wantFirst, wantLast, span uint64
		for i, size := range sizes {
			wantFirst, wantLast = first, first+uint64(i)
			if from <= wantLast && wantLast <= to {
				bytes += size
			}
			if spanned < limit {
				span = wantLast
			}
			if from <= wantLast {
				spanned += size
			}
		}
		if gotFirst, gotLast := l.Bounds(); gotFirst != wantFirst || gotLast != wantLast || l.Bytes(from, to) != bytes || l.Span(from, limit) != span {
			t.Fatalf("%v from %d: bounds %d and %d, %d bytes from %d to %d, and %d bytes end at %d",
				sizes, first, gotFirst, gotLast, l.Bytes(from, to), from, to, limit, l.Span(from, limit))
		}
	}
}
