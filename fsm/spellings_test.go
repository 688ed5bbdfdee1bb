package fsm

import (
	"slices"
	"testing"
)

func TestSpellingsAreTheKeysThatDifferOnlyInCase(t *testing.T) {
	h := newHarness(t)
	for _, key := range []string{"order", "Orders", "ORDERS", "orders:1", "Été\xff", "été\xfe"} {
		h.run(incr(key))
	}
	for text, want := range map[string][]string{
		"orders": {"Orders", "ORDERS"}, "ORDERS": {"ORDERS", "Orders"}, "ORDER": {"order"}, "orde": nil, "ÉTÉ\xff": {"Été\xff"}, "": nil,
	} {
		if got := h.Spellings(text); !slices.Equal(got, want) {
			t.Errorf("%q is spelt %q, want %q", text, got, want)
		}
	}
	for bits := range byte(16) {
		h.run(incr(string([]byte{'A' + bits&1<<5, 'A' + bits&2<<4, 'A' + bits&4<<3, 'A' + bits&8<<2})))
	}
	if got := h.Spellings("aAaA"); len(got) != maxSpellings || got[0] != "aAaA" {
		t.Errorf("of 16 spellings, got %q", got)
	}
}
