package rule

import (
	"slices"
	"strings"

	"github.com/incrd/incrd/internal/codec"
)

// An optionSet has one bit for each row of options, by index.
type optionSet uint64

var (
	allOptions = optionSet(1)<<len(options) - 1

	modeOption      = optionNamed("MODE")
	stepOption      = optionNamed("STEP")
	incrementOption = optionNamed("INCREMENT")
	offsetOption    = optionNamed("OFFSET")
	startOption     = optionNamed("START")
	createOption    = optionNamed("CREATE")
	rewindOption    = optionNamed("REWIND")
	protectOption   = optionNamed("PROTECT")
	formatOption    = optionNamed("FORMAT")
	secretOption    = optionNamed("SECRET")
	ledgerOption    = optionNamed("LEDGER")
	pausedOption    = optionNamed("PAUSED")
	tallyOption     = optionNamed("TALLY")
)

func optionNamed(name string) optionSet {
	return 1 << slices.IndexFunc(options, func(o option) bool { return o.name == name })
}

// has reports whether the set has any of some options.
func (s optionSet) has(options optionSet) bool { return s&options != 0 }

// when returns s if the condition is true, and otherwise the empty set.
func (s optionSet) when(condition bool) optionSet { return s * optionSet(codec.Bit(condition)) }

func (s optionSet) names() (names []string) {
	for i := range options {
		if s.has(1 << i) {
			names = append(names, options[i].name)
		}
	}
	return names
}

func (s optionSet) String() string { return strings.Join(s.names(), ", ") }

// differences returns the options in whose values two rules differ.
func (r *Rule) differences(other *Rule) (set optionSet) {
	for i := range options {
		if !options[i].same(r, other) {
			set |= 1 << i
		}
	}
	return set
}

// Named lists in lower case the options that the rule does not inherit. The bool is false before data format 3.
func (r *Rule) Named() ([]string, bool) {
	return strings.Fields(strings.ToLower(strings.Join(r.named.names(), " "))), r.inherits
}
