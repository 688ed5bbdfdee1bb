// Package rule is the language of rules: the options that say how the keys of a
// pattern count, how rules inherit them, and which changes of rules are safe.
// It knows no counters and does no I/O. Logs replay through it, so what a
// released format makes of a change must stay the same.
package rule

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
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
	Strict            bool // only op.KindRaise creates a key; Explicit is set too
	Rewind            Rewind
	Format, Zone      string

	// infix means that the * is before the Pattern's end. Without it, only a final one is a wildcard.
	infix bool

	// KeyPart is what the * matched in the pattern that Format was set for. A copy of the
	// rule keeps it, so a tenant's IDs stay as they are when it gets a rule of its own.
	KeyPart   serial.KeyPart
	reset     serial.Reset
	yearStart serial.YearStart
	alphabet  serial.Alphabet
	secret    string
	pause     pause
	Ledger    Retention
	// protectAuto is PROTECT auto. With neither it nor Protect, the option is no.
	protectAuto, tally bool
	// inherits is set from format 3 on. The rule then has the named options of its own, and follows others in the rest.
	inherits bool
	named    optionSet

	// These follow from the others. encodedSpec is set only with a {code}.
	Template    serial.Template
	encodedSpec string
}

// A pause keeps a rule's keys from issuing.
type pause struct {
	on bool
	// waivedFloor names the floor of a restore that has held the keys, by State.floors. It does not apply to
	// them. Only the release of format 2 sets it.
	waivedFloor int64
}

func (r *Rule) Spec() serial.Spec {
	return serial.Spec{Format: r.Format, KeyPart: r.KeyPart, Reset: r.reset, YearStart: r.yearStart, Alphabet: r.alphabet, Secret: r.secret}
}

func (r *Rule) compile() (err error) {
	spec := r.Spec()
	r.Template, err = serial.Compile(spec)
	r.encodedSpec = ""
	if r.Template.Coded() {
		r.encodedSpec = spec.Encode()
	}
	return err
}

var Default = Rule{Pattern: "*", Increment: 1, Max: math.MaxInt64, Zone: "UTC"}

func (r *Rule) ParsedPattern() patterns.Pattern {
	if r.infix {
		return patterns.Parse(r.Pattern)
	}
	return patterns.ParseFinal(r.Pattern)
}

// Literal reports whether the rule is that of one key, although its Pattern would be
// a wider one if it were set today.
func (r *Rule) Literal() bool { return r.ParsedPattern() != patterns.Parse(r.Pattern) }

// SameIDs reports whether two rules have the same stride and end, and both issue or neither.
func (r *Rule) SameIDs(other *Rule) bool {
	return r.Increment == other.Increment && r.Offset == other.Offset && r.Last() == other.Last() && r.pause.on == other.pause.on
}

// Cached reports whether the leader may serve the rule's keys from range leases.
func (r *Rule) Cached() bool {
	return r.Mode == Ordered && !r.Template.Dated() && !r.pause.on && !r.tally
}

// Exact reports whether the rule's keys must never skip a number. A tally that did would count what has not happened.
func (r *Rule) Exact() bool { return r.Mode == Gapless || r.tally }

// Hides reports whether an operation would show a number that the rule's {code} is there to hide.
func (r *Rule) Hides(o *op.Op) bool { return o.Has(op.Undisguised) && r.Template.Coded() }

// Gapless reports whether the rule's keys are IDs of which each must be accounted for.
func (r *Rule) Gapless() bool { return r.Mode == Gapless && !r.tally }

// Tally reports whether the rule's keys count something other than IDs.
func (r *Rule) Tally() bool { return r.tally }

func (r *Rule) MayRewind() bool { return r.Rewind == RewindAllow || r.tally }

// ProtectsSequences reports whether PROTECT auto has a say, from format 3 on. It counts the end of a sequence as a rewind.
func (r *Rule) ProtectsSequences() bool {
	return (r.protectAuto || r == &Default) && !r.MayRewind()
}

// SecretID tells the SECRET of a {code} from others without revealing it. It is empty without a {code}.
func (r *Rule) SecretID() string {
	if !r.Template.Coded() {
		return ""
	}
	sum := sha256.Sum256([]byte("the id of a secret " + r.secret))
	return hex.EncodeToString(sum[:8])
}

// Paused reports whether the rule's keys issue nothing.
func (r *Rule) Paused() bool { return r.pause.on }

// KeepsAlive reports whether the rule's keys can neither be deleted nor expire.
func (r *Rule) KeepsAlive() bool { return r.Protect || r.Ledger != NoLedger }

// Dated reports whether the rule's IDs show a date, with which their numbering may restart.
func (r *Rule) Dated() bool { return r.Template.Dated() }

// Issue is a key's number as an op.KindNext answers it, under a rule that is not dated. It leaves
// a {code} to be encrypted by whoever gets the result, so that no lock need be held for that.
func (r *Rule) Issue(key []byte, n int64) op.Issue {
	if r.encodedSpec != "" {
		return op.Issue{Last: n, Step: r.Increment, Spec: r.encodedSpec}
	}
	return op.Issue{Last: n, Step: r.Increment, Text: r.Template.Render(key, 0, n)}
}

// Last is the highest number that a key can issue.
func (r *Rule) Last() int64 {
	if r.Template.Coded() {
		return min(r.Max, r.Template.Last())
	}
	return min(r.Max, r.widthLimit())
}

// widthLimit is the last number of a width that is a MAX, or the highest of all numbers.
func (r *Rule) widthLimit() int64 {
	if last := r.Template.Cap(); r.inherits && last != 0 {
		return last
	}
	return math.MaxInt64
}

// Following returns the first ID above value, and how many IDs remain from there on.
func (r *Rule) Following(value int64) (first, available int64) {
	return r.FollowingUpTo(value, r.Last())
}

func (r *Rule) FollowingUpTo(value, last int64) (first, available int64) {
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
	case r.Mode == Local && r.Template.Dated():
		return errors.New("a FORMAT with a date cannot have MODE local; use MODE ordered or gapless")
	case r.Ledger != NoLedger && r.Mode != Gapless:
		return errors.New("a LEDGER needs MODE gapless, since the other modes skip numbers; set that too, or LEDGER no")
	case r.tally && (r.Mode == Local || r.Format != "" || r.KeepsAlive()):
		return errors.New("TALLY yes is for keys that are not IDs, so it cannot go with MODE local, a FORMAT, a LEDGER or PROTECT yes; name TALLY no for these keys")
	case !r.HasStart:
		return nil
	case r.Template.Coded() && (r.Start < 0 || r.Start > r.Template.Last()):
		return fmt.Errorf("START must be from 0 to %d, the numbers that this {code} has", r.Template.Last())
	case r.Start > r.widthLimit():
		return fmt.Errorf("START must be at most %d, since a longer number could be another key's ID; widen {n:width}", r.widthLimit())
	}
	if _, available := r.Following(r.Start - 1); available == 0 {
		return fmt.Errorf("no ID lies between START %d and MAX %d; lower START or raise MAX", r.Start, r.Max)
	}
	return nil
}

// PeriodLength is about how long numbering runs before it restarts, or 0 if it never does.
func (r *Rule) PeriodLength() time.Duration { return r.Template.PeriodLength() }

// Origin is the value that a key counts up from, floors aside.
func (r *Rule) Origin() int64 {
	if r.HasStart {
		return r.Start - 1
	}
	return 0
}

// MeansIDs reports whether a rule shows that its keys are no tallies.
func (r *Rule) MeansIDs() bool { return r.Mode != Ordered || r.Format != "" || r.Protect }

// WaivesFloor reports whether the rule's keys are exempt from a floor, given by the count of floors
// that the store has had. Only a restore by the release of format 2 has written such a rule.
func (r *Rule) WaivesFloor(floors int64) bool { return floors != 0 && r.pause.waivedFloor == floors }
