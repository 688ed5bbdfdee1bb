package ledger

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestASorterKeepsToItsMemoryAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s, random := sorter{limit: 1000}, rand.New(rand.NewPCG(1, 2))
	want := []string{""}
	for range 1000 {
		want = append(want, fmt.Sprint(random.IntN(700)))
	}
	for _, record := range want {
		if err := s.add([]byte(record)); err != nil || len(s.records) > 50 {
			t.Fatalf("%d records are in memory: %v", len(s.records), err)
		}
	}
	slices.Sort(want)
	for range 2 {
		var got []string
		if err := s.each(func(record string) error { got = append(got, record); return nil }); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	s.close()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
