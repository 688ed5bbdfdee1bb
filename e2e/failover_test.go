package e2e

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
	"github.com/incrd/incrd/internal/testing/torture/workload"
)

func loadOn(t *testing.T, r *rig.Rig) (load *workload.Load) {
	t.Helper()
	testcluster.Eventually(t, "the rules", func() (err error) {
		load, err = workload.New(rig.Targets(r.Nodes[0])[0], 1)
		return err
	})
	return load
}

func awaitTraffic(t *testing.T, load *workload.Load, nodes []*rig.Node, kinds ...workload.Kind) {
	t.Helper()
	testcluster.Eventually(t, "traffic", load.Progress(10, rig.Targets(nodes...), kinds...))
}

// judgeTraffic requires every stream to keep its promise, and every error to be excused.
func judgeTraffic(t *testing.T, load *workload.Load, excused func(*history.Take) bool) {
	t.Helper()
	if surprise := load.Record().Surprise; surprise != "" {
		t.Error(surprise)
	}
	for _, s := range load.Record().Streams {
		if err := s.Judge(); err != nil {
			t.Error(err)
		}
		if i := slices.IndexFunc(s.Takes, func(take *history.Take) bool { return take.Error != "" && !excused(take) }); i >= 0 {
			t.Errorf("%s: a client of %v saw: %s", s.Name, s.Takes[i], s.Takes[i].Error)
		}
	}
}

// The two tests of this file do not run in parallel with others. They allow clients of surviving
// nodes no error, so an election must not be slowed by other clusters.
func TestIDsKeepRisingThroughFailovers(t *testing.T) {
	r := rig.New(t, 3).Found()
	load := loadOn(t, r)
	kinds := []workload.Kind{workload.Ordered, workload.Snowflake}
	stop := load.Start(rig.Targets(r.Nodes...), kinds...)
	defer stop()
	defer r.Mend()
	awaitTraffic(t, load, r.Nodes, kinds...)

	outages := map[string][]history.Span{}
	outage := func(fault func(*rig.Node), victims ...*rig.Node) {
		began := load.Now()
		for _, n := range victims {
			fault(n)
		}
		awaitTraffic(t, load, r.Others(victims...), kinds...)
		r.Mend()
		r.Revive()
		awaitTraffic(t, load, r.Nodes, kinds...)
		for _, n := range victims {
			outages[n.Name] = append(outages[n.Name], history.Span{Call: began, Return: load.Now()})
		}
	}
	kill := func(n *rig.Node) { n.Kill() }
	for _, fault := range []func(*rig.Node){kill, (*rig.Node).Pause, func(n *rig.Node) { r.Isolate(n) }} {
		for range 2 {
			outage(fault, r.Leader())
		}
	}
	outage(kill, r.Nodes...)
	stop()
	judgeTraffic(t, load, func(take *history.Take) bool {
		return slices.ContainsFunc(outages[take.Node], func(s history.Span) bool { return s.Call <= take.Return && take.Call <= s.Return })
	})
}

func TestSurvivorsCountWithoutGapsThroughLeaderCrashes(t *testing.T) {
	r := rig.New(t, 3).Found()
	load := loadOn(t, r)
	crash := func(leader *rig.Node) {
		survivors := r.Others(leader)
		defer load.Start(slices.Repeat(rig.Targets(survivors...), 8), workload.Gapless)()
		awaitTraffic(t, load, survivors, workload.Gapless)
		leader.Kill()
		r.Leader()
		awaitTraffic(t, load, survivors, workload.Gapless)
	}
	for range 3 {
		leader := r.Leader()
		crash(leader)
		number(t, leader.Start().Client(), "DBSIZE")
	}
	// Without an error the judge excuses no gap, so the IDs are exactly 1 to n.
	judgeTraffic(t, load, func(*history.Take) bool { return false })
	if n, value := load.Record().Streams[workload.Gapless].Count(), number(t, r.Leader().Client(), "GET gapless"); int64(n) != value {
		t.Fatalf("clients received %d IDs, but the counter is at %d", n, value)
	}
}
