package fsm

import (
	"bytes"
	"math"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// maxIdleTicks is how many of the leader's ticks a survey survives without a step.
const maxIdleTicks = 30

// An inspection is the check that a flush or a rule change makes of each live counter within a pattern.
type inspection struct {
	within patterns.Pattern
	// check returns a refusal, or says whether the counter must be fitted to its next rule.
	check func(*counter) (res op.Result, unfit bool)
}

// inspectionOf returns an operation's inspection, or false if the operation is refused or looks at one counter at most.
func (t *txn) inspectionOf(o *op.Op) (inspection, bool) {
	if o.Kind == op.KindFlush {
		return inspection{rule.Default.ParsedPattern(), func(c *counter) (op.Result, bool) { return c.checkFlushable(), false }}, true
	}
	if o.Kind == op.KindDropAll {
		in, err := t.dropInspection(o)
		return in, err == nil && in.within.Wild
	}
	// The limits on the number of rules are left to the change itself, since that number may change during a survey.
	planner := t.rulePlanner()
	planner.Unlimited = true
	var change *rule.Change
	var err error
	switch o.Kind {
	case op.KindRuleSet:
		change, err = planner.PlanSet(o)
	case op.KindConfigure:
		edits, _ := op.DecodeEdits(o.Arg) // Needs has read them
		change, err = t.planRuleEdits(planner, &edits)
	default:
		if old, ok := t.catalog.rules.Get(string(o.Key)); ok {
			change, err = planner.PlanDelete(old)
		}
	}
	if err != nil || change == nil || !change.Within.Wild || !change.BearsOnKeys() {
		return inspection{}, false
	}
	return t.inspectionOfChange(o, change), true
}

// inspectionOfChange checks the counters of an operation's rule change. One of several rules is named in its refusal.
func (t *txn) inspectionOfChange(o *op.Op, change *rule.Change) inspection {
	format, blames := t.format, o.Kind == op.KindConfigure || o.Kind == op.KindTryConfigure
	return inspection{change.Within, func(c *counter) (op.Result, bool) {
		m := rule.Move{From: c.rule, To: change.After(c.key, c.rule)}
		res := checkMove(m, c, format)
		if res.Code != op.OK && blames && !m.TakesSite() {
			res = blame(op.Subject{Section: op.Rules, Name: change.Culprit(m)}, res)
		}
		return res, needsFit(m, c)
	}}
}

// A survey runs an inspection over many entries. Counters go on changing meanwhile, even behind the survey's position,
// so saveLeased also inspects every counter that is saved. A finished survey's findings are thus true of the present
// store, and the deferred operation can rely on them without a scan. That requires the counters' rules to stay the same
// and the time not to go back, so an overlapping rule change waits or drops the survey, and a clock reset drops it.
type survey struct {
	op op.Op
	inspection
	// next is the row at which an unfinished survey goes on.
	next     string
	finished bool
	// blocker is the row of the counter whose refusal ended the survey, or "". unfit means that a refit is needed.
	blocker   string
	unfit     bool
	idleTicks int64
}

func (s *survey) isOf(o *op.Op) bool {
	return s != nil && s.op.Kind == o.Kind && s.op.Flags == o.Flags&^op.Joined &&
		bytes.Equal(s.op.Key, o.Key) && bytes.Equal(s.op.Arg, o.Arg)
}

func (t *txn) saveSurvey(s *survey) {
	stored := s.op
	if stored.Kind == op.KindConfigure { // its edits may be large, and are stored once
		if stored.Arg = nil; t.work.survey != s {
			t.rows.Put(surveyEditsRow, s.op.Arg)
		}
	}
	b := codec.AppendBool(codec.AppendText(op.AppendOps(nil, []op.Op{stored}), s.next), s.finished)
	t.rows.Put(surveyRow, codec.AppendInt(codec.AppendBool(codec.AppendText(b, s.blocker), s.unfit), s.idleTicks))
	t.work.survey = s
}

func (t *txn) decodeSurvey(data []byte) *survey {
	r := codec.NewReader(bytes.Clone(data))
	s := &survey{op: op.ReadOps(r, nil)[0], next: r.Text(), finished: r.Bool(), blocker: r.Text(), unfit: r.Bool(), idleTicks: r.Int()}
	if s.op.Kind == op.KindConfigure {
		s.op.Arg = bytes.Clone(t.rows.Get(surveyEditsRow))
	}
	// The survey began within the budget. Rules added since must not make the planning fail on this replica alone.
	unlimited := *t
	unlimited.scannedRows = math.MinInt32
	s.inspection, _ = unlimited.inspectionOf(&s.op)
	return s
}

func (t *txn) dropSurvey() {
	if t.work.survey != nil {
		t.rows.Delete(surveyRow)
		if t.work.survey.op.Kind == op.KindConfigure {
			t.rows.Delete(surveyEditsRow)
		}
		t.work.survey = nil
	}
}

func (t *txn) ageSurvey() {
	switch s := t.work.survey; {
	case s == nil:
	case s.idleTicks >= maxIdleTicks:
		t.dropSurvey()
	default:
		s.idleTicks++
		t.saveSurvey(s)
	}
}

// inspect checks a counter for the survey, and reports whether the survey's findings changed.
func (t *txn) inspect(s *survey, c *counter) bool {
	if s.blocker != "" || !t.live(c) || !s.within.Matches(c.name()) {
		return false
	}
	switch res, unfit := s.check(c); {
	case res.Code != op.OK:
		s.blocker, s.finished = c.row, true
	case unfit && !s.unfit:
		s.unfit = true
	default:
		return false
	}
	return true
}

// advanceSurvey applies an op.KindSurvey: it starts the survey if needed, and inspects the next piece of counters.
func (t *txn) advanceSurvey(o *op.Op) op.Result {
	deferred := o.Surveyed()
	s := t.work.survey
	switch {
	case t.entryIsBusy():
		return op.SurveyGoesOn.Result()
	case s.isOf(&deferred):
	case deferred.LacksEdits():
		// This step may help another file's survey, or find none. Its own operation is then deferred again, with its edits.
		if s == nil || s.op.Kind != op.KindConfigure {
			return op.SurveyDone.Result()
		}
	case t.overlapsWork(&deferred):
		return op.SurveyWaits.Result()
	default:
		in, ok := t.inspectionOf(&deferred)
		switch {
		case !ok || !t.tooLarge(in):
			return op.SurveyDone.Result()
		case s != nil || t.work.refit != nil:
			return op.SurveyWaits.Result()
		}
		s = &survey{op: deferred.Clone(), inspection: in}
	}
	if !s.finished {
		s.next = t.scanPiece(s.within.Prefix, s.next, t.limits.PieceRows, func(c *counter) { t.inspect(s, c) })
		s.finished = s.finished || s.next == ""
	}
	s.idleTicks = 0
	t.saveSurvey(s)
	if s.finished {
		return op.SurveyDone.Result()
	}
	return op.SurveyGoesOn.Result()
}

// takeSurvey ends the operation's finished survey and returns it. Otherwise takeSurvey returns nil, after dropping any
// survey whose findings the operation could invalidate.
func (t *txn) takeSurvey(o *op.Op) *survey {
	switch s := t.work.survey; {
	case s.isOf(o) && s.finished:
		t.dropSurvey()
		return s
	case s != nil && mayShareKeys(o, s.within):
		t.dropSurvey()
	}
	return nil
}

// verdict is OK, or the refusal of the blocking counter. If that counter no longer blocks, the verdict is tooManyKeys,
// because the survey stopped there and has not seen the remaining counters.
func (t *txn) verdict(s *survey) op.Result {
	if s.blocker == "" {
		return success
	}
	if c := t.peek([]byte(s.blocker[len(counterTable):])); t.live(&c) {
		if res, _ := s.check(&c); res.Code != op.OK {
			return res
		}
	}
	return tooManyKeys
}
