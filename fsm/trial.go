package fsm

// A Trial tells what the next entry would answer, without changing the store. It
// takes only operations on single counters and generators, and give-backs.
type Trial struct{ t txn }

// Try begins a trial of an entry with a time. Release it soon.
func (s *Store) Try(nowMs int64) *Trial {
	s.mu.Lock()
	defer s.mu.Unlock()
	state, work := s.state, s.work
	work.survey = nil
	return &Trial{txn{
		rows: s.rows.Freeze(), state: &state, catalog: s.Catalog, work: &work, limits: &s.limits,
		format: state.Format, nowMs: max(nowMs, state.NowMs), trial: true,
	}}
}

// Run runs operations after those before. zones is the entry's, if one of them is Dated.
func (trial *Trial) Run(ops []Op, zones map[string]int64) []Result {
	trial.t.zones = zones
	trial.t.incremented = false // the caller may have reused the bytes of the latest key
	return trial.t.runAll(ops)
}

// SetBy gives the operations that follow the By of their Request.
func (trial *Trial) SetBy(by string) { trial.t.by = by }

// Release ends the trial.
func (trial *Trial) Release() { trial.t.rows.Release() }
