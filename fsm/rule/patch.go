package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// A Patch is the options that one SEQ.RULE SET names.
type Patch struct {
	// named has the options that were given a value, and inherited the options that were given the word inherit.
	named, inherited optionSet
	values           Rule
}

// Set adds an option as a user wrote it. An error names the option.
func (p *Patch) Set(name, text string) error {
	i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(name, o.name) })
	switch {
	case i < 0:
		return fmt.Errorf("unknown rule option %.64q; use %s", name, strings.Join(allOptions.names(), ", "))
	case strings.EqualFold(text, "inherit"):
		p.named, p.inherited = p.named&^(1<<i), p.inherited|1<<i
		return nil
	default:
		p.named, p.inherited = p.named|1<<i, p.inherited&^(1<<i)
		return options[i].parse(&p.values, text)
	}
}

// Encode gives the Arg of an op.KindRuleSet.
func (p *Patch) Encode() []byte {
	b := p.values.Append(codec.AppendUint(nil, uint64(p.named)))
	if p.inherited != 0 {
		b = codec.AppendUint(b, uint64(p.inherited))
	}
	return b
}

// DecodePatch reads a patch by the rules of a data format.
func DecodePatch(arg []byte, format dataformat.Version) (Patch, error) {
	r := codec.NewReader(arg)
	p := Patch{named: optionSet(r.Uint()), values: Read(r)}
	if r.More() {
		p.inherited = optionSet(r.Uint())
	}
	if format == dataformat.V1 {
		const optionsOfFormat1 = 11 // data format 1 ignores the bits of later options
		p.named &= 1<<optionsOfFormat1 - 1
	}
	if (p.named|p.inherited)&^allOptions != 0 || p.Needs() > format || p.values.infix || p.values.inherits || p.values.home != site.None {
		r.Fail()
	}
	return p, r.Err()
}

// Needs returns the first data format that has every option and value of the patch.
func (p *Patch) Needs() dataformat.Version {
	needs := p.values.needs()
	if !p.values.fields().Plain() {
		needs = max(needs, dataformat.V2)
	}
	if p.inherited != 0 || p.values.hasValueOfFormat3() {
		needs = max(needs, dataformat.V3)
	}
	for i := range options {
		if p.named.has(1 << i) {
			needs = max(needs, options[i].since)
		}
	}
	return needs
}

// hasValueOfFormat3 reports whether an option of an earlier data format has a value that came with data format 3.
func (r *Rule) hasValueOfFormat3() bool {
	fields := r.fields()
	return fields.Sited() || fields.Weekly() || r.reset == serial.Weekly || r.alphabet.choice >= serial.Consonants
}

// ZonesNamedBy lists the ZONEs that an operation gives to rules. The operation must be well formed.
func ZonesNamedBy(o *op.Op) (zones []string) {
	switch o.Kind {
	case op.KindRuleSet:
		if patch, _ := DecodePatch(o.Arg, dataformat.Newest()); patch.values.Zone != "" {
			return []string{patch.values.Zone}
		}
	case op.KindConfigure:
		edits, _ := op.DecodeEdits(o.Arg)
		for i := range edits.Rules {
			zones = append(zones, ZonesNamedBy(&edits.Rules[i])...)
		}
	default:
	}
	return zones
}

// Op returns the operation that applies the patch to the rule of a pattern.
func (p *Patch) Op(pattern []byte) op.Op { return op.RuleSet(pattern, p.Encode()) }

// bindKey makes a {key} in the patch's FORMAT stand for the part of a key that the pattern's * matches.
func (p *Patch) bindKey(pattern patterns.Pattern) {
	if pattern.Wild && p.values.fields().Keyed() {
		p.values.KeyPart = serial.KeyPart{Prefix: uint64(len(pattern.Prefix)), Suffix: uint64(len(pattern.Suffix))}
	}
}

func (p *Patch) copyTo(r *Rule) {
	for i := range options {
		if p.named.has(1 << i) {
			options[i].copy(r, &p.values)
		}
	}
}
