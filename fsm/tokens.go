package fsm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/codec"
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

// Patterns returns the patterns of a token, or none if it is unknown.
func (c *Catalog) Patterns(token TokenHash) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tokens[string(token)]
}

func (t *txn) token(op *Op) Result { return stringsResult(t.catalog.Patterns(TokenHash(op.Key))) }

func (t *txn) addToken(op *Op) Result {
	patterns := t.catalog.Patterns(TokenHash(op.Key))
	switch {
	case slices.Contains(patterns, op.tokenPattern()):
	case len(patterns) >= maxTokenPatterns:
		return refusal(fmt.Sprintf("the token has the limit of %d patterns; use a prefix pattern", maxTokenPatterns))
	case len(patterns) == 0 && len(t.catalog.tokens) >= maxTokens:
		return refusal(fmt.Sprintf("the limit of %d tokens is reached; remove some with SEQ.TOKEN DEL", maxTokens))
	default:
		patterns = append(slices.Clone(patterns), op.tokenPattern())
		t.rows.Put(tokenTable+string(op.Key), codec.AppendStrings(nil, patterns))
		t.catalog.mu.Lock()
		t.catalog.tokens[string(op.Key)] = patterns
		t.catalog.mu.Unlock()
	}
	return Result{Code: OK}
}

func (t *txn) deleteToken(op *Op) Result {
	if len(t.catalog.Patterns(TokenHash(op.Key))) == 0 {
		return ChangedResult(false)
	}
	t.rows.Delete(tokenTable + string(op.Key))
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	delete(t.catalog.tokens, string(op.Key))
	return ChangedResult(true)
}

func appendToken(b []byte, hash string, patterns []string) []byte {
	id := hex.EncodeToString([]byte(hash[:min(len(hash), 4)]))
	return codec.AppendStrings(codec.AppendText(b, id), patterns)
}

// DecodeTokens reads the result of an OpTokenList.
func DecodeTokens(text string) (tokens []Token) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		tokens = append(tokens, Token{r.Text(), r.Strings()})
	}
	return tokens
}
