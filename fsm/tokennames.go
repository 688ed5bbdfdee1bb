package fsm

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
)

// idDigits is how much of a token's SHA-256 is shown.
const idDigits = 8

var (
	// A name has no colon, so that it can be the user of a URL or of basic authentication.
	tokenName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	tokenID   = regexp.MustCompile(`^[0-9A-Fa-f]{8,16}$`)
)

// ID is the start of the token's SHA-256, in hexadecimal.
func (h TokenHash) ID() string { return hex.EncodeToString([]byte(h[:min(len(h), idDigits/2)])) }

// CheckTokenName refuses a name that could be taken for something else.
func CheckTokenName(name []byte) error {
	switch {
	case !tokenName.Match(name):
		return Refuse(Invalid, "a token's name must have 1 to 64 letters, digits, dots, dashes and underscores, and start with a letter or digit")
	case tokenID.Match(name), strings.EqualFold(string(name), "default"):
		return Refuse(Invalid, "a token's name cannot be default, or 8 to 16 hex digits like an id; choose another")
	}
	return nil
}

// A nameHash stands for a name in an OpTokenRevoke, so that a secret given in its place stays out of the log.
type nameHash string

func hashName(name string) nameHash { return nameHash(HashToken([]byte(name))) }

// setToken stores a token, or removes it if the reach is empty. The caller holds the lock.
func (c *Catalog) setToken(token TokenHash, reach Reach) {
	delete(c.tokenNames, hashName(c.tokens[token].name))
	id := hashName(token.ID())
	c.tokenIDs[id] += int(flag(!reach.Empty()) - flag(!c.tokens[token].Empty()))
	if c.tokenIDs[id] == 0 {
		delete(c.tokenIDs, id)
	}
	if reach.Empty() {
		delete(c.tokens, token)
		return
	}
	c.tokens[token] = reach
	if reach.name != "" {
		c.tokenNames[hashName(reach.name)] = token
	}
}

// checkSecrecy refuses a token whose secret would be listed and logged, as the name or the id of a token.
func (t *txn) checkSecrecy(token TokenHash, name string) Result {
	owner, isName := t.catalog.tokenNames[nameHash(token)]
	switch isNew := t.catalog.Reach(token).Empty(); {
	case isNew && isName:
		return refusal(UnsafeChange, fmt.Sprintf("that is the name of the token %s, and would become a secret that anyone can guess; "+
			"to add a pattern, give the token's secret", owner.ID()))
	case isNew && t.catalog.tokenIDs[nameHash(token)] > 0:
		return refusal(UnsafeChange, "that is the id of a token, and would become a secret that is listed; to add a pattern, give the token's secret")
	case name != "" && !t.catalog.Reach(TokenHash(hashName(name))).Empty():
		return refusal(UnsafeChange, "a token's name is listed and logged, so it must differ from every token's secret")
	}
	return Result{Code: OK}
}

func (t *txn) revokeToken(op *Op) Result {
	id, name := op.revoked()
	if id == "" {
		return t.removeToken(t.catalog.tokenNames[name])
	}
	start, _ := hex.DecodeString(id[:len(id)&^1]) // a malformed one matches nothing below
	var found []TokenHash
	t.rows.Scan(tokenTable+string(start), "", func(row string, _ []byte) bool {
		if token := row[len(tokenTable):]; strings.HasPrefix(hex.EncodeToString([]byte(token)), id) {
			found = append(found, TokenHash(token))
		}
		return len(found) < 2
	})
	switch len(found) {
	case 0:
		return ChangedResult(false)
	case 1:
		return t.removeToken(found[0])
	default:
		return refusal(Invalid, fmt.Sprintf("several tokens have the id %s; give a name or up to 16 digits of the SHA-256, or use SEQ.TOKEN DEL", id))
	}
}
