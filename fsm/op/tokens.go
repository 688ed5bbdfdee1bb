package op

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// A TokenHash is the SHA-256 of a token's secret, which only the client's connection sees. The empty hash means full
// access.
type TokenHash string

// HashToken hashes a token.
func HashToken(token []byte) TokenHash {
	sum := sha256.Sum256(token)
	return TokenHash(sum[:])
}

// ID is the start of the token's SHA-256, in hexadecimal.
func (h TokenHash) ID() string { return hex.EncodeToString([]byte(h[:min(len(h), idDigits/2)])) }

// Number is the hash's first 8 bytes, or 0 for full access. Rows name a token by the Number of its Identity.
func (h TokenHash) Number() int64 {
	var start [8]byte
	copy(start[:], h)
	return int64(binary.BigEndian.Uint64(start[:]))
}

// idDigits is how much of a token's SHA-256 is shown.
const idDigits = 8

var (
	// A name has no colon, so that it can be the user of a URL or of basic authentication.
	tokenName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	tokenID   = regexp.MustCompile(`^[0-9A-Fa-f]{8,16}$`)
)

// CheckTokenName refuses a name that is malformed, or could be mistaken for a token's id or for Redis's default user.
func CheckTokenName(name []byte) error {
	switch {
	case !tokenName.Match(name):
		return Refuse(Invalid, "a token's name must have 1 to 64 letters, digits, dots, dashes and underscores, and start with a letter or digit")
	case tokenID.Match(name), strings.EqualFold(string(name), "default"):
		return Refuse(Invalid, "a token's name cannot be default, or 8 to 16 hex digits like an id; choose another")
	}
	return nil
}

// A NameHash replaces a name in a TokenRef, so that a secret typed there by mistake stays out of the log.
type NameHash string

// HashName hashes a token's name or id.
func HashName(name string) NameHash { return NameHash(HashToken([]byte(name))) }

// A Token is what a listing shows of a token.
type Token struct {
	// ID is the id of the token's first secret, and NextID that of the second, if the token has two.
	ID, NextID string
	Patterns   []string
	// Name may be empty.
	Name   string
	Access TokenAccess
	// Usage is nil before data format 3.
	Usage *TokenUsage
}

// IDs lists the ids of the token's secrets.
func (t *Token) IDs() []string {
	if t.NextID == "" {
		return []string{t.ID}
	}
	return []string{t.ID, t.NextID}
}

// TokenUsage is a token's limits, and how many of the keys that it has created are live.
type TokenUsage struct {
	TokenLimits
	Keys int64
}

// A TokenAccess is what a token may do with its keys. The numbers are part of the log format.
type TokenAccess uint8

// The kinds of access.
const (
	// AccessIssue takes and reads IDs.
	AccessIssue TokenAccess = 1
	// AccessWrite also changes counters within their rules, and runs scripts.
	AccessWrite TokenAccess = 2
	// AccessRead changes nothing. It came with data format 3.
	AccessRead TokenAccess = 3
)

func (a TokenAccess) String() string {
	switch a {
	case AccessWrite:
		return "write"
	case AccessRead:
		return "read"
	default:
		return "issue"
	}
}

// ParseTokenAccess reads what String wrote, in any case.
func ParseTokenAccess(text string) (TokenAccess, error) {
	for access := AccessIssue; access <= AccessRead; access++ {
		if strings.EqualFold(text, access.String()) {
			return access, nil
		}
	}
	return 0, Refuse(Invalid, "a token's access must be read, issue or write")
}

// storedAccess has each access at its number in rows and listings, where data format 2 has a boolean for AccessWrite.
var storedAccess = []TokenAccess{AccessIssue, AccessWrite, AccessRead}

func (a TokenAccess) stored() byte { return byte(max(slices.Index(storedAccess, a), 0)) }

func readStoredAccess(r *codec.Reader) TokenAccess {
	if n := int(r.Byte()); n < len(storedAccess) {
		return storedAccess[n]
	}
	r.Fail()
	return AccessRead
}

// A Reach is what a token may use: the keys and generators that match its patterns. An unknown token's Reach is empty.
type Reach struct {
	Patterns []patterns.Pattern
	// Name may be empty.
	Name   string
	Access TokenAccess
	Limits TokenLimits
	// Identity stands for the token in the store's rows, and outlasts its secrets and names. Encode leaves out both
	// fields while the Identity is the only secret, and the store's catalog fills them in again.
	Secrets  []TokenHash
	Identity TokenHash
}

// Empty reports whether there is no such token.
func (r Reach) Empty() bool { return len(r.Patterns) == 0 }

// Observes reports whether the token may see the state of the whole cluster: it has AccessRead and the pattern *.
func (r Reach) Observes() bool {
	return r.Access == AccessRead && slices.Contains(r.Patterns, patterns.Pattern{Wild: true})
}

// Permits reports whether the token may run an operation.
func (r Reach) Permits(o *Op) bool {
	switch access, writes := operations[o.Kind].access, r.Access == AccessWrite; {
	case access == writersAnywhere:
		return writes
	case access == tokensFiltered:
		return !r.Empty()
	case access == noTokens, r.Access == AccessRead && !o.Kind.Reads():
		return false
	case !writes && (access == writers || access == tokensIfIssuing && o.IDs() == 0):
		return false
	}
	return slices.ContainsFunc(r.Patterns, func(p patterns.Pattern) bool { return p.Matches(string(o.Key)) })
}

// Spec describes the token. The spec shares no memory with the Reach.
func (r Reach) Spec() TokenSpec {
	return TokenSpec{r.Name, slices.Clone(r.Secrets), r.texts(), cmp.Or(r.Access, AccessIssue), r.Limits}
}

func (r Reach) texts() []string {
	var texts []string
	for _, p := range r.Patterns {
		texts = append(texts, p.String())
	}
	return texts
}

// In an encoded Reach, these introduce the name and access, the limits, and the secrets and identity. No pattern has so
// high an index.
const settingsFollow, limitsFollow, secretsFollow = 1 << 20, 1<<20 + 1, 1<<20 + 2

// Encode writes the patterns as data format 1 does, then the indexes of infix patterns, then any other settings.
func (r Reach) Encode() []byte {
	b := codec.AppendStrings(nil, r.texts())
	for i, p := range r.Patterns {
		if p.Infix() {
			b = codec.AppendUint(b, uint64(i))
		}
	}
	if r.Name != "" || r.Access.stored() != 0 {
		b = append(codec.AppendText(codec.AppendUint(b, settingsFollow), r.Name), r.Access.stored())
	}
	if r.Limits != (TokenLimits{}) {
		b = r.Limits.append(codec.AppendUint(b, limitsFollow))
	}
	if slices.ContainsFunc(r.Secrets, func(secret TokenHash) bool { return secret != r.Identity }) {
		b = codec.AppendText(appendSecrets(codec.AppendUint(b, secretsFollow), r.Secrets), string(r.Identity))
	}
	return b
}

// DecodeReach reads the result of a KindToken.
func DecodeReach(text string) Reach { return ReadReach(codec.NewReader([]byte(text))) }

// ReadReach reads what Encode wrote.
func ReadReach(in *codec.Reader) Reach {
	r, texts := Reach{Access: AccessIssue}, in.Strings()
	for _, text := range texts {
		r.Patterns = append(r.Patterns, patterns.ParseFinal(text))
	}
	for in.More() {
		switch i := in.Uint(); {
		case i < uint64(len(texts)):
			r.Patterns[i] = patterns.Parse(texts[i])
		case i == settingsFollow:
			r.Name, r.Access = in.Text(), readStoredAccess(in)
		case i == limitsFollow:
			r.Limits = readTokenLimits(in)
		case i == secretsFollow:
			r.Secrets, r.Identity = readSecrets(in), TokenHash(in.Text())
		}
	}
	return r
}

// AppendToken encodes a token for a listing. usage must be nil before data format 3, since only an empty text at the
// start tells older readers that a name follows.
func AppendToken(b []byte, reach Reach, usage *TokenUsage) []byte {
	var head []byte
	if usage != nil {
		head = codec.AppendInt(usage.append(nil), usage.Keys)
	}
	if len(reach.Secrets) > 1 {
		head = codec.AppendText(head, reach.Secrets[1].ID())
	}
	b = append(codec.AppendText(codec.AppendText(b, head), reach.Name), reach.Access.stored())
	return codec.AppendStrings(codec.AppendText(b, reach.Secrets[0].ID()), reach.texts())
}

// DecodeTokens reads the result of a KindTokenList.
func DecodeTokens(text string) (tokens []Token) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		head, token := codec.NewReader(r.Bytes()), Token{Name: r.Text(), Access: readStoredAccess(r)}
		if head.More() {
			token.Usage = &TokenUsage{readTokenLimits(head), head.Int()}
		}
		if head.More() {
			token.NextID = head.Text()
		}
		token.ID, token.Patterns = r.Text(), r.Strings()
		tokens = append(tokens, token)
	}
	return tokens
}
