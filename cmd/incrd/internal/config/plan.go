package config

import (
	"errors"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

// A Plan is what it takes to make a cluster match a file.
type Plan struct {
	Differences []Difference
	Edits       op.Edits
	// Kept has what only the cluster has, and a plan that prunes would remove.
	Kept []op.Subject

	wanted []Item
}

// NewPlan compares a cluster with the items of Read. The error joins a Mistake for each fault.
func NewPlan(cluster *fsm.Configuration, written []Item, prune bool) (*Plan, error) {
	p, hashes := new(Plan), map[string]bool{}
	var mistakes []error
	for i := range written {
		item, err := sections[sectionIndex(written[i].Section)].normalize(&written[i], cluster.Site)
		item.Line = written[i].Line
		p.wanted, mistakes = append(p.wanted, item), append(mistakes, err)
		for _, hash := range item.values("sha256") {
			if hashes[hash] {
				mistakes = append(mistakes, item.mistake(item.Line, errors.New("another token has the same sha256; give each a secret of its own")))
			}
			hashes[hash] = true
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	for _, d := range differences(describe(cluster), p.wanted) {
		if d.After == nil {
			if d.Before.isBuiltIn() {
				continue
			} else if !prune && !isRenamed(d.Before, hashes) {
				p.Kept = append(p.Kept, d.Subject)
				continue
			}
			d.After = builtInItem(d.Subject)
		}
		p.Differences = append(p.Differences, d)
		if err := sections[sectionIndex(d.Section)].edit(&p.Edits, d); err != nil {
			mistakes = append(mistakes, d.After.mistake(d.After.Line, err))
		}
	}
	return p, errors.Join(mistakes...)
}

// locate turns the cluster's refusal of the plan into a Mistake, with the line of the item that it blames.
func (p *Plan) locate(refusal error) error {
	mistake := Mistake{Reason: op.Reason(refusal)}
	if i := slices.IndexFunc(p.wanted, func(item Item) bool { return item.BlamedBy(refusal.Error()) }); i >= 0 {
		mistake.Line = p.wanted[i].Line
	}
	return mistake
}
