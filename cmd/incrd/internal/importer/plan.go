package importer

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/site"
)

const (
	// maxKeyBytes is the server's limit, checked here so that a long key stops an import before it starts.
	maxKeyBytes = op.MaxKeyBytes
	// maxEntries bounds the memory of a plan.
	maxEntries = 20_000_000
)

// A plan is everything that one import writes, with each key once.
type plan struct {
	counters         []counter
	grants           []grant
	warnings, doubts excerpt
	// harmless and excluded count the keys that hold no number, and those that the user has left out.
	harmless, excluded int
	// foreign has the keys that another site alone issues.
	foreign map[string]bool

	// These are the user's choices. match is that for the present source.
	match, prefix string
	ignore        []string
	checking      bool
	// flagsUsed means that some table has had the columns that the flags name.
	flagsUsed bool
	// rules are those of the incrd server, and valueOf looks a key up there.
	rules   *ruleSet
	valueOf func(key string) (int64, error)
	// anyBeside means that some counter has beside set. residues has, for each increment, the offsets that belong to a
	// source or to incrd.
	anyBeside bool
	residues  map[int64]map[int64]bool

	// source counts the sources so far, and found the counters and tokens of the present one.
	source, found int

	margin   int64
	began    time.Time // what lifetimes count from, on the monotonic clock
	expiring bool      // some counter has a lifetime
	periodic bool      // some counter's value is for a named period
	// slowestRead bounds how much too long a lifetime from Redis may be. With fromFile there is no bound, since a file
	// may be of any age.
	slowestRead time.Duration
	fromFile    bool
	index       map[string]int
	granted     map[grant]bool
}

// A counter says that IDs up to and including value may have been issued.
type counter struct {
	key        string
	value      int64
	stride     stride
	lifetimeMS int64 // after plan.began; 0 if the key never expires
	// max is the highest ID that fits the key's column, or 0 if that is unknown or any does.
	max int64
	// beside means that the source's auto-increment may stay in use, since its IDs are in other residues than the
	// key's.
	beside bool
	// origin names what the key was derived from, such as "the table shop.orders". Two origins for one key in one
	// source earn a warning. It is empty where a key may well have several rows.
	origin string
	source int
	// note is nil unless the counter is from incrd's own export. With a {code}, keySum is that of its name there.
	note   *exportNote
	keySum uint32
	// fromRows means that the rows of the key's columns were read, so that they have no ID in this site's share above value.
	fromRows bool
	evidence evidence
}

// A stride is the IDs with id % increment == offset. Zero means that the source does not say.
type stride struct {
	increment, offset int64
}

// A grant lets a token take the IDs of one key.
type grant struct {
	token, key string
}

func newPlan(opts Options) *plan {
	return &plan{
		margin: opts.Margin, match: opts.Match, ignore: opts.Ignore, checking: opts.Check, prefix: opts.Prefix,
		began:    time.Now(),
		rules:    newRuleSet(site.None),
		foreign:  make(map[string]bool),
		residues: make(map[int64]map[int64]bool),
		index:    make(map[string]int),
		granted:  make(map[grant]bool),
	}
}

// ruleOf returns the server's rule for a key of the source, which lacks the prefix.
func (p *plan) ruleOf(key string) *keyRule { return p.rules.covering(p.prefix + key) }

func (p *plan) beginSource(match string) { p.source, p.found, p.match = p.source+1, 0, match }

// sourceIsEmpty reports whether the present source has given nothing, and no doubt may explain that.
func (p *plan) sourceIsEmpty() bool { return p.found == 0 && p.doubts.lines == nil }

// admits is like wants, but counts a key that is left out.
func (p *plan) admits(key string) bool {
	wanted := p.wants(key)
	if !wanted {
		p.excluded++
	}
	return wanted
}

// addCounter adds the margin to c, and keeps the highest counter of each key.
func (p *plan) addCounter(c counter) error {
	if !p.fitsSite(&c) {
		return nil
	}
	if c.value > math.MaxInt64-p.marginOf(c) {
		return fmt.Errorf("%q is at %d, and a margin of %d takes it past the largest 64-bit integer; use a smaller --margin",
			c.key, c.value, p.margin)
	}
	if err := p.checkMargin(c); err != nil {
		return err
	}
	c.value, c.source = c.value+p.marginOf(c), p.source
	p.found++
	p.expiring = p.expiring || c.lifetimeMS != 0
	p.periodic = p.periodic || c.note != nil && c.note.period != ""

	i, seen := p.index[c.key]
	if !seen {
		p.index[c.key] = len(p.counters)
		p.counters = append(p.counters, c)
		return p.checkSize()
	}
	old := p.counters[i]
	merged, err := p.merge(old, c)
	p.counters[i] = merged
	return err
}

// merge joins two rows of one key. Tinyid on several databases gives each the same delta and a remainder of its own.
// Above the highest row any of those remainders is free, whereas dropping the stride could collide with a database that
// stays in service.
func (p *plan) merge(a, b counter) (counter, error) {
	if b.value > a.value {
		a, b = b, a
	}
	a.max, a.beside, a.evidence = schema.LowerMax(a.max, b.max), a.beside && b.beside, min(a.evidence, b.evidence)
	if a.source == b.source && a.origin != b.origin && a.origin != "" && b.origin != "" {
		p.warnf("%q comes from both %s and %s; the former's value is taken, since it is not the lower", a.key, a.origin, b.origin)
	}
	if a.note == nil {
		a.note, a.keySum, b.note, b.keySum = b.note, b.keySum, nil, 0
	}
	// A row without a note counts for the present period, which an exported one may not.
	if a.note != nil && (a.note != b.note || a.keySum != b.keySum) && (b.note != nil || a.note.period != "") {
		return a, fmt.Errorf("the rows of %q differ in their %s, so neither stands for the other; import their files one at a time", a.key, noteColumn)
	}
	// A key that expired while either source's lived on would start again.
	if a.lifetimeMS != 0 && (b.lifetimeMS == 0 || b.lifetimeMS > a.lifetimeMS) {
		a.lifetimeMS = b.lifetimeMS
	}
	switch {
	case a.stride == stride{}:
		a.stride = b.stride
	case b.stride == stride{} || b.stride == a.stride:
	case a.stride.increment != b.stride.increment:
		return a, fmt.Errorf("the rows of %q disagree on delta (%d and %d); give them all the delta and remainder that incrd is to use",
			a.key, a.stride.increment, b.stride.increment)
	default:
		p.warnf("%q has rows with the remainders %d and %d; the highest row's counts", a.key, a.stride.offset, b.stride.offset)
	}
	return a, nil
}

func (p *plan) addGrant(g grant) error {
	if p.found++; !p.granted[g] {
		p.granted[g] = true
		p.grants = append(p.grants, g)
	}
	return p.checkSize()
}

// finish puts prefix before every key, and sorts the counters. Nothing may be added afterwards.
func (p *plan) finish(prefix string) error {
	p.index, p.granted = nil, nil
	// In key order, a batch touches a few pages of the server's B-tree, not one for each key.
	slices.SortFunc(p.counters, func(a, b counter) int { return strings.Compare(a.key, b.key) })
	if prefix == "" {
		return nil
	}
	prefixed := func(key *string, inPattern bool) error {
		*key = prefix + *key
		switch {
		case len(*key) > maxKeyBytes:
			return fmt.Errorf("with its prefix, the key %.200q is longer than 1 KiB; use a shorter --prefix", *key)
		case inPattern && patterns.Stars(*key) > 0:
			return fmt.Errorf("the rule or token of %q would read the * as a wildcard; use a --prefix without one", *key)
		}
		return nil
	}
	for i, c := range p.counters {
		if err := prefixed(&p.counters[i].key, c.stride.increment > 1); err != nil {
			return err
		}
	}
	for i := range p.grants {
		if err := prefixed(&p.grants[i].key, true); err != nil {
			return err
		}
	}
	return nil
}

// warnOfCase names keys that differ only in case. MySQL's usual collations take
// them for one, so a caller may be spelling its key either way.
func (p *plan) warnOfCase() {
	byLower := make(map[string]string) // only keys with capitals, since p.index has the rest
	for _, c := range p.counters {
		lower := strings.ToLower(c.key)
		if lower == c.key {
			continue
		}
		other, seen := byLower[lower]
		if _, planned := p.index[lower]; planned {
			other, seen = lower, true
		}
		if seen {
			p.warnf("%q and %q differ only in case, and are two counters in incrd; MySQL takes them for the same, so check which one each caller sends",
				other, c.key)
		} else {
			byLower[lower] = c.key
		}
	}
}

func (p *plan) checkSize() error {
	if len(p.counters)+len(p.grants) > maxEntries {
		return fmt.Errorf("the source has more than %d keys; import it in parts", maxEntries)
	}
	return nil
}

// warnf notes a warning, which is printed once all sources have been read.
func (p *plan) warnf(format string, args ...any) {
	p.warnings.add(format, func() string { return fmt.Sprintf(format, args...) })
}
