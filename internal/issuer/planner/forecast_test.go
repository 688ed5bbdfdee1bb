package planner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

func (r *rig) rate() float64 {
	results, _ := r.do(op.Op{Kind: op.KindInfo, Key: []byte("k")})
	return results[0].Usage().Rate
}

func TestTheRateIsRightThroughoutHoweverAKeyIsUsed(t *testing.T) {
	loan := op.Range([]byte("k"), 1000, 1)
	for name, c := range map[string]struct {
		option, value string
		first, each   op.Op
		pause         time.Duration
		want          float64
	}{
		"busy":              {"MODE", "ordered", incr("k"), op.Incr([]byte("k"), 50), 100 * time.Millisecond, 500},
		"slow":              {"MODE", "ordered", incr("k"), incr("k"), 30 * time.Second, 1.0 / 30},
		"very slow":         {"MODE", "ordered", incr("k"), incr("k"), 12 * time.Minute, 1.0 / 720},
		"slow and gapless":  {"MODE", "gapless", incr("k"), incr("k"), 30 * time.Second, 1.0 / 30},
		"lent to a client":  {"MODE", "ordered", loan, loan, 40 * time.Second, 25},
		"segments":          {"STEP", "4000", loan, loan.With(op.RuleSized), 40 * time.Second, 100},
		"issued by a node":  {"MODE", "local", loan.With(op.LocalOnly), op.Report([]byte("k"), 24), time.Second, 24},
		"slowly, by a node": {"MODE", "local", loan.With(op.LocalOnly), op.Report([]byte("k"), 1), time.Minute, 1.0 / 60},
	} {
		r := newRig(t, cache.DefaultLimits)
		r.do(ruleOp(t, "k", c.option, c.value), incr("k"), c.first)
		if rate := r.rate(); rate != 0 {
			t.Errorf("%s: one use gave a rate of %v", name, rate)
		}
		for use := range max(4, int(10*time.Second/c.pause)) {
			for range 2 {
				r.pass(c.pause / 2)
				if rate := r.rate(); use > 0 && r.elapsed > 2*time.Second && (rate < c.want*0.8 || rate > c.want*1.2) {
					t.Fatalf("%s: after %v the rate is %v; want %v", name, r.elapsed, rate, c.want)
				}
			}
			r.do(c.each)
		}
		r.pass(10 * max(c.pause, time.Second))
		if rate := r.rate(); rate != 0 {
			t.Errorf("%s: the key has stopped, and its rate is %v", name, rate)
		}
	}
}

func TestALoanToANodeAddsNothingToTheRate(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "k", "MODE", "local"), incr("k"))
	for range 3 {
		r.do(op.Range([]byte("k"), 1000, 1).With(op.LocalOnly))
		r.pass(time.Second)
	}
	if rate := r.rate(); rate != 0 {
		t.Fatalf("got %v", rate)
	}
}

func TestTheRankingsCoverEveryKeyAndFollowChanges(t *testing.T) {
	const keys = 200
	limits := cache.DefaultLimits
	limits.RoundLookUps = keys / 3
	r := newRig(t, limits)
	r.do(ruleOp(t, "k7", "MAX", "1000"), ruleOp(t, "k3", "MAX", "10000"), ruleOp(t, "k5", "MAX", "100000"))
	var ops []op.Op
	for i := range keys {
		ops = append(ops, op.Incr(fmt.Append(nil, "k", i), int64(1+i)))
	}
	for range 5 {
		r.do(ops...)
		r.pass(time.Second)
	}
	check := func(wantBusiest, wantNearest []string) {
		t.Helper()
		results, _ := r.do(op.Op{Kind: op.KindRanking})
		busiest, nearest := results[0].Ranking().Busiest, results[0].Ranking().Nearest
		if len(busiest) > cache.Ranked || !slices.Equal(busiest[:2], wantBusiest) || !slices.Equal(nearest[:2], wantNearest) {
			t.Fatalf("busiest: %q; nearest: %q", busiest, nearest)
		}
	}
	check([]string{"k199", "k198"}, []string{"k7", "k3"})
	r.do(op.Op{Kind: op.KindDrop, Key: []byte("k199")}, ruleOp(t, "k7", "MAX", "none"))
	r.pass(1500 * time.Millisecond)
	check([]string{"k198", "k197"}, []string{"k3", "k5"})
}

func (r *rig) ranking() op.Ranking {
	results, _ := r.do(op.Op{Kind: op.KindRanking})
	return results[0].Ranking()
}

func TestAScriptsRefusedRequestsGiveNoRate(t *testing.T) {
	for _, mode := range []string{"ordered", "gapless"} {
		r := newScriptRig(t, goScripts{"take": func(run pipeline.ScriptRun) pipeline.ScriptEnd {
			run.Commands.Do([]op.Op{op.Incr([]byte("k"), 9000)}, make([]op.Result, 1))
			return endsAtOnce
		}})
		r.do(ruleOp(t, "k", "MODE", mode), ruleOp(t, "k", "MAX", "5000"), incr("k"), incr("k"))
		for range 100 {
			r.do(script("take"))
			r.pass(TickInterval)
		}
		if got := r.ranking(); len(got.Busiest)+len(got.Nearest) > 0 {
			t.Errorf("%s: got %+v", mode, got)
		}
	}
}

// Each second, 2,000 limiters are used far more than "kept", and then lowered or deleted.
func TestLimitersLeaveTheForecastCompleteAndHideNoOtherKey(t *testing.T) {
	for name, c := range map[string]struct {
		option, value string
		deletes       bool
	}{
		"lowered":         {"REWIND", "allow", false},
		"deleted":         {"REWIND", "allow", true},
		"lowered tallies": {"TALLY", "yes", false},
		"deleted tallies": {"TALLY", "yes", true},
	} {
		r := newRig(t, cache.DefaultLimits)
		r.do(ruleOp(t, "k*", c.option, c.value))
		r.store.Review(2, fsm.Moment{})
		up, down := []op.Op{incr("kept")}, []op.Op{}
		for i := range 2000 {
			key := fmt.Append(nil, "k", i)
			end := op.Incr(key, -1)
			if c.deletes {
				end = op.Op{Kind: op.KindDel, Key: key}
			}
			up, down = append(up, op.Incr(key, 50)), append(down, end)
		}
		for range 5 {
			for range 3 {
				r.do(up...)
			}
			r.do(down...)
			r.pass(time.Second)
		}
		got := r.ranking()
		if got.Gap != op.NoGap || c.deletes && !slices.Equal(got.Busiest, []string{"kept"}) || !c.deletes && len(got.Busiest) != cache.Ranked {
			t.Errorf("%s: the gap is %d, and the busiest are %q", name, got.Gap, got.Busiest)
		}
	}
}

func TestABusyKeyThatIsDeletedAndUsedAgainKeepsItsRate(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "k", "REWIND", "allow"))
	for range 100 {
		r.do(op.Op{Kind: op.KindDel, Key: []byte("k")})
		for range 5 {
			r.do(op.Incr([]byte("k"), 10))
		}
		r.pass(100 * time.Millisecond)
	}
	if rate, busiest := r.rate(), r.ranking().Busiest; rate < 400 || rate > 600 || !slices.Equal(busiest, []string{"k"}) {
		t.Fatalf("the rate is %v, and the busiest are %q", rate, busiest)
	}
}

// onKeys repeats an operation for the keys k0, k1 and so on.
func onKeys(keys int, o op.Op) (ops []op.Op) {
	for i := range keys {
		o.Key = fmt.Append(nil, "k", i)
		ops = append(ops, o)
	}
	return ops
}

func TestAnEntrysLookUpsHaveABoundAndReadsNeedNone(t *testing.T) {
	const keys = maxRoundReads + 2000
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "*", "MODE", "gapless"))
	r.store.Review(1, fsm.Moment{})
	gapAfter := func(o op.Op) op.RankingGap {
		for range 2 {
			r.do(onKeys(keys, incr(""))...)
		}
		block := onKeys(keys, o.With(op.Joined))
		block[0].Flags = o.Flags
		r.do(block...)
		r.pass(time.Second)
		return r.ranking().Gap
	}
	if gap := gapAfter(op.Op{Kind: op.KindGet}); gap != op.NoGap {
		t.Fatalf("the gap is %d after a block of reads", gap)
	}
	if gap := gapAfter(op.Raise(nil, 500)); gap != op.UnmeasuredRates {
		t.Fatalf("the gap is %d after more changes than an entry may look up", gap)
	}
	r.pass(time.Second)
	if gap := r.ranking().Gap; gap != op.NoGap {
		t.Fatalf("the gap is still %d", gap)
	}
}

func TestOnlyAWideRuleThatChangesMakesTheForecastIncomplete(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "*", "MODE", "gapless"))
	uses, wide := onKeys(2000, incr("")), ruleOp(t, "k*", "MAX", "1000")
	gapAfter := func(changes ...op.Op) op.RankingGap {
		r.do(uses...)
		for _, change := range changes {
			r.do(change)
		}
		r.store.Review(2*len(uses), fsm.Moment{})
		r.pass(time.Second)
		return r.ranking().Gap
	}
	for range 3 {
		gapAfter(wide)
	}
	for _, c := range []struct {
		name    string
		changes []op.Op
		want    op.RankingGap
	}{
		{"repeated", []op.Op{wide}, op.NoGap},
		{"repeated after a rule for one key", []op.Op{ruleOp(t, "tenant", "MAX", "10"), wide}, op.NoGap},
		{"missing and deleted", []op.Op{{Kind: op.KindRuleDel, Key: []byte("old:*")}}, op.NoGap},
		{"changed", []op.Op{ruleOp(t, "k*", "MAX", "2000")}, op.UnmeasuredRates},
		{"left alone", nil, op.NoGap},
		{"deleted", []op.Op{{Kind: op.KindRuleDel, Key: []byte("k*")}}, op.UnmeasuredRates},
	} {
		if got := gapAfter(c.changes...); got != c.want {
			t.Errorf("%s: the gap is %d; want %d", c.name, got, c.want)
		}
	}
}
