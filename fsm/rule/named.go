package rule

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A Masked rule has a fingerprint in place of its SECRET. It can leave the cluster, and two such rules still have the
// same Spec only if the real ones do.
type Masked struct{ *Rule }

// AppendMasked is Append with a fingerprint in place of the SECRET.
func (r *Rule) AppendMasked(b []byte) []byte {
	masked := *r
	if r.secret != "" {
		masked.secret = string(r.secretSum())
	}
	return masked.Append(b)
}

// A Naming is an option that a rule names, in the words of SEQ.RULE SET. Name is in lower case.
type Naming struct{ Name, Text string }

// These namings describe a rule, and cannot be set. The last two are of rules from before data format 3, which no
// command can make today: a pattern whose * is no wildcard, and a {key} that goes by another rule's pattern.
const (
	SecretIDNaming = "secret_id"
	LiteralNaming  = "literal"
	KeyPartNaming  = "key_omits"
)

// Namings lists the options that the rule does not inherit.
func (m Masked) Namings() []Naming {
	namings := m.namings(m.named)
	if m.named.has(secretOption) {
		namings = append(namings, Naming{SecretIDNaming, hex.EncodeToString([]byte(m.secret[:min(len(m.secret), secretIDBytes)]))})
	}
	if m.Literal() {
		namings = append(namings, Naming{LiteralNaming, "yes"})
	}
	own := Patch{values: Rule{Format: m.Format}}
	own.bindKey(patterns.Parse(m.Pattern))
	if m.named.has(formatOption) && own.values.KeyPart != m.KeyPart {
		namings = append(namings, Naming{KeyPartNaming, fmt.Sprintf("%d+%d", m.KeyPart.Prefix, m.KeyPart.Suffix)})
	}
	return namings
}

// Namings lists the options to which the patch gives a value, but for a SECRET.
func (p *Patch) Namings() []Naming { return p.values.namings(p.named) }

func (r *Rule) namings(set optionSet) (namings []Naming) {
	for i, option := range options {
		if !set.has(1<<i) || option.show == nil {
			continue
		}
		setting := option.show(r)
		text := setting.Text
		if setting.Unset || !setting.Numeric && text == "" {
			text = option.unset
		} else if setting.Numeric {
			text = strconv.FormatInt(setting.Number, 10)
		}
		namings = append(namings, Naming{strings.ToLower(option.name), text})
	}
	return namings
}
