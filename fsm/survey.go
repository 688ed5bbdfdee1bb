package fsm

import (
	"bytes"
	"math"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// maxIdleTicks is how many of the leader's ticks a survey outlives its sender.
const maxIdleTicks = 30

// An inspection is what a flush or a rule change asks of each live counter within a pattern.
type inspection struct {
	within patterns.Pattern
	// check returns a refusal, or says whether the counter must be fitted to its next rule.
	check func(*counter) (res op.Result, unfit bool)
}

// inspectionOf returns false for an operation that would look at one counter, or at none.
func (t *txn) inspectionOf(o *op.Op) (inspection, bool) {
	if o.Kind == op.KindFlush {
		return inspection{rule.Default.ParsedPattern(), func(c *counter) (op.Result, bool) { return c.checkFlushable(), false }}, true
	}
	// The limits on rules are left for the change itself. They depend on rules that may change during a survey.
	planner := t.rulePlanner()
	planner.Unlimited = true
	var change *rule.Change
	var err error
	if o.Kind == op.KindRuleSet {
		change, err = planner.PlanSet(o)
	} else if old, ok := t.catalog.rules.Get(string(o.Key)); ok {
		change, err = planner.PlanDelete(old)
	}
	if err != nil || change == nil || !change.Within.Wild || !change.BearsOnKeys() {
		return inspection{}, false
	}
	format := t.format
	return inspection{change.Within, func(c *counter) (op.Result, bool) {
		m := rule.Move{From: c.rule, To: change.After(c.key, c.rule)}
		return checkMove(m, c, format), needsFit(m, c)
	}}, true
}

// A survey runs an inspection over many entries. Counters go on changing meanwhile,
// so it also checks each one that is saved. What it has found thus holds for the
// present, as long as the rules of its counters stay and the time does not go back.
type survey struct {
	op op.Op
	inspection
	// next is the row at which it goes on, unless it is finished.
	next     string
	finished bool
	// blocker is the row of the counter that has finished it with a refusal, if one has.
	blocker   string
	unfit     bool
	idleTicks int64
}

func (s *survey) isOf(o *op.Op) bool {
	return s != nil && s.op.Kind == o.Kind && s.op.Flags == o.Flags&^op.Joined &&
		bytes.Equal(s.op.Key, o.Key) && bytes.Equal(s.op.Arg, o.Arg)
}

func (t *txn) saveSurvey(s *survey) {
	b := codec.AppendBool(codec.AppendText(op.AppendOps(nil, []op.Op{s.op}), s.next), s.finished)
	t.rows.Put(surveyRow, codec.AppendInt(codec.AppendBool(codec.AppendText(b, s.blocker), s.unfit), s.idleTicks))
	t.work.survey = s
}

func (t *txn) decodeSurvey(data []byte) *survey {
	r := codec.NewReader(bytes.Clone(data))
	s := &survey{op: op.ReadOps(r, nil)[0], next: r.Text(), finished: r.Bool(), blocker: r.Text(), unfit: r.Bool(), idleTicks: r.Int()}
	// The survey was admitted when it began. Rules that were added since must not put it over the limit on this replica alone.
	unlimited := *t
	unlimited.scannedRows = math.MinInt32
	s.inspection, _ = unlimited.inspectionOf(&s.op)
	return s
}

func (t *txn) dropSurvey() {
	if t.work.survey != nil {
		t.rows.Delete(surveyRow)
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

// inspect has the survey check a counter, and reports whether that has told it anything new.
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

// advanceSurvey takes the next step towards running a deferred operation.
func (t *txn) advanceSurvey(o *op.Op) op.Result {
	deferred := o.Surveyed()
	s := t.work.survey
	switch {
	case t.entryIsBusy():
		return op.SurveyGoesOn.Result()
	case s.isOf(&deferred):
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

// takeSurvey ends an operation's finished survey and returns it, or returns nil.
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

// verdict is OK or a counter's refusal. If that counter no longer refuses, the
// survey has nothing to say, since it did not go on to the others.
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
