package fsm

import (
	"maps"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// An op.KindConfigure edits any number of rules, generators and tokens, wholly or not at all. It first plans every
// part, which writes nothing. Its rules then go through admitChange like those of any rule change, with a survey if
// they bear on many keys. Only after that is anything else written. A dry run makes the same plan on a frozen view.

// A configPlan is an op.KindConfigure that only its counters can still refuse.
type configPlan struct {
	rules   *rule.Change
	commits []func()
}

func (t *txn) configure(o *op.Op) op.Result {
	plan, res := t.planConfigure(o)
	if res.Code == op.OK {
		res = t.admitChange(o, plan.rules)
	}
	if res.Code != op.OK {
		return res
	}
	t.saveRules(plan.rules.Written, plan.rules.Deleted...)
	for _, commit := range plan.commits {
		commit()
	}
	res.Text = withinHours(plan.rules.Written)
	return res.WithEpoch(t.state.Epoch)
}

// tryConfigure answers what configure would answer now, other than for lack of disk.
func (t *txn) tryConfigure(o *op.Op) op.Result {
	plan, res := t.planConfigure(o)
	if res.Code != op.OK || !plan.rules.BearsOnKeys() {
		return res
	}
	in := t.inspectionOfChange(o, plan.rules)
	t.scanCounters(in.within.Prefix, "", func(c *counter) bool {
		if t.scannedRows%cancelRows == 0 && t.cancelled() {
			res = cancelledListing
		} else if t.live(c) && in.within.Matches(c.name()) {
			res, _ = in.check(c)
		}
		return res.Code == op.OK && in.within.Wild // the key of a plain pattern comes first
	})
	return res
}

func (t *txn) planConfigure(o *op.Op) (plan configPlan, res op.Result) {
	edits, _ := op.DecodeEdits(o.Arg) // Needs has read them
	if home := edits.Site; home != site.None && home != t.state.Site {
		if res := t.checkMayTakeSite(home); res.Code != op.OK {
			return plan, res
		}
		plan.commits = append(plan.commits, func() { t.takeSite(home) })
	}
	var err error
	if plan.rules, err = t.planRuleEdits(t.rulePlanner(), &edits); err != nil {
		return plan, op.Failure(err)
	}
	commits, res := t.planGeneratorEdits(&edits)
	if res.Code != op.OK {
		return plan, res
	}
	commitTokens, failed, res := t.planTokens(edits.Tokens)
	if res.Code != op.OK {
		return plan, blame(op.TokenSubject(&edits.Tokens[failed]), res)
	}
	plan.commits = append(slices.Concat(plan.commits, commits), commitTokens)
	return plan, success
}

func (t *txn) planRuleEdits(planner *rule.Planner, edits *op.Edits) (*rule.Change, error) {
	home := t.state.Site
	if home == site.None {
		home = edits.Site
	}
	if len(edits.Rules) == 0 && home == t.state.Site {
		return new(rule.Change), nil
	}
	return planner.PlanAll(edits.Rules, home, edits.Within())
}

func blame(subject op.Subject, res op.Result) op.Result { return op.Failure(subject.Blame(res.Err())) }

func (t *txn) planGeneratorEdits(edits *op.Edits) (commits []func(), res op.Result) {
	if n := len(edits.Generators) + len(edits.DeletedGenerators); n == 0 {
		return nil, success
	} else if n > 2*maxGenerators {
		return nil, tooManyGenerators
	}
	after := maps.Clone(t.catalog.generators)
	for _, name := range edits.DeletedGenerators {
		if res := checkGeneratorMayGo(after[name]); res.Code != op.OK {
			return nil, blame(op.Subject{Section: op.Generators, Name: name}, res)
		}
		delete(after, name)
		commits = append(commits, func() { t.deleteGenerator(name) })
	}
	for i := range edits.Generators {
		after[string(edits.Generators[i].Key)] = t.generatorAfter(&edits.Generators[i])
	}
	all := sortedGenerators(after)
	for i := range edits.Generators {
		o := &edits.Generators[i]
		commit, res := t.planGenerator(o, after[string(o.Key)], all)
		if res.Code != op.OK {
			return nil, blame(op.Subject{Section: op.Generators, Name: string(o.Key)}, res)
		}
		commits = append(commits, commit)
	}
	return commits, success
}

// A Configuration is all that a cluster has been set up with, without a secret.
type Configuration struct {
	Site       site.Site
	Rules      []rule.Masked
	Generators []op.Generator
	Tokens     []op.TokenSpec
}

func (t *txn) describeConfiguration(*op.Op) op.Result {
	var rules, generators []byte
	for _, r := range t.catalog.Rules() {
		rules = r.AppendMasked(rules)
	}
	for _, g := range t.catalog.Generators() {
		generators = g.Append(generators)
	}
	b := codec.AppendText(codec.AppendText([]byte{byte(t.state.Site)}, rules), generators)
	for _, token := range t.catalog.Tokens() {
		b = token.Append(b)
	}
	return listResult(b)
}

// DecodeConfiguration reads the Text of an op.KindConfiguration.
func DecodeConfiguration(text string) (Configuration, error) {
	r := codec.NewReader([]byte(text))
	c := Configuration{Site: site.Site(r.Byte())}
	rules := codec.NewReader(r.Bytes())
	for rules.More() {
		c.Rules = append(c.Rules, rule.Masked{Rule: new(rule.Read(rules))})
	}
	c.Generators = op.DecodeGenerators(r.Text())
	for r.More() {
		c.Tokens = append(c.Tokens, op.ReadTokenSpec(r))
	}
	if rules.Err() != nil || !c.Site.Valid() {
		r.Fail()
	}
	return c, r.Err()
}
