package fsm

import (
	"github.com/incrd/incrd/fsm/op"
)

// A Trial shows what the next entry would answer, by running operations on a private copy of the store. The leader runs
// scripts against a Trial. The catalog is shared, so only give-backs and operations on one counter or generator are
// allowed.
type Trial struct{ t *txn }

// Try begins a trial of an entry with a time and a room. Release the trial soon, since it has a frozen view of the rows.
func (s *Store) Try(nowMs int64, room op.Room) *Trial {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.newTxn(s.rows.Freeze(), max(nowMs, s.state.NowMs))
	t.state, t.work, t.room, t.trial = new(s.state), new(s.work), room, true
	t.work.survey, t.shortlist = nil, nil
	return &Trial{t}
}

// Run runs operations on top of the earlier ones. zones must have the entry's offsets if any of the kinds is Dated.
func (trial *Trial) Run(ops []op.Op, zones map[string]int64) []op.Result {
	trial.t.zones = zones
	trial.t.incremented = false // the caller may have reused the bytes of the latest key
	return trial.t.runAll(ops)
}

// SetSender sets the By and the Quota of the op.Request that the following operations belong to.
func (trial *Trial) SetSender(by string, quota op.Quota) { trial.t.by, trial.t.quota = by, quota }

// Release ends the trial.
func (trial *Trial) Release() { trial.t.rows.Release() }

// runEffects applies what a script did in the leader's trial.
func (t *txn) runEffects(o *op.Op) op.Result {
	ops, foreseen, _ := o.ScriptEffects() // checkEntry has read them
	// The reply was made from the trial's IDs. If the store has issued different IDs, no client may see the reply.
	if !o.Foresaw(ops, t.runAll(ops)) {
		return failed("UNKNOWN the script's commands have run, but not as the leader foresaw; read the keys before retrying")
	}
	return foreseen
}

func (*txn) refuseScript(*op.Op) op.Result {
	return refusal(op.Invalid, "only the leader runs a script")
}
