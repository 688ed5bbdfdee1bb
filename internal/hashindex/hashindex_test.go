package hashindex

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// The place of the key n is n, so a cell shows whose it is.
func find(x *Index, n uint32) (Search, *Cell) {
	search := x.Search(fmt.Append(nil, n))
	cell := search.Next()
	for cell != nil && cell.Place() != n {
		cell = search.Next()
	}
	return search, cell
}

func TestAnIndexAgreesWithAMapAsItGrowsAndShrinks(t *testing.T) {
	const keys, steps = 30_000, 400_000
	x, want, random := new(Index), map[uint32]bool{}, rand.New(rand.NewPCG(1, 2))
	for step := range steps {
		n := random.Uint32N(keys)
		search, cell := find(x, n)
		switch growing := step < steps/4; {
		case (cell != nil) != want[n]:
			t.Fatalf("step %d: %d is found: %v", step, n, cell != nil)
		case cell == nil && growing:
			search.Add(n)
			want[n] = true
		case cell != nil && (!growing || step%4 == 0):
			search.Remove()
			delete(want, n)
		}
	}
	cells := 0
	for i := range x.shards {
		cells += len(x.shards[i].cells)
	}
	if cells > 4*shards+16*len(want) {
		t.Errorf("%d keys are left in %d cells", len(want), cells)
	}
}
