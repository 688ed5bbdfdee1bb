package op

import (
	"bytes"

	"github.com/incrd/incrd/internal/codec"
)

// MaxTokenSecrets is how many secrets a named token may have: the old one and the new one of a rotation.
const MaxTokenSecrets = 2

// A TokenSpec is everything that an operator states about a token.
type TokenSpec struct {
	// Name is empty for an unnamed token, which has one secret.
	Name     string
	Secrets  []TokenHash
	Patterns []string
	// An Access of 0 is AccessIssue.
	Access TokenAccess
	Limits TokenLimits
}

// Append encodes the spec for ReadTokenSpec.
func (s TokenSpec) Append(b []byte) []byte {
	b = codec.AppendStrings(appendSecrets(codec.AppendText(b, s.Name), s.Secrets), s.Patterns)
	return s.Limits.append(append(b, byte(s.Access)))
}

// ReadTokenSpec reads what TokenSpec.Append wrote.
func ReadTokenSpec(r *codec.Reader) TokenSpec {
	return TokenSpec{r.Text(), readSecrets(r), r.Strings(), readAccess(r), readTokenLimits(r)}
}

func readAccess(r *codec.Reader) TokenAccess {
	access := TokenAccess(r.Byte())
	if access > AccessRead {
		r.Fail()
	}
	return access
}

func appendSecrets(b []byte, secrets []TokenHash) []byte {
	b = codec.AppendUint(b, uint64(len(secrets)))
	for _, secret := range secrets {
		b = codec.AppendText(b, string(secret))
	}
	return b
}

func readSecrets(r *codec.Reader) (secrets []TokenHash) {
	for _, text := range r.Strings() {
		secrets = append(secrets, TokenHash(text))
	}
	return secrets
}

// A TokenRef finds a token without its secret. Either the ID or the Name is empty.
type TokenRef struct {
	// ID is the start of a secret's SHA-256, in lower-case hexadecimal.
	ID   string
	Name NameHash
}

// RefToken tells an id from a name.
func RefToken(idOrName []byte) TokenRef {
	if tokenID.Match(idOrName) {
		return TokenRef{ID: string(bytes.ToLower(idOrName))}
	}
	return TokenRef{Name: HashName(string(idOrName))}
}

// TokenOptions are what a command may name besides secrets and patterns. A field's zero value names nothing.
type TokenOptions struct {
	Name   string
	Access TokenAccess
	Limits TokenLimits
}

// A TokenVerb says what a TokenChange does. The numbers are part of the log format.
type TokenVerb uint8

// The verbs.
const (
	SetOptions TokenVerb = iota + 1
	AddSecret
	AddPattern
	RemovePattern
)

// A TokenChange changes one part of an existing token.
type TokenChange struct {
	Token TokenRef
	Verb  TokenVerb
	// The Verb says which one of these fields is used.
	Options TokenOptions
	Secret  TokenHash
	Pattern []byte
}

// Op makes the KindTokenChange. The pattern has Arg to itself, since a pattern may take all of MaxKeyBytes.
func (c TokenChange) Op() Op {
	b := append(codec.AppendText(codec.AppendText(nil, c.Token.ID), string(c.Token.Name)), byte(c.Verb))
	b = c.Options.Limits.append(append(codec.AppendText(b, c.Options.Name), byte(c.Options.Access)))
	return Op{Kind: KindTokenChange, Key: codec.AppendText(b, string(c.Secret)), Arg: c.Pattern}
}

// TokenChange returns the arguments of a KindTokenChange.
func (o *Op) TokenChange() (TokenChange, error) {
	r := codec.NewReader(o.Key)
	c := TokenChange{
		TokenRef{r.Text(), NameHash(r.Text())}, TokenVerb(r.Byte()),
		TokenOptions{r.Text(), readAccess(r), readTokenLimits(r)}, TokenHash(r.Text()), o.Arg,
	}
	if c.Verb < SetOptions || c.Verb > RemovePattern {
		r.Fail()
	}
	return c, r.Err()
}
