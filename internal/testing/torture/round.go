package torture

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
	"github.com/incrd/incrd/internal/testing/torture/workload"
	"github.com/incrd/incrd/raftnode"
)

const (
	// recoveryBound is how long a healed cluster may take to serve every
	// workload on every node. It allows for a busy machine.
	recoveryBound = 30 * time.Second
	// calmRequests is how often each client is served before the first fault.
	calmRequests = 20
)

// A round is the life of one cluster. Its record is judged and dropped at its
// end, so memory does not grow with the length of a run.
type round struct {
	*scope
	seed         uint64
	shape        Shape
	serviceBound time.Duration

	rig  *rig.Rig
	load *workload.Load
	// leader led when the step began, or has been made to since.
	leader *rig.Node
	// standby is the last of the rig's nodes, or nil if the round has none.
	standby *rig.Node
	// down has the nodes that a fault has ended.
	down map[*rig.Node]bool
	// lastStrike means that no later fault of this step needs a living node.
	lastStrike bool
	oldFiles   map[string][]byte

	timeline []string
	totals   Totals
}

// play runs the round's schedule, or as much of it as ctx allows, and judges it.
func (r *round) play(ctx context.Context, passes int) {
	r.down, r.oldFiles = map[*rig.Node]bool{}, map[string][]byte{}
	r.rig = rig.New(r, r.shape.Voters, "--snapshot-entries", strconv.Itoa(snapshotEntries))
	if r.shape.Standby {
		r.standby = r.rig.AddStandby()
	}
	r.rig.Found()
	testcluster.Eventually(r, "every node to join", r.allJoined)
	nodes := rig.Targets(r.rig.Nodes...)
	testcluster.Eventually(r, "the rules", func() (err error) {
		r.load, err = workload.New(nodes[0], r.seed)
		return err
	})
	testcluster.Eventually(r, "the newer workloads", func() error { return workload.Prepare(nodes[0]) })
	r.runCalm()

	stop := r.load.Start(nodes, workload.All()...)
	defer stop()
	// After a failure, clients of a paused node would sit out their timeouts.
	defer func() {
		for _, n := range r.rig.Nodes {
			n.Resume()
		}
	}()
	for _, s := range schedule(r.seed, r.shape.Voters, passes) {
		if ctx.Err() == nil {
			r.runStep(s)
		}
	}
	stop()
	testcluster.Eventually(r, "the ledger", func() error { return r.load.ReadLedger(nodes[len(nodes)-1]) })
	r.must(judge(r.load.Record(), &r.totals))
	r.totals.Rounds++
}

func (r *round) runStep(s step) {
	r.leader = r.rig.Leader()
	var faults []string
	for i, strike := range s.strikes {
		faults = append(faults, strike.name)
		r.notef("%s (victim %s, variant %d)", strike.name, r.victim(strike).Name, strike.variant)
		if r.victim(strike) == r.standby {
			r.totals.StandbyFaults++
		}
		r.lastStrike = i == len(s.strikes)-1
		strike.strike(r, strike)
		r.totals.countFault(strike.name, r.shape)
	}
	time.Sleep(s.hold)
	r.notef("healing")
	r.rig.Mend()
	healed := time.Now()
	for _, n := range r.rig.Nodes {
		if r.down[n] {
			r.restart(n)
		}
	}
	r.totals.Recoveries = append(r.totals.Recoveries, Recovery{r.awaitService(healed), r.describe(strings.Join(faults, ", "))})
	r.notef("recovered")
	time.Sleep(s.rest)
}

func (r *round) describe(faults string) string {
	return fmt.Sprintf("%s (seed %d, %s)", faults, r.seed, r.shape.label())
}

func (r *round) restart(n *rig.Node) {
	r.keepFiles(n)
	n.Start()
	delete(r.down, n)
}

// awaitService waits until every node has served every workload, every voter votes and the standby
// has caught up. It returns how long after healing that was.
func (r *round) awaitService(healed time.Time) time.Duration {
	served := r.load.Progress(1, rig.Targets(r.rig.Nodes...), workload.All()...)
	caughtUp := r.standbyProgress()
	for {
		for _, n := range r.rig.Nodes {
			if !n.Running() {
				r.Fatalf("%s ended by itself, with status %d", n.Name, n.Wait())
			}
		}
		err := served()
		if err == nil {
			err = r.allJoined()
		}
		if err == nil {
			err = caughtUp()
		}
		if took := time.Since(healed); took > recoveryBound {
			r.Fatalf("service was not back within %v of healing: %v", recoveryBound, err)
		} else if err == nil {
			return took
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// standbyProgress returns a check that passes once the standby, if any, has applied all that the
// leader had committed when the check first ran. A forwarded request is no proof of that, since
// a standby forwards however far behind its log is.
func (r *round) standbyProgress() (check func() error) {
	var goal int64
	return func() error {
		if r.standby == nil {
			return nil
		}
		if goal == 0 {
			goal = r.rig.Leader().Number("raft_commit_index")
		}
		if applied := r.standby.Number("raft_applied_index"); applied < goal {
			return fmt.Errorf("the standby has applied %d of %d entries", applied, goal)
		}
		return nil
	}
}

// allJoined requires every member to be reachable, and all but the standby to vote. It asks every
// node, since a wipe is safe only once all nodes know of the last one.
func (r *round) allJoined() error {
	for _, n := range r.rig.Nodes {
		var status raftnode.Status
		text, err := ask(n, "RAFT.STATUS")
		if err == nil {
			err = json.Unmarshal([]byte(text), &status)
		}
		if err != nil {
			return err
		}
		if len(status.Members) != len(r.rig.Nodes) || slices.ContainsFunc(status.Members, func(m raftnode.MemberStatus) bool {
			return m.Voter == (m.Name == rig.StandbyName) || m.Role == raftnode.RoleUnreachable
		}) {
			return fmt.Errorf("%s lacks a member, or has the wrong voters: %s", n.Name, text)
		}
	}
	return nil
}

func (r *round) notef(format string, args ...any) {
	r.timeline = append(r.timeline, fmt.Sprintf("%s %v ", time.Now().Format("15:04:05.000"), r.load.Now())+fmt.Sprintf(format, args...))
}
