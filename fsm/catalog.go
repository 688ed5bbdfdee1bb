package fsm

import (
	"sync"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// A Catalog is the store's small tables, copied in memory so that readers never wait for an entry or the disk. On a
// follower the catalog may lag. Only entries change the catalog, one at a time, so an entry reads without the lock.
type Catalog struct {
	mu         sync.RWMutex // protects all below; the values are never changed in place
	rules      rule.Table
	tokens     tokenIndex
	generators map[string]op.Generator
	retired    map[string]bool
}

func (c *Catalog) load(tx *storage.Tx, home site.Site) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules, c.generators, c.retired = *rule.NewTable(home), map[string]op.Generator{}, map[string]bool{}
	c.tokens = newTokenIndex()
	for name, settings := range op.BuiltInGenerators() {
		c.generators[name] = op.Generator{Name: name, Generator: settings}
	}
	each := func(table string, use func(name string, r *codec.Reader)) {
		tx.Scan(table, "", func(key, data []byte) bool {
			use(string(key[len(table):]), codec.NewReader(data))
			return true
		})
	}
	each(ruleTable, func(_ string, r *codec.Reader) { c.rules.Set(new(rule.Read(r))) })
	each(tokenTable, func(hash string, r *codec.Reader) { c.tokens.add(op.TokenHash(hash), op.ReadReach(r)) })
	each(generatorTable, func(name string, r *codec.Reader) { c.generators[name] = op.ReadGenerator(r) })
	each(retirementTable, func(id string, _ *codec.Reader) { c.retired[id] = true })
}

// Rule returns the highest-ranked rule that matches a key, or the default rule.
func (c *Catalog) Rule(key []byte) *rule.Rule {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.rules.Match(key)
}

// Rules lists the rules by pattern.
func (c *Catalog) Rules() []*rule.Rule {
	c.mu.RLock()
	all := c.rules.All()
	c.mu.RUnlock()
	return rule.SortByPattern(all)
}

func (c *Catalog) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// Zones lists the time zones that rules use.
func (c *Catalog) Zones() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.rules.Zones()
}

// Retired reports whether a node has been removed from the cluster.
func (c *Catalog) Retired(nodeID string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.retired[nodeID]
}

func (t *txn) retire(nodeID string) {
	t.rows.Put(retirementTable+nodeID, present)
	t.catalog.update(func() { t.catalog.retired[nodeID] = true })
}
