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
	// named has the options with a value, and inherited those with the word inherit.
	named, inherited optionSet
	values           Rule
}

// Set adds an option as a user wrote it. An error names the option.
func (p *RulePatch) Set(name, text string) error {
	i := slices.IndexFunc(ruleOptions, func(o ruleOption) bool { return strings.EqualFold(name, o.name) })
	switch {
	case i < 0:
		return fmt.Errorf("unknown rule option %.64q; use %s", name, strings.Join(allOptions.names(), ", "))
	case strings.EqualFold(text, "inherit"):
		p.named, p.inherited = p.named&^(1<<i), p.inherited|1<<i
		return nil
	default:
		p.named, p.inherited = p.named|1<<i, p.inherited&^(1<<i)
		return ruleOptions[i].parse(&p.values, text)
	}
}

// Encode gives the Arg of an OpRuleSet.
func (p *RulePatch) Encode() []byte {
	b := p.values.append(codec.AppendUint(nil, uint64(p.named)))
	if p.inherited != 0 {
		b = codec.AppendUint(b, uint64(p.inherited))
	}
	return b
}

// decodeRulePatch reads a patch as a format does.
func decodeRulePatch(arg []byte, format Version) (RulePatch, error) {
	r := codec.NewReader(arg)
	p := RulePatch{named: optionSet(r.Uint()), values: readRule(r)}
	if r.More() {
		p.inherited = optionSet(r.Uint())
	}
	if format == Format1 {
		const optionsOfFormat1 = 11 // it ignores the bits of any others
		p.named &= 1<<optionsOfFormat1 - 1
	}
	if (p.named|p.inherited)&^allOptions != 0 || p.needs() > format || p.values.infix || p.values.inherits {
		r.Fail()
	}
	return p, r.Err()
}

// needs returns the first format that has all that the patch names.
func (p *RulePatch) needs() Version {
	needs := p.values.needs()
	if !p.values.fields().Plain() {
		needs = max(needs, Format2)
	}
	if p.inherited != 0 {
		needs = max(needs, Format3)
	}
	for i := range ruleOptions {
		if p.named.has(1 << i) {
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

func (p *RulePatch) copyTo(r *Rule) {
	for i := range ruleOptions {
		if p.named.has(1 << i) {
			ruleOptions[i].copy(r, &p.values)
		}
	}
}
