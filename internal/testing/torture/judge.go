package torture

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
	"github.com/incrd/incrd/internal/testing/torture/workload"
	"github.com/incrd/incrd/snowflake"
)

// lifeTimeout bounds the search for one key's linearization. Reaching it is a failure.
const lifeTimeout = 30 * time.Second

// runCalm checks that an ordered counter skips no number without a fault. Its
// clients use the leader, since a follower's may be sent twice.
func (r *round) runCalm() {
	leader := r.rig.Leader()
	term, nodes := leader.Number("raft_term"), slices.Repeat(rig.Targets(leader), 3)
	served := r.load.Progress(calmRequests*len(nodes), nodes, workload.Ordered)
	stop := r.load.Start(nodes, workload.Ordered)
	defer stop()
	testcluster.Eventually(r, "traffic before the first fault", served)
	stop()
	if r.rig.Leader() != leader || leader.Number("raft_term") != term {
		return // a busy machine has caused an election, which is a fault
	}
	calm := *r.load.Record().Streams[workload.Ordered]
	calm.Name, calm.Promise = "ordered, before any fault", history.Gapless
	r.must(calm.Judge())
}

// judge returns every breach in a record, and adds what it checked to totals.
func judge(record *workload.Record, totals *Totals) error {
	errs := []error{history.JudgeEchoes(record.Echoes), record.Ledger.Judge()}
	totals.countLedger(record.Ledger.Entries)
	if record.Surprise != "" {
		errs = append(errs, errors.New(record.Surprise))
	}
	for _, kind := range workload.All() {
		if kind == workload.Mixed || kind == workload.Hasty {
			continue
		}
		s := record.Streams[kind]
		if s == nil || s.Count() == 0 {
			errs = append(errs, fmt.Errorf("too little traffic: no %s IDs", kind))
			continue
		}
		errs = append(errs, s.Judge())
		totals.countStream(kind, s)
	}
	if made, issued := record.Streams[workload.Holders], record.Streams[workload.Snowflake]; made != nil && issued != nil {
		errs = append(errs, history.JudgeWindows(record.Windows), history.JudgeApart(made, issued),
			history.JudgeWithinWindows(made, record.Windows, snowflake.Presets()[workload.HoldersPreset]))
		totals.Windows += len(record.Windows)
	}
	if len(record.Lives) == 0 {
		errs = append(errs, errors.New("too little traffic: no mixed operations"))
	}
	for _, life := range record.Lives {
		exact, err := life.Judge(record.Reigns, lifeTimeout)
		totals.MixedOps += len(life.Ops)
		if totals.ExactOps += exact; err != nil {
			errs = append(errs, err)
			break
		}
	}
	return errors.Join(errs...)
}
