package scripting

import (
	"slices"
	"testing"
)

func TestTheScriptCacheIsBounded(t *testing.T) {
	const sourceBytes = maxSourceBytes / 4
	cache := newCache()
	for _, i := range []byte{0, 1, 2, 3, 3, 0, 4} {
		cache.add(digest{i}, compiled{sourceBytes: sourceBytes})
	}
	if want := []digest{{2}, {3}, {0}, {4}}; !slices.Equal(cache.known.Keys(), want) || cache.sourceBytes != maxSourceBytes {
		t.Fatalf("it has %v, with %d bytes", cache.known.Keys(), cache.sourceBytes)
	}
}
