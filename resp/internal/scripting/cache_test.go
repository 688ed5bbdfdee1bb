package scripting

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/resp/internal/lua"
)

func compile(t *testing.T, source string) *lua.Program {
	t.Helper()
	program, err := lua.Compile([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestTheScriptCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	program, cache := compile(t, strings.Repeat("do local f = function() end end ", 2000)), newCache()
	fit := maxCacheBytes / program.Bytes()
	for i := range fit {
		cache.add(digest{byte(i)}, program)
	}
	cache.add(digest{byte(fit - 1)}, program)
	cache.find(digest{0})
	cache.add(digest{byte(fit)}, program)
	if kept := cache.known.Keys(); len(kept) != fit || slices.Contains(kept, digest{1}) || cache.bytes != fit*program.Bytes() {
		t.Fatalf("%d scripts fit, and the cache has %v, with %d bytes", fit, kept, cache.bytes)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTheScriptCacheCountsWhatItHolds(t *testing.T) {
	var constants strings.Builder
	for i := range 1900 {
		fmt.Fprintf(&constants, "f('%d') ", i)
	}
	for name, tc := range map[string]struct {
		source string
		copies int
	}{
		"short":       {"return redis.call('INCR', KEYS[1])", 500},
		"functions":   {"return {" + strings.Repeat("function() end, ", 1900) + "}", 2},
		"operators":   {"local a = 1 " + strings.Repeat("a=a+-a ", 4000), 2},
		"assignments": {"local a " + strings.Repeat("a.a,a.b=1 ", 3000), 2},
		"closures":    {"local a, b, c " + strings.Repeat("while a do f(function() return a, b, c end) end ", 500), 2},
		"constants":   {constants.String(), 5},
		"string":      {"return '" + strings.Repeat("x", 60_000) + "'", 20},
	} {
		cache := newCache()
		before := liveBytes()
		for i := range tc.copies {
			cache.add(digest{byte(i), byte(i >> 8)}, compile(t, tc.source))
		}
		if held := liveBytes() - before; held > cache.bytes*5/4 || held < cache.bytes/3 {
			t.Errorf("%s: the cache counts %d bytes, and holds %d", name, cache.bytes, held)
		}
		runtime.KeepAlive(cache)
	}
}
