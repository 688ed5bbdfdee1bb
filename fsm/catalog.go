package fsm

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/internal/rows"
	"github.com/incrd/incrd/snowflake"
)

// A Catalog is the small tables of the store, kept in memory as well. Reading
// it never waits for an entry or the disk. On a follower it may lag. Only an entry
// changes it, so an entry reads it without the lock.
type Catalog struct {
	mu         sync.RWMutex // guards all below; the values are never changed in place
	rules      patterns.Table[*Rule]
	zones      map[string]int // how many rules use each zone
	tokens     map[TokenHash]Reach
	tokenNames map[nameHash]TokenHash
	tokenIDs   map[nameHash]int // how many tokens have each id
	generators map[string]Generator
	retired    map[string]bool
}

func (c *Catalog) load(tx *rows.Tx) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules, c.zones, c.tokens = patterns.Table[*Rule]{}, map[string]int{}, map[TokenHash]Reach{}
	c.tokenNames, c.generators, c.retired = map[nameHash]TokenHash{}, map[string]Generator{}, map[string]bool{}
	c.tokenIDs = map[nameHash]int{}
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
	each(ruleTable, func(_ string, r *codec.Reader) { c.addRule(new(readRule(r))) })
	each(tokenTable, func(hash string, r *codec.Reader) { c.setToken(TokenHash(hash), readReach(r)) })
	each(generatorTable, func(name string, r *codec.Reader) { c.generators[name] = readGenerator(r) })
	each(retirementTable, func(id string, _ *codec.Reader) { c.retired[id] = true })
}

// Rule returns the rule with the best pattern for a key.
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

// ruleNamed returns the rule whose pattern is written in some way. There is at most one.
func (c *Catalog) ruleNamed(text string) (*Rule, bool) {
	if rule, ok := c.rules.Get(patterns.Parse(text)); ok {
		return rule, true
	}
	return c.rules.Get(patterns.ParseFinal(text))
}

// ruleAround returns the best other rule that covers a pattern.
func (c *Catalog) ruleAround(pattern patterns.Pattern) *Rule {
	return orDefault(c.rules.Around(pattern))
}

// rulesWithin lists the rules that a pattern covers, its own included, in the order of their patterns.
func (c *Catalog) rulesWithin(outer patterns.Pattern) []*Rule {
	c.mu.RLock()
	var within []*Rule
	for inner, rule := range c.rules.All() {
		if outer.Covers(inner) {
			within = append(within, rule)
		}
	}
	c.mu.RUnlock()
	slices.SortFunc(within, func(a, b *Rule) int { return strings.Compare(a.Pattern, b.Pattern) })
	return within
}

// setRules adds rules, each in place of any whose pattern is written alike.
func (c *Catalog) setRules(rules []*Rule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, rule := range rules {
		if old, ok := c.ruleNamed(rule.Pattern); ok {
			c.removeRule(old)
		}
		c.addRule(rule)
	}
}

func (c *Catalog) deleteRule(rule *Rule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeRule(rule)
}

func (c *Catalog) addRule(rule *Rule) {
	c.rules.Set(rule.pattern(), rule)
	c.zones[rule.Zone]++
}

func (c *Catalog) removeRule(rule *Rule) {
	c.rules.Delete(rule.pattern())
	c.zones[rule.Zone]--
	if c.zones[rule.Zone] == 0 {
		delete(c.zones, rule.Zone)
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
