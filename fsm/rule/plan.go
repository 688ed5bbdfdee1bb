package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

const (
	maxRules = 100_000
	// maxInfixRules bounds the cost of looking up a key, which may take a step for each infix rule.
	maxInfixRules = 1000
)

// ErrTooManyScans refuses a change whose log entry has spent its budget of scanned rows.
var ErrTooManyScans = op.Refuse(op.OverLimit, "too many flushes and rule changes at once; send them one at a time")

var (
	errTooManyRules      = refuse(op.OverLimit, "the limit of %d rules is reached; cover several keys with one prefix pattern", maxRules)
	errTooManyInfixRules = refuse(op.OverLimit, "the limit of %d rules with a * before their end is reached; use prefix patterns", maxInfixRules)
)

func refuse(cause op.Cause, reason string, args ...any) error {
	return op.Refuse(cause, fmt.Sprintf(reason, args...))
}

// A Planner works out what one operation would do to a table of rules, without looking at counters or changing the
// table. Its errors are op.Refusals, and a Change that comes with an error must not be used.
type Planner struct {
	Table *Table
	// DataFormat is the data format of the log entry.
	DataFormat dataformat.Version
	// PatternsFrom visits, in sorted order, the table's patterns that begin with a prefix.
	PatternsFrom func(prefix string, visit func(pattern string))
	// MayLookAt charges work to the entry's budget, and reports false once the budget is spent. The charges decide
	// which changes are refused, so they must not change within a data format.
	MayLookAt func(rules int) bool
	// DefaultSecret returns the SECRET for a {code} whose rules name none.
	DefaultSecret func() string
	// Unlimited skips the checks of a new pattern: the number of its stars, and the limits on the number of rules.
	Unlimited bool
}

// PlanSet plans an op.KindRuleSet.
func (p *Planner) PlanSet(o *op.Op) (*Change, error) {
	patch, err := DecodePatch(o.Arg, p.DataFormat)
	if err != nil {
		return nil, op.Refuse(op.Invalid, err.Error())
	}
	pattern := PatternOf(o, o.Key, p.DataFormat)
	old, existed := p.Table.Get(string(o.Key))
	if !existed {
		old = p.Table.around(pattern)
	} else if old.infix {
		pattern = old.ParsedPattern()
	}
	// Data format 1 took a pattern with an inner * for a literal key. Setting the rule again makes the * a wildcard.
	isNew := !existed || old.ParsedPattern() != pattern
	if err := p.admitPattern(pattern, existed, isNew); err != nil && !p.Unlimited {
		return nil, err
	}
	patch.bindKey(pattern)
	rule := new(*old)
	rule.Pattern, rule.infix = pattern.String(), pattern.Infix()
	set := setRequest{rule: rule, patch: &patch, isNew: isNew, cascades: o.Has(op.Cascade)}
	if existed {
		set.old = old
	}
	if p.DataFormat < dataformat.V3 {
		return p.planCopying(set)
	}
	return p.planInheriting(set)
}

// PlanDelete plans the deletion of a rule that the table has.
func (p *Planner) PlanDelete(old *Rule) (*Change, error) {
	change := &Change{Within: old.ParsedPattern(), Deleted: []*Rule{old}, successors: map[*Rule]*Rule{}}
	change.After = func(key []byte, current *Rule) *Rule {
		if current != old {
			return cmp.Or(change.successors[current], current)
		}
		return p.Table.orDefault(p.Table.rules.MatchBelow(change.Within, key))
	}
	err := p.addRivals(change, p.Table, change.Within, func(other *Rule) Move { return Move{old, other} })
	if err == nil && p.DataFormat >= dataformat.V3 {
		edited := &editedTable{table: p.Table, replaced: map[*Rule]*Rule{old: nil}}
		if err = p.updateInnerRules(change, edited, old, 0); err == nil {
			err = p.checkOverlaps(change, edited, 0)
		}
	}
	if err == nil && slices.ContainsFunc(change.Moves, Move.resumes) {
		err = refuse(op.UnsafeChange, "refusing to delete the rule %[1]s, whose keys are paused; once they have all been raised: "+
			"SEQ.RULE SET %[1]s PAUSED no", op.Quote(old.Pattern))
	}
	if err == nil {
		_, err = p.unsafeTakeover(change)
	}
	return change, err
}

// PatternOf parses the pattern of a rule or a token, given as the Key or Arg of o. In data format 1, or without the
// flag op.Infix, only a final * is a wildcard.
func PatternOf(o *op.Op, text []byte, format dataformat.Version) patterns.Pattern {
	if format > dataformat.V1 && o.Has(op.Infix) {
		return patterns.Parse(string(text))
	}
	return patterns.ParseFinal(string(text))
}

// CheckStars refuses a new pattern with several stars, since at most one is a wildcard. Data format 1 allowed several.
func CheckStars(text string, format dataformat.Version) error {
	if format > dataformat.V1 && patterns.Stars(text) > 1 {
		return refuse(op.Invalid, "the pattern %s has more than one *; use one, which may stand for several parts of a key", op.Quote(text))
	}
	return nil
}

func (p *Planner) admitPattern(pattern patterns.Pattern, existed, isNew bool) error {
	switch {
	case !existed && p.Table.rules.Len() >= maxRules:
		return errTooManyRules
	case isNew && pattern.Infix() && p.Table.rules.Infixes() >= maxInfixRules:
		return errTooManyInfixRules
	case !existed:
		return CheckStars(pattern.String(), p.DataFormat)
	}
	return nil
}

// A setRequest is what an op.KindRuleSet asks for.
type setRequest struct {
	// rule has the new pattern. Its options are copied from old or, if old is nil, from the rule around the pattern.
	rule, old *Rule
	patch     *Patch
	// isNew means that no stored rule matches the same keys, though old may have the same text.
	isNew, cascades bool
}

// addOwnMoves adds the moves of the keys that had, or will have, the rule being set.
func (p *Planner) addOwnMoves(change *Change, set setRequest) error {
	rule := change.Written[0]
	if set.old != nil {
		next := rule
		if around := p.Table.around(set.old.ParsedPattern()); around.ParsedPattern().Outranks(change.Within) {
			next = cmp.Or(change.successors[around], around) // the literal key with a * no longer has a rule of its own
		}
		change.replace(set.old, next)
	}
	if !set.isNew {
		return nil
	}
	return p.addRivals(change, p.Table, change.Within, func(other *Rule) Move { return Move{other, rule} })
}

// newSetChange starts the Change that sets a rule.
func newSetChange(rule *Rule) *Change {
	change := &Change{Within: rule.ParsedPattern(), Written: []*Rule{rule}, successors: map[*Rule]*Rule{}}
	change.After = func(_ []byte, current *Rule) *Rule {
		if next, ok := change.successors[current]; ok {
			return next
		}
		if current.ParsedPattern().Outranks(change.Within) {
			return current
		}
		return rule
	}
	return change
}

// addRivals adds a move for each rule of a table that a pattern's keys could have if the pattern had no rule.
func (p *Planner) addRivals(change *Change, table *Table, pattern patterns.Pattern, move func(other *Rule) Move) error {
	rivals, looked := table.rules.Rivals(pattern)
	if looked > 0 && !p.MayLookAt(looked) {
		return ErrTooManyScans
	}
	for _, other := range append(rivals, table.around(pattern)) {
		change.Moves = append(change.Moves, move(other))
	}
	return nil
}
