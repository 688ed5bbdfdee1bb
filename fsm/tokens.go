package fsm

import (
	"crypto/sha256"
	"encoding/hex"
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
}

// A Reach is the keys and generators of a token. That of an unknown one is empty.
type Reach struct{ patterns []patterns.Pattern }

// Empty reports whether there is no such token.
func (r Reach) Empty() bool { return len(r.patterns) == 0 }

// Permits reports whether the token may run an operation. It may only take and
// read the IDs of keys and generators that match.
func (r Reach) Permits(op *Op) bool {
	if access := operations[op.Kind].access; access == noTokens || access == tokensIfIssuing && op.IDs() == 0 {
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

// encode writes the patterns as format 1 does, and then the places of any that are infix.
func (r Reach) encode() []byte {
	b := codec.AppendStrings(nil, r.texts())
	for i, p := range r.patterns {
		if p.Infix() {
			b = codec.AppendUint(b, uint64(i))
		}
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

// Patterns returns the patterns of a token, or none if it is unknown.
//
// Deprecated: The texts do not say whether a * before the end is a wildcard. Use Reach.
func (c *Catalog) Patterns(token TokenHash) []string { return c.Reach(token).texts() }

// Permits is Reach.Permits, for patterns in which only a final * is a wildcard.
//
// Deprecated: Use Reach.
func Permits(patterns []string, op *Op) bool { return reachOf(patterns).Permits(op) }

func (t *txn) token(op *Op) Result {
	return Result{Code: OK, Text: string(t.catalog.Reach(TokenHash(op.Key)).encode())}
}

func (t *txn) addToken(op *Op) Result {
	token, pattern := TokenHash(op.Key), t.pattern(op, op.tokenPattern())
	all := slices.Clone(t.catalog.Reach(token).patterns)
	place := slices.IndexFunc(all, func(p patterns.Pattern) bool { return p.String() == pattern.String() })
	switch {
	case place >= 0 && (all[place] == pattern || all[place].Infix()):
		return Result{Code: OK}
	case place >= 0: // it was stored as a key with a * in it
		all[place] = pattern
	case len(all) >= maxTokenPatterns:
		return refusal(fmt.Sprintf("the token has the limit of %d patterns; use a prefix pattern", maxTokenPatterns))
	case len(all) == 0 && len(t.catalog.tokens) >= maxTokens:
		return refusal(fmt.Sprintf("the limit of %d tokens is reached; remove some with SEQ.TOKEN DEL", maxTokens))
	default:
		if failure := t.checkStars(pattern.String()); failure.Code == Failed {
			return failure
		}
		all = append(all, pattern)
	}
	t.rows.Put(tokenTable+string(token), Reach{all}.encode())
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	t.catalog.tokens[token] = Reach{all}
	return Result{Code: OK}
}

func (t *txn) deleteToken(op *Op) Result {
	if t.catalog.Reach(TokenHash(op.Key)).Empty() {
		return ChangedResult(false)
	}
	t.rows.Delete(tokenTable + string(op.Key))
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	delete(t.catalog.tokens, TokenHash(op.Key))
	return ChangedResult(true)
}

func appendToken(b []byte, hash TokenHash, reach Reach) []byte {
	id := hex.EncodeToString([]byte(hash[:min(len(hash), 4)]))
	return codec.AppendStrings(codec.AppendText(b, id), reach.texts())
}

// DecodeTokens reads the result of an OpTokenList.
func DecodeTokens(text string) (tokens []Token) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		tokens = append(tokens, Token{r.Text(), r.Strings()})
	}
	return tokens
}
