package fsm

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/rows"
	"github.com/incrd/incrd/snowflake"
)

// A Catalog is the small tables of the store, kept in memory as well. Reading
// it never waits for an entry or the disk. On a follower it may lag.
type Catalog struct {
	mu         sync.RWMutex // guards all below; the values are never changed in place
	rules      map[string]*Rule
	prefixes   [MaxKeyBytes]int32 // how many prefix rules have each length
	longest    int                // no prefix is longer
	zones      map[string]int     // how many rules use each zone
	tokens     map[string][]string
	generators map[string]Generator
	retired    map[string]bool
}

func (c *Catalog) load(tx *rows.Tx) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules, c.zones, c.tokens = map[string]*Rule{}, map[string]int{}, map[string][]string{}
	c.generators, c.retired = map[string]Generator{}, map[string]bool{}
	clear(c.prefixes[:])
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
	if rule, ok := c.rules[string(key)]; ok && !strings.HasSuffix(rule.Pattern, "*") {
		return rule
	}
	return c.prefixRule(key)
}

// prefixRule returns the prefix rule that matches most of text. The caller holds mu.
func (c *Catalog) prefixRule(text []byte) *Rule {
	var pattern [128]byte
	for n := min(len(text), c.longest); n >= 0; n-- {
		if c.prefixes[n] == 0 {
			continue
		}
		if rule, ok := c.rules[string(append(append(pattern[:0], text[:n]...), '*'))]; ok {
			return rule
		}
	}
	return &defaultRule
}

// ruleOf returns a pattern's own rule and true, or the rule that covers it.
func (c *Catalog) ruleOf(pattern string) (*Rule, bool) {
	c.mu.RLock()
	rule, ok := c.rules[pattern]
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
	prefix, wild := strings.CutSuffix(pattern, "*")
	switch {
	case !wild:
		return c.prefixRule([]byte(pattern))
	case prefix == "":
		return &defaultRule
	default:
		return c.prefixRule([]byte(prefix[:len(prefix)-1]))
	}
}

// setRule sets a pattern's rule, or removes it if rule is nil.
func (c *Catalog) setRule(pattern string, rule *Rule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replaceRule(pattern, rule)
}

func (c *Catalog) replaceRule(pattern string, rule *Rule) {
	count := func(r *Rule, delta int) {
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
			c.prefixes[len(prefix)] += int32(delta)
			c.longest = max(c.longest, len(prefix))
		}
		if c.zones[r.Zone] += delta; c.zones[r.Zone] == 0 {
			delete(c.zones, r.Zone)
		}
	}
	if old, ok := c.rules[pattern]; ok {
		count(old, -1)
		delete(c.rules, pattern)
	}
	if rule != nil {
		count(rule, 1)
		c.rules[pattern] = rule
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
