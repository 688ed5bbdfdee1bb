package torture

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/workload"
)

func TestShortRun(t *testing.T) {
	testcluster.FullOnly(t, "runs the fault suite")
	plain, withStandby := Shape{Voters: 3}, Shape{Voters: 3, Standby: true}
	opts := Options{Seed: 1, Sizes: []Shape{plain, {Voters: 1}, withStandby}, Passes: 1, IDs: 50_000, Parallel: 1}
	// Other tests share the machine. Package raftnode holds the same sicknesses to five seconds, in virtual time.
	opts.ServiceBound = recoveryBound
	totals, err := Run(t.Context(), opts, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range faults() {
		for _, shape := range []Shape{plain, withStandby} {
			if totals.cells[cell{f.name, shape.label()}] == 0 {
				t.Errorf("%s was never struck on %s", f.name, shape.label())
			}
		}
	}
	if totals.StandbyFaults == 0 || totals.StandbyIDs == 0 {
		t.Errorf("the standby had %d faults and passed on %d IDs", totals.StandbyFaults, totals.StandbyIDs)
	}
	for _, state := range ledgerStates {
		for _, column := range ledgerColumns {
			if totals.cells[cell{state, column}] == 0 {
				t.Errorf("no ledger entry was %s %s", state, column)
			}
		}
	}
}

func TestRunThatEndsShortOfItsGoalsFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	_, err := Run(ctx, Options{Seed: 7, Sizes: []Shape{{Voters: 1}}, Passes: 1, Faults: 1, Parallel: 1}, &out)
	if err == nil || !strings.Contains(out.String(), "FAIL: seed 7") {
		t.Fatalf("got %v and:\n%s", err, &out)
	}
}

func TestFailedRoundGivesItsSeedAndSavesItsHistory(t *testing.T) {
	r := &run{Options: Options{SaveIn: t.TempDir()}, out: io.Discard}
	failed := &round{seed: 42, shape: Shape{Voters: 3, Standby: true}, load: new(workload.Load), timeline: []string{"partition"}}
	if r.finish(failed, within(func(s *scope) { s.Fatalf("an ID repeated") })) || !strings.Contains(r.err.Error(), "--seed 42 --sizes 3+standby ") {
		t.Fatalf("got %v", r.err)
	}
	saved, _ := filepath.Glob(filepath.Join(r.SaveIn, "*", "*"))
	if len(saved) != 2 || filepath.Base(saved[1]) != "history.json.gz" {
		t.Fatalf("saved %v", saved)
	}
	if text, _ := os.ReadFile(saved[0]); string(text) != "partition\nan ID repeated\n" {
		t.Fatalf("%s holds %q", saved[0], text)
	}
}

func TestEveryJudgeHasASay(t *testing.T) {
	for want, spoil := range map[string]func(*workload.Record){
		"":                   func(*workload.Record) {},
		"no local IDs":       func(r *workload.Record) { delete(r.Streams, workload.Local) },
		"no mixed":           func(r *workload.Record) { clear(r.Lives) },
		"twice":              func(r *workload.Record) { r.Streams[workload.Snowflake].Takes[0].IDs[1] = 1 },
		"differ":             func(r *workload.Record) { r.Echoes = []history.Echo{{First: 1, Second: 2}} },
		"linearizable":       func(r *workload.Record) { r.Lives["k"].Ops[0].Commands[0].Reply = 1 },
		"overlap":            func(r *workload.Record) { r.Windows = append(r.Windows, r.Windows[0]) },
		"in no window":       func(r *workload.Record) { r.Windows[0].Worker++ },
		"4 was issued twice": func(r *workload.Record) { r.Streams[workload.Snowflake].Takes[0].IDs[1] = 4 },
		"ledger: ": func(r *workload.Record) {
			r.Ledger.Ops = []history.LedgerOp{{Verb: history.TakeBlock, Arg: 1, Reply: 1}}
		},
		"ERR unexpected": func(r *workload.Record) { r.Surprise = "ERR unexpected" },
	} {
		record := &workload.Record{Streams: map[workload.Kind]*history.Stream{}, Lives: map[string]*history.Life{
			"k": {Ops: []history.Op{{Commands: []history.Command{{Verb: history.Del}}}}},
		}}
		for _, kind := range workload.All() {
			record.Streams[kind] = &history.Stream{Takes: []*history.Take{{IDs: []int64{1, 2}}}}
		}
		record.Streams[workload.Holders].Takes[0].IDs = []int64{3, 4}
		record.Windows = []history.WorkerLease{{UntilMs: math.MaxInt64}}
		spoil(record)
		if err := judge(record, new(Totals)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestScheduleFollowsItsSeed(t *testing.T) {
	same := func(a, b step) bool {
		return a.hold == b.hold && slices.EqualFunc(a.strikes, b.strikes, func(a, b strike) bool {
			return a.name == b.name && a.pick == b.pick && a.variant == b.variant
		})
	}
	steps := schedule(1, 3, 2)
	if !slices.EqualFunc(steps, schedule(1, 3, 2), same) || slices.EqualFunc(steps, schedule(2, 3, 2), same) {
		t.Error("the seed does not decide the schedule")
	}
	for want := 1; want <= maxStrikes; want++ {
		if !slices.ContainsFunc(steps, func(s step) bool { return len(s.strikes) == want }) {
			t.Errorf("no step has %d faults", want)
		}
	}
}
