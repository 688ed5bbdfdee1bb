package scripting

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/incrd/incrd/resp/internal/lua"
)

// A compiled script takes some tens of times the memory of its source.
const maxScripts, maxSourceBytes = 10_000, 2 << 20

// A digest is a script's SHA-1 in lower-case hexadecimal.
type digest [40]byte

// A cache keeps the compiled scripts that this node has most recently used as leader. The cache is not replicated, so
// after a failover clients get NOSCRIPT and send the source again.
type cache struct {
	mu          sync.Mutex // guards all below
	known       *simplelru.LRU[digest, compiled]
	sourceBytes int
}

type compiled struct {
	program     *lua.Program
	sourceBytes int
}

func newCache() *cache {
	c := new(cache)
	// NewLRU fails only for a size below 1.
	c.known, _ = simplelru.NewLRU(maxScripts, func(_ digest, evicted compiled) { c.sourceBytes -= evicted.sourceBytes })
	return c
}

func (c *cache) find(sha digest) *lua.Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, _ := c.known.Get(sha)
	return known.program
}

func (c *cache) add(sha digest, known compiled) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Remove(sha)
	c.known.Add(sha, known)
	for c.sourceBytes += known.sourceBytes; c.sourceBytes > maxSourceBytes; {
		c.known.RemoveOldest()
	}
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Purge()
}
