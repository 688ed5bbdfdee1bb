package fsm

import (
	"cmp"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// Every change of tokens goes through a tokenPlan, which keeps these invariants:
//
//   - A secret, a name and an identity each belong to one token.
//   - From data format 3 on, no new secret is a name or an id, since those are listed and logged.
//
// A token's identity ties the token to its count of keys, its share of ONCE records and the numbers that it has taken
// from ledgers. The identity is the hash of the token's first secret, and stays through rotations and renamings. So a
// token that is removed, and then added again with its first secret, is the same token.

const (
	maxTokens        = 100_000
	maxTokenPatterns = 1000
)

// A patternReader gives a pattern's text its meaning. had is the meaning so far, or nil if the token lacked the text.
type patternReader func(text string, had *patterns.Pattern) patterns.Pattern

func keepMeaning(text string, had *patterns.Pattern) patterns.Pattern {
	if had != nil {
		return *had
	}
	return patterns.Parse(text)
}

type tokenPlan struct {
	t     *txn
	index *tokenIndex
	read  patternReader
	edits []op.TokenSpec
	// order has the indexes of the edits that leave a token, sorted so that the order of the edits decides nothing.
	order []int

	// ending has the present tokens that the edits replace or delete, and endingSecrets the secrets of those tokens.
	ending        []op.Reach
	endingSecrets map[op.TokenHash]bool
	// These have the names, the secrets and the secrets' ids of the tokens that the edits leave.
	names, ids map[op.NameHash]bool
	secrets    map[op.TokenHash]bool
	// before has, for each edit, the present token that the edit continues, if any. after has the token that it leaves.
	before, after []op.Reach
	// identities has the Number of each identity that an edit has been given.
	identities map[int64]bool
}

// planTokens checks a set of edits against the state that they would leave, with work in proportion to the edits.
// Nothing is written until commit is called, so a read-only txn can plan too. If res is not OK, failed is the index of
// the edit at fault.
//
// An edit replaces the token with its Name or, if unnamed, the unnamed token with its secret. An edit without Patterns
// deletes that token, if there is one. A secret may move to another name only if the set also deletes or changes the
// secret's present token, or if that token has no name.
func (t *txn) planTokens(edits []op.TokenSpec) (commit func(), failed int, res op.Result) {
	return t.planTokensWith(edits, keepMeaning)
}

func (t *txn) planTokensWith(edits []op.TokenSpec, read patternReader) (commit func(), failed int, res op.Result) {
	t.catalog.mu.RLock()
	defer t.catalog.mu.RUnlock()
	p := &tokenPlan{
		t: t, index: &t.catalog.tokens, read: read, edits: edits, endingSecrets: map[op.TokenHash]bool{},
		names: map[op.NameHash]bool{}, ids: map[op.NameHash]bool{}, secrets: map[op.TokenHash]bool{},
		before: make([]op.Reach, len(edits)), after: make([]op.Reach, len(edits)), identities: map[int64]bool{},
	}
	for i := range edits {
		if res := p.gather(i); res.Code != op.OK {
			return nil, i, res
		}
	}
	slices.SortFunc(p.order, func(i, j int) int {
		return cmp.Or(cmp.Compare(edits[i].Name, edits[j].Name), cmp.Compare(edits[i].Secrets[0], edits[j].Secrets[0]))
	})
	p.matchTokens()
	for _, i := range p.order {
		if res := p.build(i); res.Code != op.OK {
			return nil, i, res
		}
	}
	return p.commit, 0, success
}

// gather checks the form of an edit, and notes what the edit ends and what it claims.
func (p *tokenPlan) gather(i int) op.Result {
	edit := &p.edits[i]
	deletes := len(edit.Patterns) == 0
	switch {
	case edit.Name == "" && len(edit.Secrets) != 1:
		return refusal(op.Invalid, "a token without a name has exactly one secret; to rotate it, first give it a name")
	case !deletes && (len(edit.Secrets) == 0 || len(edit.Secrets) > op.MaxTokenSecrets):
		return refusal(op.Invalid, "a token has one secret, or two during a rotation; end the old one before adding a third")
	}
	if edit.Name != "" {
		p.end(p.index.named(op.HashName(edit.Name)))
	}
	for _, secret := range edit.Secrets {
		if owner := p.index.bySecret[secret]; owner.Name == "" && (!deletes || edit.Name == "") {
			p.end(owner)
		}
	}
	if deletes {
		return success
	}
	if p.names[op.HashName(edit.Name)] {
		return refusal(op.Invalid, "two tokens have the name %s; rename one", edit.Name)
	} else if edit.Name != "" {
		p.names[op.HashName(edit.Name)] = true
	}
	for _, secret := range edit.Secrets {
		if p.secrets[secret] {
			return refusal(op.Invalid, "the secret with the id %s is given twice; give each token secrets of its own", secret.ID())
		}
		p.secrets[secret], p.ids[op.HashName(secret.ID())] = true, true
	}
	p.order = append(p.order, i)
	return success
}

func (p *tokenPlan) end(token op.Reach) {
	if !token.Empty() && !p.endingSecrets[token.Secrets[0]] {
		p.ending = append(p.ending, token)
		for _, secret := range token.Secrets {
			p.endingSecrets[secret] = true
		}
	}
}

// matchTokens finds the present token that each edit continues. A shared secret counts for more than a shared name, so
// a token that is renamed keeps its identity, even if another token takes over the old name.
func (p *tokenPlan) matchTokens() {
	match := func(i int, token op.Reach) {
		if !token.Empty() && p.before[i].Empty() && !p.identities[token.Identity.Number()] {
			p.before[i], p.identities[token.Identity.Number()] = token, true
		}
	}
	for _, sameName := range []bool{true, false} {
		for _, i := range p.order {
			for _, secret := range p.edits[i].Secrets {
				if owner := p.index.bySecret[secret]; !sameName || owner.Name == p.edits[i].Name {
					match(i, owner)
				}
			}
		}
	}
	for _, i := range p.order {
		match(i, p.index.named(op.HashName(p.edits[i].Name)))
	}
}

// build makes the token that an edit leaves, unless that token would break an invariant or a limit.
func (p *tokenPlan) build(i int) op.Result {
	edit, before := &p.edits[i], &p.before[i]
	grows := false
	for _, secret := range edit.Secrets {
		owner := p.index.bySecret[secret]
		if !owner.Empty() && !p.endingSecrets[secret] {
			return refusal(op.Invalid, "the secret with the id %s belongs to the token %s; use a new secret, or remove it from that token",
				secret.ID(), cmp.Or(owner.Name, "without a name"))
		}
		grows = grows || owner.Empty()
	}
	if res := p.checkSecrecy(edit); p.t.format >= dataformat.V3 && res.Code != op.OK {
		return res
	}
	if before.Empty() && len(p.index.identities)-len(p.ending)+len(p.order) > maxTokens {
		return refusal(op.OverLimit, "the limit of %d tokens is reached; remove some with SEQ.TOKEN DEL", maxTokens)
	}
	all, added, res := p.readPatterns(edit.Patterns, before.Patterns)
	if res.Code == op.OK && (grows || added) {
		res = p.t.checkRoom()
	}
	p.after[i] = op.Reach{
		Patterns: all, Name: edit.Name, Access: cmp.Or(edit.Access, op.AccessIssue), Limits: edit.Limits,
		Secrets: slices.Clone(edit.Secrets), Identity: before.Identity,
	}
	// Listings and advice take the first secret for the old one.
	place := func(secret op.TokenHash) uint { return uint(slices.Index(before.Secrets, secret)) } // highest for a new one
	slices.SortStableFunc(p.after[i].Secrets, func(a, b op.TokenHash) int { return cmp.Compare(place(a), place(b)) })
	if before.Empty() {
		p.after[i].Identity = p.newIdentity(edit.Secrets[0])
	}
	return res
}

// checkSecrecy refuses a new secret that is a name or an id, and a new name that is a secret.
func (p *tokenPlan) checkSecrecy(edit *op.TokenSpec) op.Result {
	for _, secret := range edit.Secrets {
		switch listed := op.NameHash(secret); {
		case !p.index.bySecret[secret].Empty():
		case !p.index.named(listed).Empty():
			return refusal(op.UnsafeChange, "that is the name of the token %s, and would become a secret that anyone can guess; "+
				"to add a pattern, use SEQ.TOKEN ADDPATTERN", p.index.named(listed).Secrets[0].ID())
		case p.names[listed]:
			return refusal(op.UnsafeChange, "a token's name is listed and logged, so no secret may equal one; use a random secret")
		case p.ids[listed] || p.index.ids[listed] > 0:
			return refusal(op.UnsafeChange, "that is the id of a token, and would become a secret that is listed; "+
				"to add a pattern, use SEQ.TOKEN ADDPATTERN")
		}
	}
	name := op.HashName(edit.Name)
	if edit.Name == "" || !p.index.named(name).Empty() {
		return success
	}
	if secret := op.TokenHash(name); p.secrets[secret] || !p.index.bySecret[secret].Empty() && !p.endingSecrets[secret] {
		return refusal(op.UnsafeChange, "a token's name is listed and logged, so it must differ from every token's secret")
	}
	if err := op.CheckTokenName([]byte(edit.Name)); err != nil {
		return op.Failure(err)
	}
	return success
}

// readPatterns gives a token's patterns their meanings, drops repeats, and reports whether any pattern is new.
func (p *tokenPlan) readPatterns(texts []string, before []patterns.Pattern) (all []patterns.Pattern, added bool, res op.Result) {
	had, seen := make(map[string]*patterns.Pattern, len(before)), make(map[string]bool, len(before))
	for i := range before {
		had[before[i].String()] = &before[i]
	}
	for _, text := range texts {
		switch err := rule.CheckStars(text, p.t.format); {
		case seen[text]:
			continue
		case len(all) >= maxTokenPatterns:
			return nil, false, refusal(op.OverLimit, "the token has the limit of %d patterns; use a prefix pattern", maxTokenPatterns)
		case had[text] != nil:
		case err != nil:
			return nil, false, op.Failure(err)
		case len(text) > op.MaxKeyBytes && p.t.format >= dataformat.V3:
			return nil, false, refusal(op.OverLimit, "a pattern has at most %d bytes; use a shorter prefix", op.MaxKeyBytes)
		default:
			added = true
		}
		all, seen[text] = append(all, p.read(text, had[text])), true
	}
	return all, added, success
}

// newIdentity is a new token's first secret, unless another token began with that secret and still has the identity.
// The Number 0 stands for full access.
func (p *tokenPlan) newIdentity(identity op.TokenHash) op.TokenHash {
	taken := func(n int64) bool { return n == 0 || p.identities[n] || p.index.identities[n] > 0 }
	for p.t.format >= dataformat.V3 && taken(identity.Number()) {
		identity = op.HashToken([]byte(identity))
	}
	p.identities[identity.Number()] = true
	return identity
}

// commit changes the catalog in one step, so that no reader finds a token missing while it is being replaced.
func (p *tokenPlan) commit() {
	for _, token := range p.ending {
		for _, secret := range token.Secrets {
			if !p.secrets[secret] {
				p.t.rows.Delete(tokenTable + string(secret))
			}
		}
	}
	for _, token := range p.after {
		for _, secret := range token.Secrets {
			p.t.replace(tokenTable+string(secret), token.Encode())
		}
	}
	p.t.catalog.update(func() {
		for _, token := range p.ending {
			p.index.remove(token)
		}
		for _, token := range p.after {
			for _, secret := range token.Secrets {
				p.index.add(secret, token)
			}
		}
	})
}
