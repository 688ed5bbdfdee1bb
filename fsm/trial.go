package fsm

import (
	"github.com/incrd/incrd/fsm/op"
)

// A Trial tells what the next entry would answer, without changing the store. It
// takes only operations on single counters and generators, and give-backs.
type Trial struct{ t *txn }

// Try begins a trial of an entry with a time. Release it soon.
func (s *Store) Try(nowMs int64) *Trial {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.newTxn(s.rows.Freeze(), max(nowMs, s.state.NowMs))
	t.state, t.work, t.trial = new(s.state), new(s.work), true
	t.work.survey = nil
	return &Trial{t}
}

// Run runs operations after those before. zones is the entry's, if one of them is Dated.
func (trial *Trial) Run(ops []op.Op, zones map[string]int64) []op.Result {
	trial.t.zones = zones
	trial.t.incremented = false // the caller may have reused the bytes of the latest key
	return trial.t.runAll(ops)
}

// SetBy gives the operations that follow the By of their Request.
func (trial *Trial) SetBy(by string) { trial.t.by = by }

// Release ends the trial.
func (trial *Trial) Release() { trial.t.rows.Release() }

// runEffects applies what a script has done in the leader's trial.
func (t *txn) runEffects(o *op.Op) op.Result {
	ops, foreseen, _ := o.ScriptEffects() // checkEntry has read them
	// The reply was made from the trial's IDs. If the store has issued others, nobody may see the reply.
	if !o.Foresaw(ops, t.runAll(ops)) {
		return failed("UNKNOWN the script's commands have run, but not as the leader foresaw; read the keys before retrying")
	}
	return foreseen
}

func (*txn) refuseScript(*op.Op) op.Result {
	return refusal(op.Invalid, "only the leader runs a script")
}
