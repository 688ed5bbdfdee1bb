package scripting

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/incrd/incrd/resp/internal/lua"
)

// The cache goes by the memory of compiled scripts, which is from 1 to 60 times the length of their source.
const maxScripts, maxCacheBytes = 10_000, 48 << 20

// A digest is a script's SHA-1 in lower-case hexadecimal.
type digest [40]byte

// A cache keeps the compiled scripts that this node has most recently used as leader. The cache is not replicated, so
// after a failover clients get NOSCRIPT and send the source again.
type cache struct {
	mu    sync.Mutex // guards all below
	known *simplelru.LRU[digest, *lua.Program]
	bytes int
}

func newCache() *cache {
	c := new(cache)
	// NewLRU fails only for a size below 1.
	c.known, _ = simplelru.NewLRU(maxScripts, func(_ digest, evicted *lua.Program) { c.bytes -= evicted.Bytes() })
	return c
}

func (c *cache) find(sha digest) *lua.Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	program, _ := c.known.Get(sha)
	return program
}

func (c *cache) add(sha digest, program *lua.Program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Remove(sha)
	c.known.Add(sha, program)
	for c.bytes += program.Bytes(); c.bytes > maxCacheBytes; {
		c.known.RemoveOldest()
	}
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Purge()
}
