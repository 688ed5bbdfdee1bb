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
	// maxInfixRules bounds a key's look-up, which may take a step for each.
	maxInfixRules = 1000
)

// ErrTooManyScans refuses a change for which its log entry has no work left.
var ErrTooManyScans = op.Refuse(op.OverLimit, "too many flushes and rule changes at once; send them one at a time")

func refuse(cause op.Cause, reason string, args ...any) error {
	return op.Refuse(cause, fmt.Sprintf(reason, args...))
}

// A Planner works out what one operation does to a table of rules. It looks at no
// counter, and changes nothing. Its errors are refusals.
type Planner struct {
	Table *Table
	// DataFormat is the data format of the log entry.
	DataFormat dataformat.Version
	// PatternsFrom visits, in the order of their texts, the patterns that begin with a prefix.
	PatternsFrom func(prefix string, visit func(pattern string))
	// MayLookAt counts work towards the entry's bound, and reports false beyond it.
	MayLookAt func(rules int) bool
	// DefaultSecret is the SECRET of a {code} whose rules name none.
	DefaultSecret func() string
	// Unlimited skips the checks of a new pattern: its stars, and the number of rules.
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
	// A rule that was stored for one key with a * in it gets its wildcard when it is set again.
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
	change := &Change{Within: old.ParsedPattern(), successors: map[*Rule]*Rule{}}
	change.After = func(key []byte, current *Rule) *Rule {
		if current != old {
			return cmp.Or(change.successors[current], current)
		}
		return orDefault(p.Table.rules.MatchBelow(change.Within, key))
	}
	err := p.addRivals(change, func(other *Rule) Move { return Move{old, other} })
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
	return change, err
}

// PatternOf reads the pattern of a rule or a token, which is the Key or the Arg of an
// operation. In format 1, and without the flag Infix, only a final * is a wildcard.
func PatternOf(o *op.Op, text []byte, format dataformat.Version) patterns.Pattern {
	if format > dataformat.V1 && o.Has(op.Infix) {
		return patterns.Parse(string(text))
	}
	return patterns.ParseFinal(string(text))
}

// CheckStars refuses a new pattern that would not match what it seems to. Format 1 allowed it.
func CheckStars(text string, format dataformat.Version) error {
	if format > dataformat.V1 && patterns.Stars(text) > 1 {
		return refuse(op.Invalid, "the pattern %s has more than one *; use one, which may stand for several parts of a key", op.Quote(text))
	}
	return nil
}

func (p *Planner) admitPattern(pattern patterns.Pattern, existed, isNew bool) error {
	switch {
	case !existed && p.Table.rules.Len() >= maxRules:
		return refuse(op.OverLimit, "the limit of %d rules is reached; cover several keys with one prefix pattern", maxRules)
	case isNew && pattern.Infix() && p.Table.rules.Infixes() >= maxInfixRules:
		return refuse(op.OverLimit, "the limit of %d rules with a * before their end is reached; use prefix patterns", maxInfixRules)
	case !existed:
		return CheckStars(pattern.String(), p.DataFormat)
	}
	return nil
}

// A setRequest is what an op.KindRuleSet asks for.
type setRequest struct {
	// rule has the pattern, and is otherwise a copy of old or, if that is nil, of the rule around it.
	rule, old *Rule
	patch     *Patch
	// isNew means that no rule has had the pattern.
	isNew, cascades bool
}

// addOwnMoves adds the moves of the keys that had, or will have, the rule that a change sets.
func (p *Planner) addOwnMoves(change *Change, set setRequest) error {
	rule := change.Written[0]
	if set.old != nil {
		next := rule
		if around := p.Table.around(set.old.ParsedPattern()); around.ParsedPattern().Outranks(change.Within) {
			next = cmp.Or(change.successors[around], around) // the key with a * in it no longer has a rule of its own
		}
		change.replace(set.old, next)
	}
	if !set.isNew {
		return nil
	}
	return p.addRivals(change, func(other *Rule) Move { return Move{other, rule} })
}

// newSetChange begins the change that sets a rule.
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

// addRivals adds a move for each rule that the keys of a change could have without its pattern.
func (p *Planner) addRivals(change *Change, move func(other *Rule) Move) error {
	rivals, looked := p.Table.rules.Rivals(change.Within)
	if looked > 0 && !p.MayLookAt(looked) {
		return ErrTooManyScans
	}
	for _, other := range append(rivals, p.Table.around(change.Within)) {
		change.Moves = append(change.Moves, move(other))
	}
	return nil
}
