package op

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// Edits are the changes of one KindConfigure. The store makes all of them or none, and their order does not matter.
type Edits struct {
	// Site, unless it is site.None, is a site for the cluster to take. No generator may be edited along with it.
	Site site.Site
	// Rules has operations of KindRuleSet and KindRuleDel, and Generators those of KindGeneratorSet.
	Rules, Generators []Op
	DeletedGenerators []string
	// Each of the Tokens replaces a token wholly or, if it has no patterns, deletes the token.
	Tokens []TokenSpec
}

// Encode writes what DecodeEdits reads.
func (e *Edits) Encode() []byte {
	b := codec.AppendStrings(AppendOps(AppendOps([]byte{byte(e.Site)}, e.Rules), e.Generators), e.DeletedGenerators)
	b = codec.AppendUint(b, uint64(len(e.Tokens)))
	for _, token := range e.Tokens {
		b = token.Append(b)
	}
	return b
}

// DecodeEdits reads the Arg of a KindConfigure. The operations point into data.
func DecodeEdits(data []byte) (Edits, error) {
	r := codec.NewReader(data)
	e := Edits{Site: site.Site(r.Byte()), Rules: ReadOps(r, nil), Generators: ReadOps(r, nil), DeletedGenerators: r.Strings()}
	for range r.Len() {
		token := ReadTokenSpec(r)
		if slices.ContainsFunc(token.Secrets, func(h TokenHash) bool { return len(h) != sha256.Size }) {
			r.Fail()
		}
		e.Tokens = append(e.Tokens, token)
	}
	if !e.Site.Valid() || e.Site != site.None && len(e.Generators)+len(e.DeletedGenerators) > 0 ||
		slices.ContainsFunc(e.Rules, func(o Op) bool { return o.Kind != KindRuleSet && o.Kind != KindRuleDel }) ||
		slices.ContainsFunc(e.Generators, func(o Op) bool { return o.Kind != KindGeneratorSet }) {
		r.Fail()
	}
	return e, r.Err()
}

// Within returns a pattern that matches every counter whose rule the edits can change.
func (e *Edits) Within() patterns.Pattern {
	switch {
	case e.Site != site.None:
		return patterns.Pattern{Wild: true}
	case len(e.Rules) == 0:
		return patterns.Pattern{}
	}
	prefix, _, wild := strings.Cut(string(e.Rules[0].Key), "*")
	for _, o := range e.Rules[1:] {
		for wild = true; !strings.HasPrefix(string(o.Key), prefix); {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return patterns.Pattern{Prefix: prefix, Wild: wild}
}

// Op returns the KindConfigure that makes the edits or, for a dry run, the KindTryConfigure.
func (e *Edits) Op(dryRun bool) Op {
	o := Op{Kind: KindConfigure, Key: []byte(e.Within().String()), Arg: e.Encode()}
	if dryRun {
		o.Kind = KindTryConfigure
	}
	return o
}

// Subjects lists what the edits change, other than the site.
func (e *Edits) Subjects() (subjects []Subject) {
	for _, o := range e.Rules {
		subjects = append(subjects, Subject{Rules, string(o.Key)})
	}
	for _, o := range e.Generators {
		subjects = append(subjects, Subject{Generators, string(o.Key)})
	}
	for _, name := range e.DeletedGenerators {
		subjects = append(subjects, Subject{Generators, name})
	}
	for i := range e.Tokens {
		subjects = append(subjects, TokenSubject(&e.Tokens[i]))
	}
	return subjects
}

// TokenSubject names a token by its name or else by its id, with all the digits that SEQ.TOKEN REVOKE takes.
func TokenSubject(token *TokenSpec) Subject {
	if token.Name != "" || len(token.Secrets) == 0 {
		return Subject{Tokens, token.Name}
	}
	return Subject{Tokens, fmt.Sprintf("%016x", uint64(token.Secrets[0].Number()))}
}

// NextSurvey is Survey for a survey that the store has begun. The step leaves out the edits of a KindConfigure, which
// may be large.
func NextSurvey(deferred *Op) Op {
	step := Survey(deferred)
	if deferred.Kind == KindConfigure {
		step.Arg = nil
	}
	return step
}

// LacksEdits reports whether an operation is what Surveyed gives for a NextSurvey of a KindConfigure.
func (o *Op) LacksEdits() bool { return o.Kind == KindConfigure && len(o.Arg) == 0 }
