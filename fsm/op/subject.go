package op

import (
	"errors"
	"strings"
)

// A Section is one of the three kinds of thing that a cluster is configured with. The value is its word in messages.
type Section string

// The sections.
const (
	Rules      Section = "rule"
	Generators Section = "generator"
	Tokens     Section = "token"
)

// A Subject is one rule, generator or token. A refusal of a whole configuration begins with the subject at fault, so
// that incrd apply can name its line. That beginning is part of the protocol, unlike the rest of a refusal's text.
type Subject struct {
	Section Section
	// Name is a rule's pattern, a generator's name, or a token's name or id.
	Name string
}

func (s Subject) String() string { return string(s.Section) + " " + Quote(s.Name) }

// Blame makes a refusal begin with the subject. Any other error stays as it is.
func (s Subject) Blame(err error) error {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return Refuse(refusal.Cause, s.String()+": "+refusal.Reason)
	}
	return err
}

// BlamedBy reports whether an error's text is that of a refusal which begins with the subject.
func (s Subject) BlamedBy(text string) bool {
	return strings.HasPrefix(text, refusedCode+s.String()+": ")
}

// Reason returns an error's text without the code of a refusal.
func Reason(err error) string { return strings.TrimPrefix(err.Error(), refusedCode) }
