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
)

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

func (t *txn) listTokens(*op.Op) op.Result {
	var b []byte
	for _, reach := range t.catalog.reaches() {
		var usage *op.TokenUsage
		if t.format >= dataformat.V3 {
			usage = &op.TokenUsage{TokenLimits: reach.Limits, Keys: t.keysCreatedBy(reach.Identity.Number())}
		}
		b = op.AppendToken(b, reach, usage)
	}
	return listResult(b)
}

// replaceToken puts a spec in the place of a token, which may be empty. A spec without patterns deletes the token.
func (t *txn) replaceToken(old op.Reach, spec op.TokenSpec, read patternReader) op.Result {
	edits := []op.TokenSpec{spec}
	if spec.Name != old.Name {
		if owner := t.catalog.NamedToken(spec.Name); !owner.Empty() {
			return refusal(op.Invalid, "the token %[1]s has the name %[2]s; choose another, or give that token "+
				"a second secret: SEQ.TOKEN ROTATE %[2]s token", owner.Secrets[0].ID(), spec.Name)
		}
		if old.Name != "" {
			edits = append(edits, op.TokenSpec{Name: old.Name})
		}
	}
	commit, _, res := t.planTokensWith(edits, read)
	if res.Code == op.OK {
		commit()
	}
	return res
}

func withOptions(spec op.TokenSpec, options op.TokenOptions) op.TokenSpec {
	spec.Name, spec.Access = cmp.Or(options.Name, spec.Name), cmp.Or(options.Access, spec.Access)
	spec.Limits = options.Limits.Over(spec.Limits)
	return spec
}

// addPattern is replaceToken with one more pattern. If data format 1 stored the same text as a literal key with a *,
// the text now gets the meaning of the pattern.
func (t *txn) addPattern(old op.Reach, spec op.TokenSpec, pattern patterns.Pattern) op.Result {
	spec.Patterns = append(spec.Patterns, pattern.String())
	return t.replaceToken(old, spec, func(text string, had *patterns.Pattern) patterns.Pattern {
		if text == pattern.String() && (had == nil || !had.Infix()) {
			return pattern
		}
		return *had
	})
}

func (t *txn) addToken(o *op.Op) op.Result {
	secret, text, name, access := o.AddedToken()
	old := t.catalog.Reach(secret)
	spec := withOptions(old.Spec(), op.TokenOptions{Name: name, Access: access, Limits: o.AddedLimits()})
	if old.Empty() {
		spec.Secrets = []op.TokenHash{secret}
	}
	return t.addPattern(old, spec, rule.PatternOf(o, text, t.format))
}

func (t *txn) changeToken(o *op.Op) op.Result {
	change, _ := o.TokenChange() // checkEntry has read it
	secret, res := t.findSecret(change.Token)
	if res.Code == op.Missing { // the text leaves out the argument, which may be a secret that was given by mistake
		return refusal(op.Invalid, "no token has that name or id; see SEQ.TOKEN LIST")
	} else if res.Code != op.OK {
		return res
	}
	old := t.catalog.Reach(secret)
	spec := old.Spec()
	switch change.Verb {
	case op.SetOptions:
		return t.replaceToken(old, withOptions(spec, change.Options), keepMeaning)
	case op.AddSecret:
		return t.addSecret(old, change.Secret)
	case op.AddPattern:
		res = t.addPattern(old, spec, patterns.Parse(string(change.Pattern)))
	case op.RemovePattern:
		spec.Patterns = slices.DeleteFunc(spec.Patterns, func(text string) bool { return text == string(change.Pattern) })
		if len(spec.Patterns) == 0 {
			return refusal(op.Invalid, "that is the token's last pattern; add another first, or end the token with SEQ.TOKEN REVOKE")
		}
		res = t.replaceToken(old, spec, keepMeaning)
	}
	if res.Code != op.OK {
		return res
	}
	return op.ChangedResult(!slices.Equal(old.Patterns, t.catalog.Reach(secret).Patterns))
}

func (t *txn) addSecret(old op.Reach, secret op.TokenHash) op.Result {
	switch owner := t.catalog.Reach(secret); {
	case slices.Contains(old.Secrets, secret):
		return success
	case !owner.Empty():
		return refusal(op.Invalid, "that is already the secret of the token %s; make a new one", cmp.Or(owner.Name, secret.ID()))
	case old.Name == "":
		return refusal(op.Invalid, "only a named token can have two secrets; first: SEQ.TOKEN SET %s NAME name", old.Secrets[0].ID())
	case len(old.Secrets) >= op.MaxTokenSecrets:
		return refusal(op.OverLimit, "the token %s already has two secrets; first end one, as with: SEQ.TOKEN REVOKE %s", old.Name, old.Secrets[0].ID())
	}
	spec := old.Spec()
	spec.Secrets = append(spec.Secrets, secret)
	return t.replaceToken(old, spec, keepMeaning)
}

func (t *txn) deleteToken(o *op.Op) op.Result { return t.endSecret(op.TokenHash(o.Key), false) }

func (t *txn) revokeToken(o *op.Op) op.Result {
	switch secret, res := t.findSecret(o.Revoked()); res.Code {
	case op.OK:
		return t.endSecret(secret, o.Revoked().ID == "")
	case op.Missing:
		return op.ChangedResult(false)
	default:
		return res
	}
}

// endSecret removes a secret, or all the secrets of its token. The token ends with its last secret.
func (t *txn) endSecret(secret op.TokenHash, all bool) op.Result {
	old := t.catalog.Reach(secret)
	if old.Empty() {
		return op.ChangedResult(false)
	}
	spec := old.Spec()
	if all || len(spec.Secrets) == 1 {
		spec.Patterns = nil
	} else {
		spec.Secrets = slices.DeleteFunc(spec.Secrets, func(s op.TokenHash) bool { return s == secret })
	}
	if res := t.replaceToken(old, spec, keepMeaning); res.Code != op.OK {
		return res
	}
	return op.ChangedResult(true)
}

// findSecret finds the secret with an id, or the first secret of the token with a name. The result may be Missing.
func (t *txn) findSecret(ref op.TokenRef) (op.TokenHash, op.Result) {
	if ref.ID == "" {
		if token := t.catalog.tokens.named(ref.Name); !token.Empty() {
			return token.Secrets[0], success
		}
		return "", missing
	}
	start, _ := hex.DecodeString(ref.ID[:len(ref.ID)&^1]) // a malformed id matches nothing below
	var found []op.TokenHash
	t.rows.Scan(tokenTable+string(start), "", func(row, _ []byte) bool {
		if secret := row[len(tokenTable):]; strings.HasPrefix(hex.EncodeToString(secret), ref.ID) {
			found = append(found, op.TokenHash(secret))
		}
		return len(found) < 2
	})
	switch len(found) {
	case 0:
		return "", missing
	case 1:
		return found[0], success
	default:
		return "", refusal(op.Invalid, "several tokens have the id %s; give a name or up to 16 digits of the SHA-256, or use SEQ.TOKEN DEL", ref.ID)
	}
}
