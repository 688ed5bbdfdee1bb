package fsm

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/serial"
)

// A RulePatch is the options that one SEQ.RULE SET names.
type RulePatch struct {
	named  uint64 // one bit for each of ruleOptions
	values Rule
}

// maxStep keeps a fixed range size from spending a counter in a few crashes.
const maxStep = 1 << 40

// ruleOptions says how each option is read and copied. The order is part of the log format.
var ruleOptions = []struct {
	name  string
	parse func(r *Rule, text string) error
	copy  func(to, from *Rule)
}{
	{"MODE", func(r *Rule, text string) error {
		i, err := oneOf("MODE", text, modeNames...)
		r.Mode = Mode(i)
		return err
	}, func(to, from *Rule) { to.Mode = from.Mode }},
	{"STEP", func(r *Rule, text string) (err error) {
		if r.Step = 0; !strings.EqualFold(text, "adaptive") {
			r.Step, err = integer("STEP", text, 1, maxStep)
		}
		return err
	}, func(to, from *Rule) { to.Step = from.Step }},
	{"INCREMENT", func(r *Rule, text string) (err error) {
		r.Increment, err = integer("INCREMENT", text, 1, math.MaxInt64)
		return err
	}, func(to, from *Rule) { to.Increment = from.Increment }},
	{"OFFSET", func(r *Rule, text string) (err error) {
		r.Offset, err = integer("OFFSET", text, 0, math.MaxInt64)
		return err
	}, func(to, from *Rule) { to.Offset = from.Offset }},
	{"START", func(r *Rule, text string) (err error) {
		if r.Start, r.HasStart = 0, !strings.EqualFold(text, "none"); r.HasStart {
			r.Start, err = integer("START", text, -math.MaxInt64, math.MaxInt64)
		}
		return err
	}, func(to, from *Rule) { to.Start, to.HasStart = from.Start, from.HasStart }},
	{"MAX", func(r *Rule, text string) (err error) {
		if r.Max = math.MaxInt64; !strings.EqualFold(text, "none") {
			r.Max, err = integer("MAX", text, 1, math.MaxInt64)
		}
		return err
	}, func(to, from *Rule) { to.Max = from.Max }},
	{"CREATE", func(r *Rule, text string) error {
		i, err := oneOf("CREATE", text, "auto", "explicit")
		r.Explicit = i == 1
		return err
	}, func(to, from *Rule) { to.Explicit = from.Explicit }},
	{"REWIND", func(r *Rule, text string) error {
		i, err := oneOf("REWIND", text, rewindNames...)
		r.Rewind = Rewind(i)
		return err
	}, func(to, from *Rule) { to.Rewind = from.Rewind }},
	{"PROTECT", func(r *Rule, text string) error {
		i, err := oneOf("PROTECT", text, "no", "yes")
		r.Protect = i == 1
		return err
	}, func(to, from *Rule) { to.Protect = from.Protect }},
	{"FORMAT", func(r *Rule, text string) error {
		if r.Format = text; strings.EqualFold(text, "none") {
			r.Format = ""
		}
		_, err := serial.Parse(r.Format)
		return err
	}, func(to, from *Rule) { to.Format = from.Format }},
	{"ZONE", func(r *Rule, text string) error {
		r.Zone = text
		_, err := serial.LoadZone(text)
		return err
	}, func(to, from *Rule) { to.Zone = from.Zone }},
}

func oneOf(option, text string, words ...string) (int, error) {
	if i := slices.Index(words, strings.ToLower(text)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%s must be one of %s", option, strings.Join(words, ", "))
}

func integer(option, text string, lowest, highest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < lowest || n > highest {
		return 0, fmt.Errorf("%s must be an integer from %d to %d", option, lowest, highest)
	}
	return n, nil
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

// Encode gives the Arg of an OpRuleSet.
func (p *RulePatch) Encode() []byte { return p.values.append(codec.AppendUint(nil, p.named)) }

func decodeRulePatch(arg []byte) (RulePatch, error) {
	r := codec.NewReader(arg)
	p := RulePatch{named: r.Uint(), values: readRule(r)}
	return p, r.Err()
}

// PatchedZone returns the zone that an OpRuleSet names, or "".
func PatchedZone(op *Op) string {
	p, _ := decodeRulePatch(op.Arg) // the store refuses a malformed one
	return p.values.Zone
}

func (p *RulePatch) applyTo(r *Rule) {
	for i, option := range ruleOptions {
		if p.named&(1<<i) != 0 {
			option.copy(r, &p.values)
		}
	}
}
