package fsm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
)

const (
	maxTokens        = 100_000
	maxTokenPatterns = 1000
)

// A TokenHash stands for a token everywhere past the connection that it
// arrived on. The empty hash is full access.
type TokenHash string

// HashToken hashes a token.
func HashToken(token []byte) TokenHash {
	sum := sha256.Sum256(token)
	return TokenHash(sum[:])
}

// A Token is what may be shown of one.
type Token struct {
	// ID is the start of the token's SHA-256, in hexadecimal.
	ID       string
	Patterns []string
	// Name may be empty.
	Name   string
	Access TokenAccess
}

// A TokenAccess is what a token may do with its keys. The numbers are part of the log format.
type TokenAccess uint8

// The kinds of access.
const (
	// AccessIssue takes and reads IDs.
	AccessIssue TokenAccess = 1
	// AccessWrite also changes counters within their rules, and runs scripts.
	AccessWrite TokenAccess = 2
)

func (a TokenAccess) String() string {
	if a == AccessWrite {
		return "write"
	}
	return "issue"
}

// A Reach is the keys and generators of a token. That of an unknown one is empty.
type Reach struct {
	patterns []patterns.Pattern
	name     string
	writes   bool
}

// Name is the token's, or empty.
func (r Reach) Name() string { return r.name }

// Writes reports whether the token has AccessWrite.
func (r Reach) Writes() bool { return r.writes }

// Empty reports whether there is no such token.
func (r Reach) Empty() bool { return len(r.patterns) == 0 }

// Permits reports whether the token may run an operation.
func (r Reach) Permits(op *Op) bool {
	switch access := operations[op.Kind].access; {
	case access == writersAnywhere:
		return r.writes
	case access == noTokens, !r.writes && (access == writers || access == tokensIfIssuing && op.IDs() == 0):
		return false
	}
	return slices.ContainsFunc(r.patterns, func(p patterns.Pattern) bool { return p.Matches(string(op.Key)) })
}

func (r Reach) texts() []string {
	var texts []string
	for _, p := range r.patterns {
		texts = append(texts, p.String())
	}
	return texts
}

// settingsFollow is no pattern's place.
const settingsFollow = 1 << 20

// encode writes the patterns as format 1 does, then the places of any that are
// infix, and then the name and the access unless they are format 1's.
func (r Reach) encode() []byte {
	b := codec.AppendStrings(nil, r.texts())
	for i, p := range r.patterns {
		if p.Infix() {
			b = codec.AppendUint(b, uint64(i))
		}
	}
	if r.name != "" || r.writes {
		b = codec.AppendBool(codec.AppendText(codec.AppendUint(b, settingsFollow), r.name), r.writes)
	}
	return b
}

func reachOf(texts []string) (r Reach) {
	for _, text := range texts {
		r.patterns = append(r.patterns, patterns.ParseFinal(text))
	}
	return r
}

// DecodeReach reads the result of an OpToken.
func DecodeReach(text string) Reach { return readReach(codec.NewReader([]byte(text))) }

func readReach(in *codec.Reader) Reach {
	texts := in.Strings()
	r := reachOf(texts)
	for in.More() {
		if i := in.Uint(); i < uint64(len(texts)) {
			r.patterns[i] = patterns.Parse(texts[i])
		} else if i == settingsFollow {
			r.name, r.writes = in.Text(), in.Bool()
		}
	}
	return r
}

// Reach looks up a token.
func (c *Catalog) Reach(token TokenHash) Reach {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tokens[token]
}

func (t *txn) token(op *Op) Result {
	return Result{Code: OK, Text: string(t.catalog.Reach(TokenHash(op.Key)).encode())}
}

func (t *txn) addToken(op *Op) Result {
	token, name, access := op.addedToken()
	pattern, reach := t.pattern(op, op.tokenPattern()), t.catalog.Reach(token)
	if owner, taken := t.catalog.tokenNames[hashName(name)]; taken && owner != token {
		return refusal(Invalid, fmt.Sprintf("the token %[1]s has the name %[2]s; choose another, or first: SEQ.TOKEN REVOKE %[2]s", owner.ID(), name))
	}
	if res := t.checkSecrecy(token, name); t.format >= Format3 && res.Code != OK {
		return res
	}
	all := slices.Clone(reach.patterns)
	place := slices.IndexFunc(all, func(p patterns.Pattern) bool { return p.String() == pattern.String() })
	switch {
	case place >= 0 && (all[place] == pattern || all[place].Infix()):
	case place >= 0: // it was stored as a key with a * in it
		all[place] = pattern
	case len(all) >= maxTokenPatterns:
		return refusal(OverLimit, fmt.Sprintf("the token has the limit of %d patterns; use a prefix pattern", maxTokenPatterns))
	case len(all) == 0 && len(t.catalog.tokens) >= maxTokens:
		return refusal(OverLimit, fmt.Sprintf("the limit of %d tokens is reached; remove some with SEQ.TOKEN DEL", maxTokens))
	default:
		if failure := t.checkStars(pattern.String()); failure.Code == Failed {
			return failure
		}
		all = append(all, pattern)
	}
	reach = Reach{all, cmp.Or(name, reach.name), access == AccessWrite || access == 0 && reach.writes}
	t.rows.Put(tokenTable+string(token), reach.encode())
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	t.catalog.setToken(token, reach)
	return Result{Code: OK}
}

func (t *txn) deleteToken(op *Op) Result { return t.removeToken(TokenHash(op.Key)) }

func (t *txn) removeToken(token TokenHash) Result {
	if t.catalog.Reach(token).Empty() {
		return ChangedResult(false)
	}
	t.rows.Delete(tokenTable + string(token))
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	t.catalog.setToken(token, Reach{})
	return ChangedResult(true)
}

// appendToken writes a token for a listing. The empty text at the start has no meaning.
func appendToken(b []byte, hash TokenHash, reach Reach) []byte {
	b = codec.AppendBool(codec.AppendText(codec.AppendText(b, ""), reach.name), reach.writes)
	return codec.AppendStrings(codec.AppendText(b, hash.ID()), reach.texts())
}

// DecodeTokens reads the result of an OpTokenList.
func DecodeTokens(text string) (tokens []Token) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		_, token := r.Text(), Token{Name: r.Text(), Access: AccessIssue}
		if r.Bool() {
			token.Access = AccessWrite
		}
		token.ID, token.Patterns = r.Text(), r.Strings()
		tokens = append(tokens, token)
	}
	return tokens
}
