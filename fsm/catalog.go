package fsm

import (
	"maps"
	"slices"
	"sync"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/internal/rows"
	"github.com/incrd/incrd/snowflake"
)

// A Catalog is the small tables of the store, kept in memory as well. Reading
// it never waits for an entry or the disk. On a follower it may lag.
type Catalog struct {
	mu         sync.RWMutex // guards all below; the values are never changed in place
	rules      patterns.Table[*Rule]
	zones      map[string]int // how many rules use each zone
	tokens     map[string][]string
	generators map[string]Generator
	retired    map[string]bool
}

func (c *Catalog) load(tx *rows.Tx) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules, c.zones, c.tokens = patterns.Table[*Rule]{}, map[string]int{}, map[string][]string{}
	c.generators, c.retired = map[string]Generator{}, map[string]bool{}
	presets := snowflake.Presets()
	presets[DefaultGenerator] = presets["twitter"]
	for name, settings := range presets {
		c.generators[name] = Generator{Name: name, Generator: settings}
	}
	each := func(table string, use func(name string, r *codec.Reader)) {
		tx.Scan(table, "", func(key string, data []byte) bool {
			use(key[len(table):], codec.NewReader(data))
			return true
		})
	}
	each(ruleTable, func(pattern string, r *codec.Reader) { c.replaceRule(pattern, new(readRule(r))) })
	each(tokenTable, func(hash string, r *codec.Reader) { c.tokens[hash] = r.Strings() })
	each(generatorTable, func(name string, r *codec.Reader) { c.generators[name] = readGenerator(r) })
	each(retirementTable, func(id string, _ *codec.Reader) { c.retired[id] = true })
}

// Rule returns the rule with the longest pattern that matches a key.
func (c *Catalog) Rule(key []byte) *Rule {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return orDefault(c.rules.Match(key))
}

func orDefault(rule *Rule, found bool) *Rule {
	if found {
		return rule
	}
	return &defaultRule
}

// ruleOf returns a pattern's own rule and true, or the rule that covers it.
func (c *Catalog) ruleOf(pattern string) (*Rule, bool) {
	c.mu.RLock()
	rule, ok := c.rules.Get(pattern)
	c.mu.RUnlock()
	if ok {
		return rule, true
	}
	return c.ruleAround(pattern), false
}

// ruleAround returns the rule that a pattern's keys would have without it.
func (c *Catalog) ruleAround(pattern string) *Rule {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return orDefault(c.rules.Around(pattern))
}

// setRule sets a pattern's rule, or removes it if rule is nil.
func (c *Catalog) setRule(pattern string, rule *Rule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replaceRule(pattern, rule)
}

func (c *Catalog) replaceRule(pattern string, rule *Rule) {
	if old, ok := c.rules.Get(pattern); ok {
		c.rules.Delete(pattern)
		c.zones[old.Zone]--
		if c.zones[old.Zone] == 0 {
			delete(c.zones, old.Zone)
		}
	}
	if rule != nil {
		c.rules.Set(pattern, rule)
		c.zones[rule.Zone]++
	}
}

// Zones lists the time zones that rules use.
func (c *Catalog) Zones() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.zones))
}

// Retired reports whether a node has been removed from the cluster.
func (c *Catalog) Retired(nodeID string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.retired[nodeID]
}

func (t *txn) retire(nodeID string) {
	t.rows.Put(retirementTable+nodeID, present)
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	t.catalog.retired[nodeID] = true
}
