package fsm

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

const (
	maxTokens        = 100_000
	maxTokenPatterns = 1000
)

// Reach looks up a token.
func (c *Catalog) Reach(token op.TokenHash) op.Reach {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tokens[token]
}

// maxCount is the most IDs that an operation of the running request may take. The leader refuses an operation that asks
// for more, so the store only bounds the counts that the store itself chooses.
func (t *txn) maxCount() int64 {
	if t.quota.Token == 0 {
		return math.MaxInt64
	}
	return t.quota.MaxCount()
}

func (t *txn) token(o *op.Op) op.Result {
	return op.Result{Code: op.OK, Text: string(t.catalog.Reach(op.TokenHash(o.Key)).Encode())}
}

func (t *txn) addToken(o *op.Op) op.Result {
	token, text, name, access := o.AddedToken()
	pattern, reach := rule.PatternOf(o, text, t.format), t.catalog.Reach(token)
	if owner, taken := t.catalog.tokenNames[op.HashName(name)]; taken && owner != token {
		return refusal(op.Invalid, "the token %[1]s has the name %[2]s; choose another, or first: SEQ.TOKEN REVOKE %[2]s", owner.ID(), name)
	}
	if res := t.checkSecrecy(token, name); t.format >= dataformat.V3 && res.Code != op.OK {
		return res
	}
	all := slices.Clone(reach.Patterns)
	place := slices.IndexFunc(all, func(p patterns.Pattern) bool { return p.String() == pattern.String() })
	switch {
	case place >= 0 && (all[place] == pattern || all[place].Infix()):
	case place >= 0: // the pattern was stored as a literal key with a *
		all[place] = pattern
	case len(all) >= maxTokenPatterns:
		return refusal(op.OverLimit, "the token has the limit of %d patterns; use a prefix pattern", maxTokenPatterns)
	case len(all) == 0 && len(t.catalog.tokens) >= maxTokens:
		return refusal(op.OverLimit, "the limit of %d tokens is reached; remove some with SEQ.TOKEN DEL", maxTokens)
	default:
		if err := rule.CheckStars(pattern.String(), t.format); err != nil {
			return op.Failure(err)
		}
		if res := t.checkRoom(); res.Code != op.OK {
			return res
		}
		all = append(all, pattern)
	}
	reach.Patterns, reach.Name = all, cmp.Or(name, reach.Name)
	reach.Writes = access == op.AccessWrite || access == 0 && reach.Writes
	reach.Limits = o.AddedLimits().Over(reach.Limits)
	t.replace(tokenTable+string(token), reach.Encode())
	t.catalog.update(func() { t.catalog.setToken(token, reach) })
	return success
}

func (t *txn) deleteToken(o *op.Op) op.Result { return t.removeToken(op.TokenHash(o.Key)) }

func (t *txn) removeToken(token op.TokenHash) op.Result {
	if t.catalog.Reach(token).Empty() {
		return op.ChangedResult(false)
	}
	t.rows.Delete(tokenTable + string(token))
	t.catalog.update(func() { t.catalog.setToken(token, op.Reach{}) })
	return op.ChangedResult(true)
}

// setToken stores a token, or removes it if the reach is empty. The caller holds the lock.
func (c *Catalog) setToken(token op.TokenHash, reach op.Reach) {
	delete(c.tokenNames, op.HashName(c.tokens[token].Name))
	id := op.HashName(token.ID())
	c.tokenIDs[id] += int(codec.Bit(!reach.Empty()) - codec.Bit(!c.tokens[token].Empty()))
	if c.tokenIDs[id] == 0 {
		delete(c.tokenIDs, id)
	}
	if reach.Empty() {
		delete(c.tokens, token)
		return
	}
	c.tokens[token] = reach
	if reach.Name != "" {
		c.tokenNames[op.HashName(reach.Name)] = token
	}
}

// checkSecrecy refuses a token whose secret would be listed and logged, as the name or the id of a token.
func (t *txn) checkSecrecy(token op.TokenHash, name string) op.Result {
	owner, isName := t.catalog.tokenNames[op.NameHash(token)]
	switch isNew := t.catalog.Reach(token).Empty(); {
	case isNew && isName:
		return refusal(op.UnsafeChange, "that is the name of the token %s, and would become a secret that anyone can guess; "+
			"to add a pattern, give the token's secret", owner.ID())
	case isNew && t.catalog.tokenIDs[op.NameHash(token)] > 0:
		return refusal(op.UnsafeChange, "that is the id of a token, and would become a secret that is listed; to add a pattern, give the token's secret")
	case name != "" && !t.catalog.Reach(op.TokenHash(op.HashName(name))).Empty():
		return refusal(op.UnsafeChange, "a token's name is listed and logged, so it must differ from every token's secret")
	}
	return success
}

func (t *txn) revokeToken(o *op.Op) op.Result {
	id, name := o.Revoked()
	if id == "" {
		return t.removeToken(t.catalog.tokenNames[name])
	}
	start, _ := hex.DecodeString(id[:len(id)&^1]) // a malformed id matches nothing below
	var found []op.TokenHash
	t.rows.Scan(tokenTable+string(start), "", func(row, _ []byte) bool {
		if token := row[len(tokenTable):]; strings.HasPrefix(hex.EncodeToString(token), id) {
			found = append(found, op.TokenHash(token))
		}
		return len(found) < 2
	})
	switch len(found) {
	case 0:
		return op.ChangedResult(false)
	case 1:
		return t.removeToken(found[0])
	default:
		return refusal(op.Invalid, "several tokens have the id %s; give a name or up to 16 digits of the SHA-256, or use SEQ.TOKEN DEL", id)
	}
}
