package fsm

import (
	"crypto/sha256"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

// activate raises the store's data format, and converts the rows that the new data format reads differently.
// home is the site that the cluster was founded with. Such a cluster has served nothing before data format 3.
func (t *txn) activate(format dataformat.Version, seed op.Seed, home site.Site) {
	if t.state.Format < dataformat.V3 && format >= dataformat.V3 {
		t.rows.Put(seedRow, seed[:])
		t.dropSurvey() // it made data format 2's checks, and must start again
		t.makeRulesInherit()
		t.takeSite(home)
	}
	t.state.Format = max(t.state.Format, format)
	t.format = t.state.Format
}

// defaultSecret is the SECRET of a {code} whose rules name none. The secret depends only on the cluster's seed, so a
// rule that a restore has lost gives the same codes when set again, under any pattern. Different keys still get
// different codes, since the cipher also takes the key's name.
func (t *txn) defaultSecret() string {
	secret := sha256.Sum256(append([]byte("the secret of codes "), t.rows.Get(seedRow)...))
	return string(secret[:])
}

// makeRulesInherit converts the rules to data format 3, ancestors first.
func (t *txn) makeRulesInherit() {
	rules := t.catalog.Rules()
	slices.SortStableFunc(rules, func(a, b *rule.Rule) int { return a.ParsedPattern().CompareRank(b.ParsedPattern()) })
	for _, old := range rules {
		converted := t.catalog.rules.ConvertToInheriting(old)
		if (rule.Move{From: old, To: converted}).OutdatesRanges(dataformat.V3) {
			t.state.Epoch++
		}
		t.saveRules([]*rule.Rule{converted})
	}
}
