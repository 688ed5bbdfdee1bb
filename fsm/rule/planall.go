package rule

import (
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/site"
)

// Edits that are safe together may be refused one by one, in every order. So PlanAll builds the table that all of them
// leave, and makes the checks of PlanSet and PlanDelete between the present table and that one.

// A rewrite is a PlanAll in progress.
type rewrite struct {
	*Planner
	next *Table
	// edited has the patterns that the edits name, and resumed those for which they name PAUSED no.
	edited, resumed patterns.Table[bool]
	change          *Change
}

// PlanAll plans a number of op.KindRuleSet and op.KindRuleDel as one change, after which the cluster has the site home.
// within must cover their patterns. An error that is about one rule begins with its op.Subject.
func (p *Planner) PlanAll(edits []op.Op, home site.Site, within patterns.Pattern) (*Change, error) {
	if !p.MayLookAt(p.Table.rules.Len()) {
		return nil, ErrTooManyScans
	}
	w := &rewrite{Planner: p, next: NewTable(home), change: &Change{Within: within}}
	w.change.After = func(key []byte, _ *Rule) *Rule { return w.next.Match(key) }
	w.next.Set(p.Table.All()...)
	for i := range edits {
		if err := w.edit(&edits[i]); err != nil {
			return nil, about(string(edits[i].Key), err)
		}
	}
	for _, step := range []func() error{w.checkCounts, w.resolveAll, w.addMoves, w.checkAllOverlaps, w.checkMoves} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return w.change, nil
}

func about(pattern string, err error) error {
	return op.Subject{Section: op.Rules, Name: pattern}.Blame(err)
}

// edit changes which rules the next table has, and what they name. resolveAll gives them their other values.
func (w *rewrite) edit(o *op.Op) error {
	old, existed := w.next.Get(string(o.Key))
	if existed {
		w.edited.Set(old.ParsedPattern(), true)
	}
	if o.Kind == op.KindRuleDel {
		if existed {
			w.next.Delete(old)
		}
		return nil
	}
	patch, err := DecodePatch(o.Arg, w.DataFormat)
	if err != nil {
		return op.Refuse(op.Invalid, err.Error())
	}
	pattern, rule := patterns.Parse(string(o.Key)), new(Default)
	if existed {
		*rule = *old
	} else if err := CheckStars(string(o.Key), w.DataFormat); err != nil {
		return err
	}
	patch.bindKey(pattern)
	patch.copyTo(rule)
	rule.Pattern, rule.infix = pattern.String(), pattern.Infix()
	rule.inherits, rule.named = true, rule.named&^patch.inherited|patch.named
	w.next.Set(rule)
	w.edited.Set(pattern, true)
	if patch.named.has(pausedOption) && !rule.pause.on {
		w.resumed.Set(pattern, true)
	}
	return nil
}

func (w *rewrite) checkCounts() error {
	switch {
	case w.Unlimited:
	case w.next.rules.Len() > maxRules:
		return errTooManyRules
	case w.next.rules.Infixes() > maxInfixRules:
		return errTooManyInfixRules
	}
	return nil
}

// covers reports whether one of some patterns is, or covers, the pattern of a rule.
func covers(some *patterns.Table[bool], r *Rule) bool {
	same, _ := some.Get(r.ParsedPattern())
	around, _ := some.Around(r.ParsedPattern())
	return same || around
}

// resolveAll gives each rule that may have changed its inherited values, and notes those that differ as written.
func (w *rewrite) resolveAll() error {
	affected := slices.DeleteFunc(w.next.All(), func(r *Rule) bool { return w.next.home == w.Table.home && !covers(&w.edited, r) })
	if !w.MayLookAt(resolveRows * len(affected)) {
		return ErrTooManyScans
	}
	// Wider rules come first, so that a mistake is blamed on its own rule and not on one that inherits it.
	slices.SortStableFunc(SortByPattern(affected), func(a, b *Rule) int { return a.ParsedPattern().CompareRank(b.ParsedPattern()) })
	named, resolver := &editedTable{table: w.next}, *w.Planner
	resolver.Table = w.next
	for _, rule := range affected {
		next, err := resolver.resolve(named.ancestryOf(rule))
		if err != nil {
			return about(rule.Pattern, op.Refuse(op.Invalid, err.Error()))
		}
		if old := w.Table.sameAs(next); old != nil && old.named == next.named && old.home == next.home && old.differences(next) == 0 {
			next = old
		} else {
			w.change.Written = append(w.change.Written, next)
		}
		w.next.Set(next)
	}
	return nil
}

// sameAs returns the table's rule for the same keys as r, or nil.
func (t *Table) sameAs(r *Rule) *Rule {
	same, _ := t.rules.Get(r.ParsedPattern())
	return same
}

// addMoves lists the moves of the written rules' keys, and of the keys of rules that are gone.
func (w *rewrite) addMoves() error {
	change := w.change
	if w.next.home != w.Table.home {
		change.Moves = append(change.Moves, Move{DefaultAt(w.Table.home), DefaultAt(w.next.home)})
	}
	for _, rule := range change.Written {
		if old := w.Table.sameAs(rule); old != nil {
			change.Moves = append(change.Moves, Move{old, rule})
		} else if err := w.addRivals(change, w.Table, rule.ParsedPattern(), func(other *Rule) Move { return Move{other, rule} }); err != nil {
			return err
		}
	}
	for _, old := range SortByPattern(slices.DeleteFunc(w.Table.All(), func(r *Rule) bool { return w.next.sameAs(r) != nil })) {
		change.Deleted = append(change.Deleted, old)
		if err := w.addRivals(change, w.next, old.ParsedPattern(), func(other *Rule) Move { return Move{old, other} }); err != nil {
			return err
		}
	}
	return nil
}

// checkAllOverlaps is checkOverlaps for the next table. As there, a loss that the present table has too is accepted.
func (w *rewrite) checkAllOverlaps() error {
	before, after := &editedTable{table: w.Table}, &editedTable{table: w.next}
	for _, rule := range w.change.Written {
		others, looked := w.next.rules.Overlapping(rule.ParsedPattern())
		if !w.MayLookAt(looked + resolveRows*len(others)) {
			return ErrTooManyScans
		}
		for _, other := range SortByPattern(others) {
			winner, loser := rule, other
			if other.ParsedPattern().Outranks(rule.ParsedPattern()) {
				winner, loser = other, rule
			}
			lost := after.lostTo(winner, loser)
			if oldWinner, oldLoser := w.Table.sameAs(winner), w.Table.sameAs(loser); oldWinner != nil && oldLoser != nil {
				lost &^= before.lostTo(oldWinner, oldLoser) &^ oldWinner.differences(winner) &^ oldLoser.differences(loser)
			}
			if lost != 0 {
				return about(winner.Pattern, refuseLoss(winner, loser, lost))
			}
		}
	}
	return nil
}

// checkMoves refuses the moves that are unsafe whichever keys exist. A pause ends only where an edit says so, since a
// file that leaves PAUSED out may be older than the pause.
func (w *rewrite) checkMoves() error {
	resumed := slices.DeleteFunc(slices.Clone(w.change.Moves), func(m Move) bool {
		return !m.resumes() || !m.To.IsDefault() && covers(&w.resumed, m.To)
	})
	if len(resumed) > 0 {
		return about(slices.MinFunc(resumed, compareMoves).From.Pattern,
			refuse(op.UnsafeChange, "its keys are paused, and would issue again; name PAUSED yes or, once they have all been raised, PAUSED no"))
	}
	if m, err := w.unsafeTakeover(w.change); err != nil {
		return about(w.change.Culprit(m), err)
	}
	return nil
}
