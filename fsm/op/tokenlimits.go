package op

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/incrd/incrd/internal/codec"
)

// DefaultMaxCount is the largest range that the Go client asks for.
const DefaultMaxCount = 1 << 30

// AnyKeys is MAXKEYS none.
const AnyKeys = math.MaxInt64

// TokenLimits are a token's MAXCOUNT and MAXKEYS, which hold from data format 3 on. The zero value names neither.
type TokenLimits struct {
	maxCount int64
	// firstRefusedKey is MAXKEYS plus 1, since MAXKEYS may be 0.
	firstRefusedKey int64
}

// WithMaxCount names a MAXCOUNT of 1 or more.
func (l TokenLimits) WithMaxCount(n int64) TokenLimits {
	l.maxCount = n
	return l
}

// WithMaxKeys names a MAXKEYS of 0 or more, or AnyKeys.
func (l TokenLimits) WithMaxKeys(n int64) TokenLimits {
	l.firstRefusedKey = codec.AddSaturating(n, 1)
	return l
}

// With names the option MAXCOUNT or MAXKEYS, as a user wrote it.
func (l TokenLimits) With(option, text string) (TokenLimits, error) {
	switch n, ok := plainInteger(text); {
	case !strings.EqualFold(option, "MAXKEYS"):
		if !ok || n < 1 {
			return l, Refuse(Invalid, "MAXCOUNT must be an integer of 1 or more")
		}
		return l.WithMaxCount(n), nil
	case strings.EqualFold(text, "none"):
		return l.WithMaxKeys(AnyKeys), nil
	case !ok || n < 0:
		return l, Refuse(Invalid, "MAXKEYS must be an integer of 0 or more, or none")
	default:
		return l.WithMaxKeys(n), nil
	}
}

// Over fills in from earlier limits whatever l does not name.
func (l TokenLimits) Over(earlier TokenLimits) TokenLimits {
	return TokenLimits{cmp.Or(l.maxCount, earlier.maxCount), cmp.Or(l.firstRefusedKey, earlier.firstRefusedKey)}
}

// MaxCount is the most IDs that one command takes.
func (l TokenLimits) MaxCount() int64 { return cmp.Or(l.maxCount, DefaultMaxCount) }

// MaxKeys is the most live keys that the token may have created, or AnyKeys.
func (l TokenLimits) MaxKeys() int64 {
	if l.firstRefusedKey == 0 || l.firstRefusedKey == AnyKeys {
		return AnyKeys
	}
	return l.firstRefusedKey - 1
}

// AllowsCount reports whether an operation keeps within MAXCOUNT. The store shortens a range whose size the caller has
// left to the rule.
func (l TokenLimits) AllowsCount(o *Op) bool { return o.IDs() <= l.MaxCount() || o.Has(RuleSized) }

// CountRefusal answers a command that would pass MAXCOUNT.
func (l TokenLimits) CountRefusal() Refusal {
	return Refuse(OverLimit, fmt.Sprintf("this token's MAXCOUNT is %d IDs in one command; take fewer, or raise that with SEQ.TOKEN SET", l.MaxCount()))
}

func (l TokenLimits) append(b []byte) []byte {
	return codec.AppendInt(codec.AppendInt(b, l.maxCount), l.firstRefusedKey)
}

func readTokenLimits(r *codec.Reader) TokenLimits { return TokenLimits{r.Int(), r.Int()} }
