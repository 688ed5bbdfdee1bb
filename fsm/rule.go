package fsm

import (
	"errors"
	"fmt"
	"math"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/internal/serial"
)

// A Mode says who serves a key, and what its IDs promise.
type Mode uint8

// The modes. The numbers are part of the store's format.
const (
	Ordered Mode = iota
	Gapless
	Local
)

var modeNames = []string{"ordered", "gapless", "local"}

func (m Mode) String() string { return modeNames[m] }

// A Rewind says what happens to a command that would lower a counter.
type Rewind uint8

// The choices. The numbers are part of the store's format.
const (
	RewindRefuse Rewind = iota
	RewindIgnore
	RewindAllow
)

var rewindNames = []string{"refuse", "ignore", "allow"}

func (r Rewind) String() string { return rewindNames[r] }

// A Rule has every option of the keys that match its pattern.
type Rule struct {
	// Pattern is a key, or has a "*" that stands for any bytes.
	Pattern           string
	Mode              Mode
	Step              int64 // 0 for adaptive
	Increment, Offset int64
	HasStart          bool
	Start             int64
	Max               int64 // math.MaxInt64 when unset
	Explicit, Protect bool
	Strict            bool // only OpRaise creates a key; Explicit is set too
	Rewind            Rewind
	Format, Zone      string

	// infix means that the * is before the Pattern's end. Without it, only a final one is a wildcard.
	infix    bool
	template serial.Template
}

var defaultRule = Rule{Pattern: "*", Increment: 1, Max: math.MaxInt64, Zone: "UTC"}

// Matches reports whether a pattern in which only a final * is a wildcard covers a key.
//
// Deprecated: Use Catalog.Rule and Catalog.Reach.
func Matches(pattern, key string) bool { return patterns.ParseFinal(pattern).Matches(key) }

func (r *Rule) pattern() patterns.Pattern {
	if r.infix {
		return patterns.Parse(r.Pattern)
	}
	return patterns.ParseFinal(r.Pattern)
}

// Literal reports whether the rule is that of one key, although its Pattern would be
// a wider one if it were set today.
func (r *Rule) Literal() bool { return r.pattern() != patterns.Parse(r.Pattern) }

// sameIDs reports whether two rules have the same stride and end.
func (r *Rule) sameIDs(other *Rule) bool {
	return r.Increment == other.Increment && r.Offset == other.Offset && r.Max == other.Max
}

// Cached reports whether the leader may serve the rule's keys from range leases.
func (r *Rule) Cached() bool { return r.Mode == Ordered && !r.template.Dated() }

// Dated reports whether the rule's numbering restarts with the date.
func (r *Rule) Dated() bool { return r.template.Dated() }

// Render writes out an ID of a rule that is not dated.
func (r *Rule) Render(n int64) string { return r.template.Render(0, n) }

// Following returns the first ID above value, and how many IDs remain from there on.
func (r *Rule) Following(value int64) (first, available int64) {
	if value >= r.Max {
		return 0, 0
	}
	residue := value % r.Increment
	if residue < 0 {
		residue += r.Increment
	}
	gap := r.Offset%r.Increment - residue
	if gap <= 0 {
		gap += r.Increment
	}
	room := uint64(r.Max - value) // exact even where the difference overflows int64
	if room < uint64(gap) {
		return 0, 0
	}
	return value + gap, int64(min((room-uint64(gap))/uint64(r.Increment), math.MaxInt64-1)) + 1
}

// validate checks how the options combine, and parses the format.
func (r *Rule) validate() (err error) {
	if r.template, err = serial.Parse(r.Format); err != nil {
		return err
	}
	switch {
	case r.Increment < 1 || r.Offset < 0 || r.Step < 0 || r.Start == math.MinInt64:
		return errors.New("INCREMENT, OFFSET, STEP or START is out of range")
	case r.Mode == Local && r.template.Dated():
		return errors.New("a FORMAT with a date cannot have MODE local; use MODE ordered or gapless")
	case !r.HasStart:
		return nil
	}
	if _, available := r.Following(r.Start - 1); available == 0 {
		return fmt.Errorf("no ID lies between START %d and MAX %d; lower START or raise MAX", r.Start, r.Max)
	}
	return nil
}

// These bits are in a rule's mode byte. Format 1 takes a rule with either for malformed.
const (
	extended     = 0x80 // the fields of later formats follow
	infixPattern = 0x40
)

// append writes format 1's layout, and then each later field that is set. So a
// rule without any reads the same in every format.
func (r *Rule) append(b []byte) []byte {
	mode := byte(r.Mode)
	if r.needs() > Format1 {
		mode |= extended
	}
	if r.infix {
		mode |= infixPattern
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
	return b
}

func readRule(r *codec.Reader) Rule {
	pattern, mode := r.Text(), r.Byte()
	rule := Rule{
		Pattern: pattern, infix: mode&infixPattern != 0, Mode: Mode(mode &^ (extended | infixPattern)), Rewind: Rewind(r.Byte()),
		Step: r.Int(), Increment: r.Int(), Offset: r.Int(), Start: r.Int(), Max: r.Int(),
		HasStart: r.Bool(), Explicit: r.Bool(), Protect: r.Bool(), Format: r.Text(), Zone: r.Text(),
	}
	if mode&extended != 0 {
		rule = readLaterFields(r, rule)
	}
	if rule.Mode > Local || rule.Rewind > RewindAllow {
		r.Fail()
	}
	rule.template, _ = serial.Parse(rule.Format) // validate reports a bad one
	return rule
}

// DecodeRules reads the result of an OpRuleList.
func DecodeRules(text string) (rules []Rule) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		rules = append(rules, readRule(r))
	}
	return rules
}
