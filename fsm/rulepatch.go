package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/internal/serial"
)

// A RulePatch is the options that one SEQ.RULE SET names.
type RulePatch struct {
	named  uint64 // one bit for each of ruleOptions
	values Rule
}

// Set adds an option as a user wrote it. An error names the option.
func (p *RulePatch) Set(name, text string) error {
	var names []string
	for i, option := range ruleOptions {
		if strings.EqualFold(name, option.name) {
			p.named |= 1 << i
			return option.parse(&p.values, text)
		}
		names = append(names, option.name)
	}
	return fmt.Errorf("unknown rule option %.64q; use %s", name, strings.Join(names, ", "))
}

func (p *RulePatch) names(option string) bool {
	return p.named&(1<<slices.IndexFunc(ruleOptions, func(o ruleOption) bool { return o.name == option })) != 0
}

// Encode gives the Arg of an OpRuleSet.
func (p *RulePatch) Encode() []byte { return p.values.append(codec.AppendUint(nil, p.named)) }

// decodeRulePatch reads a patch as a format does.
func decodeRulePatch(arg []byte, format Version) (RulePatch, error) {
	r := codec.NewReader(arg)
	p := RulePatch{named: r.Uint(), values: readRule(r)}
	if format == Format1 {
		const optionsOfFormat1 = 11 // it ignores the bits of any others
		p.named &= 1<<optionsOfFormat1 - 1
	}
	if p.named>>len(ruleOptions) != 0 || p.needs() > format || p.values.infix {
		r.Fail()
	}
	return p, r.Err()
}

// needs returns the first format that has all that the patch names.
func (p *RulePatch) needs() Version {
	needs := p.values.needs()
	if !p.values.fields().Plain() {
		needs = Format2
	}
	for i := range ruleOptions {
		if p.named&(1<<i) != 0 {
			needs = max(needs, ruleOptions[i].since)
		}
	}
	return needs
}

func patchNeeds(op *Op) (Version, error) {
	p, err := op.patch(Newest())
	ofPattern, _ := patternNeeds(op)
	return max(p.needs(), ofPattern), err
}

// PatchedZone returns the zone that an OpRuleSet names, or "".
func PatchedZone(op *Op) string {
	p, _ := op.patch(Newest()) // a malformed one never takes effect
	return p.values.Zone
}

// bindKey makes a {key} in the patch's FORMAT stand for what a pattern's * matches.
func (p *RulePatch) bindKey(pattern patterns.Pattern) {
	if pattern.Wild && p.values.fields().Keyed() {
		p.values.keyPart = serial.KeyPart{Prefix: uint64(len(pattern.Prefix)), Suffix: uint64(len(pattern.Suffix))}
	}
}

// applyTo sets the named options, and checks how they combine with the others.
func (p *RulePatch) applyTo(r *Rule) error {
	for i, option := range ruleOptions {
		if p.named&(1<<i) != 0 {
			option.copy(r, &p.values)
		}
	}
	return r.validate()
}
