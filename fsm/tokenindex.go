package fsm

import (
	"cmp"
	"slices"

	"github.com/incrd/incrd/fsm/op"
)

// A tokenIndex is the catalog's copy of the token table. The table has a row for each secret, so a token has two equal
// rows during a rotation.
type tokenIndex struct {
	bySecret map[op.TokenHash]op.Reach
	// byName has one of each named token's secrets.
	byName map[op.NameHash]op.TokenHash
	// ids and identities count the secrets that have each id, and each Number of an Identity.
	ids        map[op.NameHash]int
	identities map[int64]int
}

func newTokenIndex() tokenIndex {
	return tokenIndex{map[op.TokenHash]op.Reach{}, map[op.NameHash]op.TokenHash{}, map[op.NameHash]int{}, map[int64]int{}}
}

// add enters the row of a new secret. The row of a token that has never been rotated names no secret and no identity.
func (x *tokenIndex) add(secret op.TokenHash, reach op.Reach) {
	if reach.Secrets == nil {
		reach.Secrets, reach.Identity = []op.TokenHash{secret}, secret
	}
	x.bySecret[secret] = reach
	if reach.Name != "" {
		x.byName[op.HashName(reach.Name)] = secret
	}
	x.ids[op.HashName(secret.ID())]++
	x.identities[reach.Identity.Number()]++
}

// remove takes out a token with all its secrets.
func (x *tokenIndex) remove(reach op.Reach) {
	delete(x.byName, op.HashName(reach.Name))
	for _, secret := range reach.Secrets {
		delete(x.bySecret, secret)
		countDown(x.ids, op.HashName(secret.ID()))
		countDown(x.identities, reach.Identity.Number())
	}
}

func countDown[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

// named returns the token with a name, or an empty Reach.
func (x *tokenIndex) named(name op.NameHash) op.Reach {
	if secret, found := x.byName[name]; found {
		return x.bySecret[secret]
	}
	return op.Reach{}
}

// Reach looks up a token by one of its secrets.
func (c *Catalog) Reach(secret op.TokenHash) op.Reach {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tokens.bySecret[secret]
}

// NamedToken looks up a token by its name.
func (c *Catalog) NamedToken(name string) op.Reach {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tokens.named(op.HashName(name))
}

// reaches lists each token once, in the order of the first secrets.
func (c *Catalog) reaches() []op.Reach {
	c.mu.RLock()
	all := make([]op.Reach, 0, len(c.tokens.identities))
	for secret, reach := range c.tokens.bySecret {
		if secret == reach.Secrets[0] {
			all = append(all, reach)
		}
	}
	c.mu.RUnlock()
	slices.SortFunc(all, func(a, b op.Reach) int { return cmp.Compare(a.Secrets[0], b.Secrets[0]) })
	return all
}

// Tokens lists the unnamed tokens in the order of their secrets, and then the others by name. Each token's secrets and
// patterns are in the order in which they were given.
func (c *Catalog) Tokens() (specs []op.TokenSpec) {
	for _, reach := range c.reaches() {
		specs = append(specs, reach.Spec())
	}
	slices.SortStableFunc(specs, func(a, b op.TokenSpec) int { return cmp.Compare(a.Name, b.Name) })
	return specs
}
