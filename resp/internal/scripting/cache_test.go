package scripting

import (
	"slices"
	"testing"
)

func TestTheScriptCacheIsBounded(t *testing.T) {
	const sourceBytes = maxScriptSourceBytes / 4
	cache := newCache()
	for _, i := range []byte{0, 1, 2, 3, 3, 0, 4} {
		cache.add(scriptName{i}, knownScript{sourceBytes: sourceBytes})
	}
	if want := []scriptName{{2}, {3}, {0}, {4}}; !slices.Equal(cache.known.Keys(), want) || cache.sourceBytes != maxScriptSourceBytes {
		t.Fatalf("it has %v, with %d bytes", cache.known.Keys(), cache.sourceBytes)
	}
}
