package fsm

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

var tinyLimits = Limits{PieceRows: 3, EntryRows: 6, SweepRows: 2}

// memoryHarness has the newest format, and no file.
func memoryHarness(t *testing.T, l Limits) *harness {
	return memoryHarnessIn(t, dataformat.Newest(), l)
}

func memoryHarnessIn(t *testing.T, format dataformat.Version, l Limits) *harness {
	h := &harness{t: t, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	h.Store = InMemory(l)
	h.commit(1, activation(format))
	return h
}

// reload goes on from a snapshot, as another node would.
func (h *harness) reload() {
	store := InMemory(h.limits)
	if _, err := store.Restore(bytes.NewReader(h.snapshot())); err != nil {
		h.t.Fatal(err)
	}
	h.Store = store
}

func (h *harness) sweepAll() {
	for h.SweepDue(h.now.UnixMilli()) {
		h.run(op.Sweep(true))
	}
}

func isDeferred(res op.Result) bool {
	deferred, _ := res.Deferred()
	return deferred
}

// survey sends an operation, which must be deferred, and takes its survey to the end.
func (h *harness) survey(o op.Op) {
	h.t.Helper()
	if res := h.run(o); !isDeferred(res) {
		h.t.Fatalf("it was not deferred: %+v", res)
	}
	for res := h.run(op.Survey(&o)); res.SurveyStep() != op.SurveyDone; res = h.run(op.Survey(&o)) {
		if res.SurveyStep() == op.SurveyWaits {
			h.t.Fatal("the survey waits")
		}
	}
}

func (h *harness) manyKeys(prefix string) {
	h.fill(10, func(i int) op.Op { return incr(fmt.Sprint(prefix, i)) })
}

func (h *harness) listed(o op.Op) []string {
	return slices.Sorted(slices.Values(op.DecodeStrings(h.List(h.t.Context(), &o, h.now.UnixMilli()).Text)))
}

func (h *harness) randomWideOp(random *rand.Rand) op.Op {
	options := [][]string{
		{"PROTECT", "yes"}, {"PROTECT", "yes"}, {"PROTECT", "no"}, {"PROTECT", "no", "REWIND", "allow", "FORMAT", "none"}, {"MAX", "900"},
		{"FORMAT", "{yyyy}{mm}{dd}{hh}{mi}-{n}"}, {"FORMAT", "{yyyy}{mm}{dd}{hh}-{n}"}, {"FORMAT", "none"}, {"MODE", "local"}, {"MODE", "ordered"},
		{"FORMAT", "A{n:3}"}, {"RESET", "yearly"}, {"RESET", "auto"}, {"PROTECT", "inherit", "FORMAT", "inherit"}, {"TALLY", "no"},
	}
	pattern := []string{"*", "*", "a*", "a*", "b*", "*1", "a*2", "a1*", "a3"}[random.IntN(9)]
	switch n := random.IntN(12); {
	case n >= 10:
		return op.DropAll([]byte(pattern)).With(op.Flags(n%2) * op.Forced)
	case n < 2:
		return op.Op{Kind: op.KindFlush}
	case n < 5:
		return op.Op{Kind: op.KindRuleDel, Key: []byte(pattern)}
	default:
		set := h.ruleOp(pattern, options[random.IntN(len(options))]...)
		return set.With(op.RuleSet(set.Key, nil).Flags | op.Flags(n%2)*op.Cascade)
	}
}

func randomCounterOp(random *rand.Rand, issuing bool) op.Op {
	key := fmt.Sprint("ab"[random.IntN(2):][:1], random.IntN(13))
	switch n := random.IntN(20); {
	case n < 1 && issuing:
		return keyOp(op.KindNext, key, 0)
	case n < 3:
		return keyOp(op.KindDrop, key, 0)
	case n < 7:
		return expireIn(key, time.Duration(random.IntN(300))*time.Second)
	case n < 13:
		return keyOp(op.KindRaise, key, random.Int64N(50))
	default:
		return keyOp(op.KindGet, key, 0)
	}
}

// shown is what a client sees of a result. A refusal may name any of the keys that cause it.
func shown(res op.Result) op.Result {
	if res.Code == op.Failed {
		return op.Result{Code: op.Failed}
	}
	return res
}

// withoutVersions returns each counter as an operation would find it.
func (h *harness) withoutVersions() map[string]record {
	all := map[string]record{}
	for name, data := range h.tableOf(counterTable) {
		rec := decodeRecord([]byte(data))
		rec.version, rec.createdVersion = 0, 0
		all[name] = rec
	}
	return all
}

func TestWorkInPiecesLooksLikeOneEntry(t *testing.T) {
	t.Parallel()
	var purges, drops, refits, refusals int
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 2))
		pieces, whole := memoryHarness(t, tinyLimits), memoryHarness(t, FormatLimits)
		both := func(o op.Op) (ran bool) {
			t.Helper()
			surveyed := pieces.work.survey.isOf(&o)
			pieces.quota.Token = random.Int64N(3)
			whole.quota = pieces.quota
			got := pieces.run(o)
			if isDeferred(got) {
				return false
			}
			if want := whole.run(o); shown(got) != shown(want) {
				t.Fatalf("seed %d, entry %d, %+v on %s: got %+v, want %+v", seed, pieces.index, o, o.Key, got, want)
			}
			switch {
			case !surveyed:
			case got.Code == op.Failed:
				refusals++
			case o.Kind == op.KindFlush:
				purges++
			case o.Kind == op.KindDropAll:
				drops++
			case pieces.work.refit != nil:
				refits++
			}
			return true
		}
		both(whole.ruleOp("*", "REWIND", "allow"))
		var waiting []op.Op
		for range 1500 {
			switch n := random.IntN(100); {
			case n < 3 && len(waiting) < 2:
				waiting = append(waiting, pieces.randomWideOp(random))
			case n < 35 && len(waiting) > 0:
				i := random.IntN(len(waiting))
				if step := pieces.run(op.Survey(&waiting[i])); step.SurveyStep() == op.SurveyDone && random.IntN(2) == 0 && both(waiting[i]) {
					waiting = slices.Delete(waiting, i, i+1)
				}
			case n >= 95:
				pieces.run(op.Sweep(n > 97))
			case n == 94:
				pieces.reload()
			case n == 93:
				pieces.now = pieces.now.Add(40 * time.Second)
				whole.now = pieces.now
			case n == 92:
				want := whole.listed(op.Keys([]byte("*")))
				for _, listing := range []op.Op{op.Keys([]byte("*")), op.Scan([]byte("*"), 0, 1000)} {
					if got := pieces.listed(listing); !slices.Equal(got, want) {
						t.Fatalf("seed %d: listing %d has %q, want %q", seed, listing.Kind, got, want)
					}
				}
			default:
				both(randomCounterOp(random, seed%2 == 0))
			}
		}
		pieces.sweepAll()
		whole.sweepAll()
		if got, want := pieces.withoutVersions(), whole.withoutVersions(); !maps.Equal(got, want) || pieces.State().Keys != int64(len(want)) ||
			pieces.State().Deadlines != whole.State().Deadlines {
			t.Fatalf("seed %d: %d counters\n%+v, want\n%+v", seed, pieces.State().Keys, got, want)
		}
		pieces.countsItsCreators()
		whole.countsItsCreators()
		for _, table := range []string{creationTable, creatorTable, deadlineTable, surveyRow, refitRow} {
			if got, want := len(pieces.tableOf(table)), len(whole.tableOf(table)); got != want {
				t.Fatalf("seed %d: the table %q has %d rows, want %d", seed, table, got, want)
			}
		}
	}
	if min(purges, drops, refits, refusals) < 30 {
		t.Fatalf("only %d purges, %d drops, %d refits and %d refusals followed a survey", purges, drops, refits, refusals)
	}
}

func TestASurveySeesWhatChangesBehindIt(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.setRule("*", "REWIND", "allow")
	h.manyKeys("k")
	flush := op.Op{Kind: op.KindFlush}
	h.survey(flush)
	h.run(op.Range([]byte("k0"), 5, 5))
	h.refused(flush, "k0, which has lent ranges")
	h.want(incr("k9"), 2)
}

func TestASurveyEndsWithAResetOfTheClock(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.setRule("k*", "REWIND", "allow")
	h.manyKeys("k")
	h.run(incr("held"), expireIn("held", time.Hour))
	reset, flush := op.Op{Kind: op.KindClockReset}, op.Op{Kind: op.KindFlush}
	reset.SetMajorityTime(h.now.UnixMilli())
	h.now = h.now.Add(2 * time.Hour)
	h.survey(flush)
	h.now = h.now.Add(-2 * time.Hour)
	h.run(reset)
	h.survey(flush)
	h.refused(flush, "rewind held")
}

func TestADeferralHoldsBackTheRestOfItsRequest(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.setRule("*", "REWIND", "allow")
	h.manyKeys("k")
	flush := op.Op{Kind: op.KindFlush, Flags: op.Joined}
	results := h.commit(1, h.entry(op.Request{Ops: []op.Op{incr("k0"), incr("k1"), flush, incr("k2")}}, op.Request{Ops: []op.Op{incr("k3")}})).Results
	if want := []op.Result{op.Deferral(false), op.Deferral(true), op.Deferral(false)}; !slices.Equal(results[0][1:], want) {
		t.Fatalf("got %+v", results[0])
	}
	for key, want := range map[string]int64{"k0": 2, "k1": 1, "k2": 1, "k3": 2} {
		h.want(keyOp(op.KindGet, key, 0), want)
	}
}

func TestOnlyChangesOfTheSameKeysWaitForEachOther(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.manyKeys("a:")
	h.run(expireIn("a:9", time.Hour))
	protect, inner := h.ruleOp("a:*", "PROTECT", "yes"), h.ruleOp("a:1", "MAX", "9")
	waits := func() bool {
		step := h.run(op.Survey(&inner))
		return step.SurveyStep() == op.SurveyWaits && isDeferred(h.run(inner))
	}
	h.survey(protect)
	h.setRule("b:*", "MAX", "9")
	if !waits() {
		t.Fatal("a rule changed under a survey")
	}
	h.want(protect, 0)
	h.setRule("b:*", "MAX", "8")
	if !waits() {
		t.Fatal("a rule changed under a refit")
	}
	h.sweepAll()
	h.survey(h.ruleOp("a:*", "FORMAT", "A{n}")) // and its sender is never heard of again
	h.sweepAll()
	h.want(inner, 0)
}

func TestATransactionHasOneSurvey(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.manyKeys("a")
	h.manyKeys("b")
	first := h.ruleOp("a*", "PROTECT", "yes")
	h.survey(first)
	if res := h.run(first, h.ruleOp("b*", "PROTECT", "yes").With(op.Joined)); res != tooManyKeys {
		t.Fatalf("got %+v", res)
	}
	h.refused(keyOp(op.KindDel, "a0", 0), "protected")
	h.want(keyOp(op.KindDrop, "b0", 0), 1)
}

func TestWatchSeesALargeFlushAndALargeRuleChange(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	for _, change := range []op.Op{{Kind: op.KindFlush}, op.DropAll([]byte("k*")), h.ruleOp("*", "PROTECT", "yes")} {
		h.sweepAll()
		h.setRule("*", "REWIND", "allow")
		unborn := h.run(keyOp(op.KindWatch, "k9", 0))
		h.manyKeys("k")
		h.run(expireIn("k9", time.Hour))
		alive := h.run(keyOp(op.KindWatch, "k9", 0))
		h.survey(change)
		h.want(change, 0)
		for _, watched := range []op.Result{unborn, alive} {
			if res := h.run(op.GuardUnchanged([]byte("k9"), watched.Version())); res.Code != op.Aborted {
				t.Fatalf("after operation %d: %+v", change.Kind, res)
			}
		}
	}
}

func TestRecoveryUndoesAnUncertainFlushAndFinishesARefit(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.setRule("*", "REWIND", "allow")
	h.manyKeys("k")
	flush, protect := op.Op{Kind: op.KindFlush}, h.ruleOp("*", "PROTECT", "yes")
	h.survey(flush)
	h.index++
	if err := h.ApplyUncertain(h.index, 1, h.entry(op.Request{Ops: []op.Op{flush}}), nil); err != nil {
		t.Fatal(err)
	}
	h.run(expireIn("k9", time.Hour))
	h.survey(protect)
	h.want(protect, 0)
	h.recover(100)
	h.now = h.now.Add(2 * time.Hour)
	h.sweepAll()
	h.want(incr("k9"), 102)
	if keys, created := h.State().Keys, len(h.tableOf(creationTable)); keys != 10 || created != 10 {
		t.Fatalf("%d keys, and %d in the order of SCAN", keys, created)
	}
}

func TestATokenGetsHalfOfTheOnceRecordsThatAreLeft(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	requests := 0
	fill := func(token op.TokenHash) (taken int, refusal string) {
		for ; ; taken++ {
			requests++
			next := op.NextOnce([]byte("k"), fmt.Append(nil, requests))
			next.SetCaller(token)
			if res := h.run(next); res.Code != op.OK {
				return taken, res.Text
			}
		}
	}
	h.state.onceRecords = maxOnceRecords - 16
	for range 2 {
		for _, c := range []struct {
			token   op.TokenHash
			taken   int
			refusal string
		}{{op.HashToken([]byte("a")), 8, "its share"}, {op.HashToken([]byte("b")), 4, "its share"}, {"", 4, "is reached"}} {
			if taken, refusal := fill(c.token); taken != c.taken || !strings.Contains(refusal, c.refusal) {
				t.Fatalf("took %d, want %d; then %q", taken, c.taken, refusal)
			}
		}
		h.now = h.now.Add(25 * time.Hour)
		h.sweepAll()
	}
	if shares := h.tableOf(shareTable); len(shares) > 0 {
		t.Fatalf("left over: %q", shares)
	}
}

func TestAnEarlierDeadlineIsSweptAfterALaterOneWasSeen(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.run(incr("late"), expireIn("late", time.Hour), op.Sweep(true), incr("soon"), expireIn("soon", time.Second))
	h.now = h.now.Add(time.Minute)
	h.sweepAll()
	if keys := h.State().Keys; keys != 1 {
		t.Fatalf("%d keys are left", keys)
	}
}
