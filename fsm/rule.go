package fsm

import (
	"crypto/sha256"
	"encoding/hex"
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
	infix bool

	// keyPart is what the * matched in the pattern that Format was set for. A copy of the
	// rule keeps it, so a tenant's IDs stay as they are when it gets a rule of its own.
	keyPart   serial.KeyPart
	reset     serial.Reset
	yearStart serial.YearStart
	alphabet  serial.Alphabet
	secret    string
	pause     pause
	ledger    retention
	// protectAuto is PROTECT auto. With neither it nor Protect, the option is no.
	protectAuto, tally bool
	// inherits is set from format 3 on. The rule then has the named options of its own, and follows others in the rest.
	inherits bool
	named    optionSet

	// These follow from the others. encodedSpec is set only with a {code}.
	template    serial.Template
	encodedSpec string
}

// A pause keeps a rule's keys from issuing.
type pause struct {
	on bool
	// waivedFloor names the floor of a restore that has held the keys, by State.floors. It does not apply to
	// them. Only the release of format 2 sets it.
	waivedFloor int64
}

func (r *Rule) spec() serial.Spec {
	return serial.Spec{Format: r.Format, KeyPart: r.keyPart, Reset: r.reset, YearStart: r.yearStart, Alphabet: r.alphabet, Secret: r.secret}
}

func (r *Rule) compile() (err error) {
	spec := r.spec()
	r.template, err = serial.Compile(spec)
	r.encodedSpec = ""
	if r.template.Coded() {
		r.encodedSpec = spec.Encode()
	}
	return err
}

var defaultRule = Rule{Pattern: "*", Increment: 1, Max: math.MaxInt64, Zone: "UTC"}

func (r *Rule) pattern() patterns.Pattern {
	if r.infix {
		return patterns.Parse(r.Pattern)
	}
	return patterns.ParseFinal(r.Pattern)
}

// Literal reports whether the rule is that of one key, although its Pattern would be
// a wider one if it were set today.
func (r *Rule) Literal() bool { return r.pattern() != patterns.Parse(r.Pattern) }

// sameIDs reports whether two rules have the same stride and end, and both issue or neither.
func (r *Rule) sameIDs(other *Rule) bool {
	return r.Increment == other.Increment && r.Offset == other.Offset && r.last() == other.last() && r.pause.on == other.pause.on
}

// Cached reports whether the leader may serve the rule's keys from range leases.
func (r *Rule) Cached() bool {
	return r.Mode == Ordered && !r.template.Dated() && !r.pause.on && !r.tally
}

// Exact reports whether the rule's keys must never skip a number. A tally that did would count what has not happened.
func (r *Rule) Exact() bool { return r.Mode == Gapless || r.tally }

// Hides reports whether an operation would show a number that the rule's {code} is there to hide.
func (r *Rule) Hides(op *Op) bool { return op.Has(Undisguised) && r.template.Coded() }

// Gapless reports whether the rule's keys are IDs of which each must be accounted for.
func (r *Rule) Gapless() bool { return r.Mode == Gapless && !r.tally }

// Tally reports whether the rule's keys count something other than IDs.
func (r *Rule) Tally() bool { return r.tally }

func (r *Rule) mayRewind() bool { return r.Rewind == RewindAllow || r.tally }

// protectsSequences reports whether PROTECT auto has a say, from format 3 on. It counts the end of a sequence as a rewind.
func (r *Rule) protectsSequences() bool {
	return (r.protectAuto || r == &defaultRule) && !r.mayRewind()
}

// SecretID tells the SECRET of a {code} from others without revealing it. It is empty without a {code}.
func (r *Rule) SecretID() string {
	if !r.template.Coded() {
		return ""
	}
	sum := sha256.Sum256([]byte("the id of a secret " + r.secret))
	return hex.EncodeToString(sum[:8])
}

// Paused reports whether the rule's keys issue nothing.
func (r *Rule) Paused() bool { return r.pause.on }

// keepsAlive reports whether the rule's keys can neither be deleted nor expire.
func (r *Rule) keepsAlive() bool { return r.Protect || r.ledger != noLedger }

// Dated reports whether the rule's IDs show a date, with which their numbering may restart.
func (r *Rule) Dated() bool { return r.template.Dated() }

// Issue is a key's number as an OpNext answers it, under a rule that is not dated. It leaves
// a {code} to be encrypted by whoever gets the result, so that no lock need be held for that.
func (r *Rule) Issue(key []byte, n int64) Issue {
	if r.encodedSpec != "" {
		return Issue{Last: n, Step: r.Increment, Spec: r.encodedSpec}
	}
	return Issue{Last: n, Step: r.Increment, Text: r.template.Render(key, 0, n)}
}

// last is the highest number that a key can issue.
func (r *Rule) last() int64 {
	if r.template.Coded() {
		return min(r.Max, r.template.Last())
	}
	return min(r.Max, r.cap())
}

// cap is the last number of a width that is a MAX, or the highest of all numbers.
func (r *Rule) cap() int64 {
	if last := r.template.Cap(); r.inherits && last != 0 {
		return last
	}
	return math.MaxInt64
}

// Following returns the first ID above value, and how many IDs remain from there on.
func (r *Rule) Following(value int64) (first, available int64) {
	return r.followingUpTo(value, r.last())
}

func (r *Rule) followingUpTo(value, last int64) (first, available int64) {
	if value >= last {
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
	room := uint64(last - value) // exact even where the difference overflows int64
	if room < uint64(gap) {
		return 0, 0
	}
	return value + gap, int64(min((room-uint64(gap))/uint64(r.Increment), math.MaxInt64-1)) + 1
}

// validate checks how the options combine, and parses the format.
func (r *Rule) validate() error {
	if err := r.compile(); err != nil {
		return err
	}
	switch {
	case r.Increment < 1 || r.Offset < 0 || r.Step < 0 || r.Start == math.MinInt64:
		return errors.New("INCREMENT, OFFSET, STEP or START is out of range")
	case r.Mode == Local && r.template.Dated():
		return errors.New("a FORMAT with a date cannot have MODE local; use MODE ordered or gapless")
	case r.ledger != noLedger && r.Mode != Gapless:
		return errors.New("a LEDGER needs MODE gapless, since the other modes skip numbers; set that too, or LEDGER no")
	case r.tally && (r.Mode == Local || r.Format != "" || r.keepsAlive()):
		return errors.New("TALLY yes is for keys that are not IDs, so it cannot go with MODE local, a FORMAT, a LEDGER or PROTECT yes; name TALLY no for these keys")
	case !r.HasStart:
		return nil
	case r.template.Coded() && (r.Start < 0 || r.Start > r.template.Last()):
		return fmt.Errorf("START must be from 0 to %d, the numbers that this {code} has", r.template.Last())
	case r.Start > r.cap():
		return fmt.Errorf("START must be at most %d, since a longer number could be another key's ID; widen {n:width}", r.cap())
	}
	if _, available := r.Following(r.Start - 1); available == 0 {
		return fmt.Errorf("no ID lies between START %d and MAX %d; lower START or raise MAX", r.Start, r.Max)
	}
	return nil
}

// These bits are in a rule's mode byte. A format takes a rule with one that it lacks for malformed.
const (
	extended     = 0x80 // the fields of later formats follow
	infixPattern = 0x40
	inheriting   = 0x20 // the named options come last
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
	if r.inherits {
		mode |= inheriting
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
	return b
}

func readRule(r *codec.Reader) Rule {
	pattern, mode := r.Text(), r.Byte()
	rule := Rule{
		Pattern: pattern, infix: mode&infixPattern != 0, Mode: Mode(mode &^ (extended | infixPattern | inheriting)), Rewind: Rewind(r.Byte()),
		Step: r.Int(), Increment: r.Int(), Offset: r.Int(), Start: r.Int(), Max: r.Int(),
		HasStart: r.Bool(), Explicit: r.Bool(), Protect: r.Bool(), Format: r.Text(), Zone: r.Text(),
	}
	if mode&extended != 0 {
		rule = readLaterFields(r, rule)
	}
	if mode&inheriting != 0 {
		rule.inherits, rule.named = true, optionSet(r.Uint())
	}
	if rule.Mode > Local || rule.Rewind > RewindAllow {
		r.Fail()
	}
	_ = rule.compile() // validate reports a bad one
	return rule
}

// DecodeRules reads the result of an OpRuleList.
func DecodeRules(text string) (rules []Rule) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		rules = append(rules, readRule(r))
	}
	return rules
}
