package rule

import (
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// These bits are in an encoded rule's mode byte. A release that does not know a bit takes the rule for malformed.
const (
	extended     = 0x80 // the fields of later data formats follow
	infixPattern = 0x40
	inheriting   = 0x20 // the named options follow those
	sited        = 0x10 // the cluster's site comes last
)

// Append encodes the rule: the layout of data format 1, and then each later field that is set. So a rule without later
// fields has the same bytes in every data format.
func (r *Rule) Append(b []byte) []byte {
	mode := byte(r.Mode)
	if r.needs() > dataformat.V1 {
		mode |= extended
	}
	if r.infix {
		mode |= infixPattern
	}
	if r.inherits {
		mode |= inheriting
	}
	if r.home != site.None {
		mode |= sited
	}
	b = append(codec.AppendText(b, r.Pattern), mode, byte(r.Rewind))
	for _, n := range [...]int64{r.Step, r.Increment, r.Offset, r.Start, r.Max} {
		b = codec.AppendInt(b, n)
	}
	b = codec.AppendBool(codec.AppendBool(codec.AppendBool(b, r.HasStart), r.Explicit), r.Protect)
	b = codec.AppendText(codec.AppendText(b, r.Format), r.Zone)
	if mode&extended != 0 {
		b = appendLaterFields(b, r)
	}
	if r.inherits {
		b = codec.AppendUint(b, uint64(r.named))
	}
	if r.home != site.None {
		b = append(b, byte(r.home))
	}
	return b
}

// Read reads what Append wrote.
func Read(r *codec.Reader) Rule {
	pattern, mode := r.Text(), r.Byte()
	rule := Rule{
		Pattern: pattern, infix: mode&infixPattern != 0,
		Mode: Mode(mode &^ (extended | infixPattern | inheriting | sited)), Rewind: Rewind(r.Byte()),
		Step: r.Int(), Increment: r.Int(), Offset: r.Int(), Start: r.Int(), Max: r.Int(),
		HasStart: r.Bool(), Explicit: r.Bool(), Protect: r.Bool(), Format: r.Text(), Zone: r.Text(),
	}
	if mode&extended != 0 {
		rule = readLaterFields(r, rule)
	}
	if mode&inheriting != 0 {
		rule.inherits, rule.named = true, optionSet(r.Uint())
	}
	if mode&sited != 0 {
		rule.home = site.Site(r.Byte())
	}
	if rule.Mode > Local || rule.Rewind > RewindAllow || !rule.home.Valid() {
		r.Fail()
	}
	_ = rule.compile() // a bad template is for validate to report
	return rule
}

// DecodeList reads the Text of an op.KindRuleList or an op.KindRuleSet.
func DecodeList(text string) (rules []Rule) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		rules = append(rules, Read(r))
	}
	return rules
}

// needs returns the first data format that can store the rule.
func (r *Rule) needs() dataformat.Version {
	needs := dataformat.V1
	for i := range options {
		if option := &options[i]; option.setLater(r) {
			needs = max(needs, option.fieldSince)
		}
	}
	return needs
}

// appendLaterFields writes the fields that data format 1 lacks, each after its option's index plus 1, and then a 0.
func appendLaterFields(b []byte, r *Rule) []byte {
	for i := range options {
		if option := &options[i]; option.setLater(r) {
			b = option.field.append(append(b, byte(i+1)), r)
		}
	}
	return append(b, 0)
}

func readLaterFields(in *codec.Reader, r Rule) Rule {
	for place := int(in.Byte()); place != 0; place = int(in.Byte()) {
		if place > len(options) || options[place-1].fieldSince <= dataformat.V1 {
			in.Fail()
			break
		}
		options[place-1].field.read(in, &r)
	}
	if r.needs() == dataformat.V1 {
		in.Fail() // Append would not have set the bit extended
	}
	return r
}
