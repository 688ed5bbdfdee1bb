package fsm

import (
	"crypto/sha256"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// activate raises the store's format, and converts what the new one reads differently.
func (t *txn) activate(format dataformat.Version, seed op.Seed) {
	if t.state.Format < dataformat.V3 && format >= dataformat.V3 {
		t.rows.Put(seedRow, seed[:])
		t.dropSurvey() // it has asked format 2's questions; its sender begins it anew
		t.makeRulesInherit()
	}
	t.state.Format = max(t.state.Format, format)
	t.format = t.state.Format
}

// defaultSecret is the SECRET of a {code} whose rules name none. It depends on nothing but the seed,
// so a rule that a restore has lost gives the same codes when it is set again, under any pattern.
// Keys still differ in their codes, since the cipher also takes the key's name.
func (t *txn) defaultSecret() string {
	secret := sha256.Sum256(append([]byte("the secret of codes "), t.rows.Get(seedRow)...))
	return string(secret[:])
}

// makeRulesInherit converts the rules to format 3, the widest first.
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
