// Package rule is the language of rules: the options that say how the keys of a pattern count, how rules inherit
// options, and which changes of rules are safe. The package knows no counters and does no I/O. Logs replay through it,
// so the outcome of a change in a released data format must stay the same.
package rule

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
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

// A Rule has every option of the keys that match its pattern. A rule in a Table is shared, and must not be modified.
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

	// infix means that Pattern has a wildcard before its end. Otherwise only a final * is a wildcard.
	infix bool

	// KeyPart is what the * matched in the pattern that Format was set for. Rules that copy or inherit the Format keep
	// its KeyPart, so a tenant's IDs stay the same when the tenant gets a rule of its own.
	KeyPart   serial.KeyPart
	reset     serial.Reset
	yearStart serial.YearStart
	alphabet  alphabet
	secret    string
	pause     pause
	Ledger    Retention
	Site      SiteChoice
	// home is the cluster's site, and no option.
	home site.Site
	// protectAuto is PROTECT auto. If Protect is false too, the option is PROTECT no.
	protectAuto, tally bool
	// inherits is set from data format 3 on. The rule then owns the named options, and inherits the rest.
	inherits bool
	named    optionSet

	// compile derives these fields. encodedSpec is set only with a {code}, and formatWithSite only with a {site}.
	Template                    serial.Template
	encodedSpec, formatWithSite string
}

// An alphabet is the option ALPHABET. Only serial.Own has symbols.
type alphabet struct {
	choice  serial.Alphabet
	symbols string
}

// A pause keeps a rule's keys from issuing.
type pause struct {
	on bool
	// waivedFloor exempts the rule's keys from the floor of the restore that paused them. The value is the store's
	// count of floors at that restore. Only the release of data format 2 sets the field.
	waivedFloor int64
}

// Spec returns the options that decide how the rule's IDs are written.
func (r *Rule) Spec() serial.Spec {
	return serial.Spec{
		Format: cmp.Or(r.formatWithSite, r.Format), KeyPart: r.KeyPart, Reset: r.reset, YearStart: r.yearStart,
		Alphabet: r.alphabet.choice, Symbols: r.alphabet.symbols, Secret: r.secret,
	}
}

func (r *Rule) compile() (err error) {
	r.formatWithSite = ""
	if r.home != site.None && r.fields().Sited() {
		r.formatWithSite = serial.WithSite(r.Format, r.home.Number())
	}
	spec := r.Spec()
	r.Template, err = serial.Compile(spec)
	r.encodedSpec = ""
	if r.Template.Coded() {
		r.encodedSpec = spec.Encode()
	}
	return err
}

// Default is the rule of keys that match no pattern, in a cluster without a site. IsDefault recognises Default by
// address, and no code may modify it.
var Default = Rule{Pattern: "*", Increment: 1, Max: math.MaxInt64, Zone: "UTC"}

// ParsedPattern returns the pattern that the rule's keys match.
func (r *Rule) ParsedPattern() patterns.Pattern {
	if r.infix {
		return patterns.Parse(r.Pattern)
	}
	return patterns.ParseFinal(r.Pattern)
}

// Literal reports whether the rule matches only one key, although the * in Pattern would be a wildcard if set today.
func (r *Rule) Literal() bool { return r.ParsedPattern() != patterns.Parse(r.Pattern) }

// SameIDs reports whether two rules have the same stride, offset, share and last ID, and are both paused or both not.
func (r *Rule) SameIDs(other *Rule) bool {
	return r.Increment == other.Increment && r.Offset == other.Offset && r.Last() == other.Last() && r.Share() == other.Share() &&
		r.pause.on == other.pause.on
}

// Cached reports whether the leader may serve the rule's keys from range leases.
func (r *Rule) Cached() bool {
	return r.Mode == Ordered && !r.Template.Dated() && !r.pause.on && !r.tally
}

// Exact reports whether the rule's keys must never skip a number. A tally that skipped would overcount.
func (r *Rule) Exact() bool { return r.Mode == Gapless || r.tally }

// Hides reports whether an operation would hand out a number that must not be seen bare: one that a {code} is meant to
// hide, or one that only its {site} makes unique.
func (r *Rule) Hides(o *op.Op) bool {
	return o.Has(op.Undisguised) && r.Template.Coded() ||
		r.ShowsSite() && !o.Has(op.LocalOnly) && (!o.Kind.Formats() || o.Has(op.Undisguised))
}

// Gapless reports whether the rule's keys are sequences in which every number must be accounted for.
func (r *Rule) Gapless() bool { return r.Mode == Gapless && !r.tally }

// Tally reports whether the rule's keys count something other than IDs.
func (r *Rule) Tally() bool { return r.tally }

// MayRewind reports whether the rule's counters may go down.
func (r *Rule) MayRewind() bool { return r.Rewind == RewindAllow || r.tally }

// ProtectsSequences reports whether PROTECT auto applies, which treats deleting a sequence as a rewind. Callers check
// that data format 3 is active.
func (r *Rule) ProtectsSequences() bool {
	return (r.protectAuto || r.IsDefault()) && !r.MayRewind()
}

// SecretID identifies the SECRET of a {code} without revealing it. Without a {code}, the result is empty.
func (r *Rule) SecretID() string {
	if !r.Template.Coded() {
		return ""
	}
	return hex.EncodeToString(r.secretSum()[:secretIDBytes])
}

const secretIDBytes = 8

func (r *Rule) secretSum() []byte {
	sum := sha256.Sum256([]byte("the id of a secret " + r.secret))
	return sum[:]
}

// Paused reports whether the rule's keys issue nothing.
func (r *Rule) Paused() bool { return r.pause.on }

// KeepsAlive reports whether the rule's keys can neither be deleted nor expire.
func (r *Rule) KeepsAlive() bool { return r.Protect || r.Ledger != NoLedger }

// Dated reports whether the rule's IDs show a date, in which case numbering may restart.
func (r *Rule) Dated() bool { return r.Template.Dated() }

// Issue returns the answer of an op.KindNext for number n, under a rule that is not dated. A {code} is left for the
// receiver of the result to encrypt, so that the cipher runs under no lock.
func (r *Rule) Issue(key []byte, n int64) op.Issue {
	if r.encodedSpec != "" {
		return op.Issue{Last: n, Step: r.Increment, Spec: r.encodedSpec}
	}
	return op.Issue{Last: n, Step: r.Increment, Text: r.Template.Render(key, 0, n)}
}

// Last is the highest number that a key can issue in this cluster.
func (r *Rule) Last() int64 { return min(r.LastAnywhere(), r.Share().Last) }

// LastAnywhere is Last without regard to sites.
func (r *Rule) LastAnywhere() int64 {
	if r.Template.Coded() {
		return min(r.Max, r.Template.Last())
	}
	return min(r.Max, r.widthLimit())
}

// widthLimit is the last number that fits {n:width} if a longer number could be another key's ID, or else MaxInt64.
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

// FollowingUpTo is Following for the IDs up to last.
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

// validate checks how the options combine, and compiles the FORMAT.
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
	if _, available := r.FollowingUpTo(r.Start-1, r.LastAnywhere()); available == 0 {
		return fmt.Errorf("no ID lies between START %d and MAX %d; lower START or raise MAX", r.Start, r.Max)
	}
	return nil
}

// Origin is the value that a key counts up from, unless a floor is higher.
func (r *Rule) Origin() int64 {
	var origin int64
	if r.HasStart {
		origin = r.Start - 1
	}
	if r.Shared() {
		return max(origin, r.Share().Origin)
	}
	return origin
}

// MeansIDs reports whether the rule's options show that its keys are IDs and not tallies.
func (r *Rule) MeansIDs() bool { return r.Mode != Ordered || r.Format != "" || r.Protect }

// WaivesFloor reports whether the rule's keys are exempt from the present floor, given the store's count of floors.
func (r *Rule) WaivesFloor(floors int64) bool { return floors != 0 && r.pause.waivedFloor == floors }
