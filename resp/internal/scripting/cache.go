package scripting

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/incrd/incrd/resp/internal/lua"
)

// A compiled script takes some tens of times the memory of its source.
const maxScripts, maxScriptSourceBytes = 10_000, 2 << 20

// A scriptName is a SHA-1 in lower-case hexadecimal.
type scriptName [40]byte

// A cache has the scripts that this node has seen as leader, or those that it has used last.
type cache struct {
	mu          sync.Mutex // guards all below
	known       *simplelru.LRU[scriptName, knownScript]
	sourceBytes int
}

type knownScript struct {
	program     *lua.Program
	sourceBytes int
}

func newCache() *cache {
	c := new(cache)
	// It fails only for a size below 1.
	c.known, _ = simplelru.NewLRU(maxScripts, func(_ scriptName, evicted knownScript) { c.sourceBytes -= evicted.sourceBytes })
	return c
}

func (c *cache) find(name scriptName) *lua.Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, _ := c.known.Get(name)
	return known.program
}

func (c *cache) add(name scriptName, known knownScript) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Remove(name)
	c.known.Add(name, known)
	for c.sourceBytes += known.sourceBytes; c.sourceBytes > maxScriptSourceBytes; {
		c.known.RemoveOldest()
	}
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known.Purge()
}
