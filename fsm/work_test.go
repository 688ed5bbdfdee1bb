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

	"github.com/incrd/incrd/internal/rows"
)

var tinyLimits = limits{pieceRows: 3, entryRows: 6, sweepRows: 2}

// memoryHarness has the newest format, and no file.
func memoryHarness(t *testing.T, l limits) *harness { return memoryHarnessIn(t, Newest(), l) }

func memoryHarnessIn(t *testing.T, format Version, l limits) *harness {
	h := &harness{t: t, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	h.Store, _ = NewStore(rows.InMemory()) // an empty table always loads
	h.limits = l
	h.commit(1, activation(format))
	return h
}

// reload goes on from a snapshot, as another node would.
func (h *harness) reload() {
	store, _ := NewStore(rows.InMemory())
	if _, err := store.Restore(bytes.NewReader(h.snapshot())); err != nil {
		h.t.Fatal(err)
	}
	store.limits, h.Store = h.limits, store
}

func (h *harness) sweepAll() {
	for h.SweepDue(h.now.UnixMilli()) {
		h.run(SweepOp(true))
	}
}

func isDeferred(res Result) bool {
	deferred, _ := res.Deferred()
	return deferred
}

// survey sends an operation, which must be deferred, and takes its survey to the end.
func (h *harness) survey(op Op) {
	h.t.Helper()
	if res := h.run(op); !isDeferred(res) {
		h.t.Fatalf("it was not deferred: %+v", res)
	}
	for res := h.run(SurveyOp(&op)); res.SurveyStep() != SurveyDone; res = h.run(SurveyOp(&op)) {
		if res.SurveyStep() == SurveyWaits {
			h.t.Fatal("the survey waits")
		}
	}
}

func (h *harness) manyKeys(prefix string) {
	h.fill(10, func(i int) Op { return incr(fmt.Sprint(prefix, i)) })
}

func (h *harness) listed(op Op) []string {
	return slices.Sorted(slices.Values(DecodeStrings(h.List(h.t.Context(), &op, h.now.UnixMilli()).Text)))
}

func (h *harness) randomWideOp(random *rand.Rand) Op {
	options := [][]string{
		{"PROTECT", "yes"}, {"PROTECT", "yes"}, {"PROTECT", "no"}, {"PROTECT", "no", "REWIND", "allow", "FORMAT", "none"}, {"MAX", "900"},
		{"FORMAT", "{yyyy}{mm}{dd}{hh}{mi}-{n}"}, {"FORMAT", "{yyyy}{mm}{dd}{hh}-{n}"}, {"FORMAT", "none"}, {"MODE", "local"}, {"MODE", "ordered"},
		{"FORMAT", "A{n:3}"}, {"RESET", "yearly"}, {"RESET", "auto"}, {"PROTECT", "inherit", "FORMAT", "inherit"}, {"TALLY", "no"},
	}
	pattern := []string{"*", "*", "a*", "a*", "b*", "*1", "a*2", "a1*", "a3"}[random.IntN(9)]
	switch n := random.IntN(10); {
	case n < 2:
		return Op{Kind: OpFlush}
	case n < 5:
		return Op{Kind: OpRuleDel, Key: []byte(pattern)}
	default:
		set := h.ruleOp(pattern, options[random.IntN(len(options))]...)
		return set.With(patternFlags(set.Key) | Flags(n%2)*Cascade)
	}
}

func randomCounterOp(random *rand.Rand, issuing bool) Op {
	key := fmt.Sprint("ab"[random.IntN(2):][:1], random.IntN(13))
	switch n := random.IntN(20); {
	case n < 1 && issuing:
		return op(OpNext, key, 0)
	case n < 3:
		return op(OpDrop, key, 0)
	case n < 7:
		return expireIn(key, time.Duration(random.IntN(300))*time.Second)
	case n < 13:
		return op(OpRaise, key, random.Int64N(50))
	default:
		return op(OpGet, key, 0)
	}
}

// shown is what a client sees of a result. A refusal may name any of the keys that cause it.
func shown(res Result) Result {
	if res.Code == Failed {
		res.Text, res.M = "", 0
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
	var purges, refits, refusals int
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		pieces, whole := memoryHarness(t, tinyLimits), memoryHarness(t, formatLimits)
		both := func(op Op) (ran bool) {
			t.Helper()
			surveyed := pieces.work.survey.isOf(&op)
			got := pieces.run(op)
			if isDeferred(got) {
				return false
			}
			if want := whole.run(op); shown(got) != shown(want) {
				t.Fatalf("seed %d, entry %d, %+v on %s: got %+v, want %+v", seed, pieces.index, op, op.Key, got, want)
			}
			switch {
			case !surveyed:
			case got.Code == Failed:
				refusals++
			case op.Kind == OpFlush:
				purges++
			case pieces.work.refit != nil:
				refits++
			}
			return true
		}
		both(whole.ruleOp("*", "REWIND", "allow"))
		var waiting []Op
		for range 1500 {
			switch n := random.IntN(100); {
			case n < 3 && len(waiting) < 2:
				waiting = append(waiting, pieces.randomWideOp(random))
			case n < 35 && len(waiting) > 0:
				i := random.IntN(len(waiting))
				if step := pieces.run(SurveyOp(&waiting[i])); step.SurveyStep() == SurveyDone && random.IntN(2) == 0 && both(waiting[i]) {
					waiting = slices.Delete(waiting, i, i+1)
				}
			case n >= 95:
				pieces.run(SweepOp(n > 97))
			case n == 94:
				pieces.reload()
			case n == 93:
				pieces.now = pieces.now.Add(40 * time.Second)
				whole.now = pieces.now
			case n == 92:
				want := whole.listed(KeysOp([]byte("*")))
				for _, listing := range []Op{KeysOp([]byte("*")), ScanOp([]byte("*"), 0, 1000)} {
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
		for _, table := range []string{creationTable, deadlineTable, surveyRow, refitRow} {
			if got, want := len(pieces.tableOf(table)), len(whole.tableOf(table)); got != want {
				t.Fatalf("seed %d: the table %q has %d rows, want %d", seed, table, got, want)
			}
		}
	}
	if min(purges, refits, refusals) < 30 {
		t.Fatalf("only %d purges, %d refits and %d refusals followed a survey", purges, refits, refusals)
	}
}

func TestASurveySeesWhatChangesBehindIt(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.rule("*", "REWIND", "allow")
	h.manyKeys("k")
	flush := Op{Kind: OpFlush}
	h.survey(flush)
	h.run(RangeOp([]byte("k0"), 5, 5))
	h.refused(flush, "k0, which has lent ranges")
	h.want(incr("k9"), 2)
}

func TestASurveyEndsWithAResetOfTheClock(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.rule("k*", "REWIND", "allow")
	h.manyKeys("k")
	h.run(incr("held"), expireIn("held", time.Hour))
	reset, flush := Op{Kind: OpClockReset}, Op{Kind: OpFlush}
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
	h.rule("*", "REWIND", "allow")
	h.manyKeys("k")
	flush := Op{Kind: OpFlush, Flags: Joined}
	results := h.commit(1, h.entry(Request{Ops: []Op{incr("k0"), incr("k1"), flush, incr("k2")}}, Request{Ops: []Op{incr("k3")}})).Results
	if want := []Result{deferral(false), deferral(true), deferral(false)}; !slices.Equal(results[0][1:], want) {
		t.Fatalf("got %+v", results[0])
	}
	for key, want := range map[string]int64{"k0": 2, "k1": 1, "k2": 1, "k3": 2} {
		h.want(op(OpGet, key, 0), want)
	}
}

func TestOnlyChangesOfTheSameKeysWaitForEachOther(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.manyKeys("a:")
	h.run(expireIn("a:9", time.Hour))
	protect, inner := h.ruleOp("a:*", "PROTECT", "yes"), h.ruleOp("a:1", "MAX", "9")
	waits := func() bool {
		step := h.run(SurveyOp(&inner))
		return step.SurveyStep() == SurveyWaits && isDeferred(h.run(inner))
	}
	h.survey(protect)
	h.rule("b:*", "MAX", "9")
	if !waits() {
		t.Fatal("a rule changed under a survey")
	}
	h.want(protect, 0)
	h.rule("b:*", "MAX", "8")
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
	if res := h.run(first, h.ruleOp("b*", "PROTECT", "yes").With(Joined)); res != tooManyKeys {
		t.Fatalf("got %+v", res)
	}
	h.refused(op(OpDel, "a0", 0), "protected")
	h.want(op(OpDrop, "b0", 0), 1)
}

func TestWatchSeesALargeFlushAndALargeRuleChange(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	for _, change := range []Op{{Kind: OpFlush}, h.ruleOp("*", "PROTECT", "yes")} {
		h.rule("*", "REWIND", "allow")
		unborn := h.run(op(OpWatch, "k9", 0))
		h.manyKeys("k")
		h.run(expireIn("k9", time.Hour))
		alive := h.run(op(OpWatch, "k9", 0))
		h.survey(change)
		h.want(change, 0)
		for _, watched := range []Result{unborn, alive} {
			if res := h.run(GuardUnchangedOp([]byte("k9"), watched.Version())); res.Code != Aborted {
				t.Fatalf("after operation %d: %+v", change.Kind, res)
			}
		}
	}
}

func TestRecoveryUndoesAnUncertainFlushAndFinishesARefit(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.rule("*", "REWIND", "allow")
	h.manyKeys("k")
	flush, protect := Op{Kind: OpFlush}, h.ruleOp("*", "PROTECT", "yes")
	h.survey(flush)
	h.index++
	if err := h.ApplyUncertain(h.index, 1, h.entry(Request{Ops: []Op{flush}}), nil); err != nil {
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
	h := memoryHarness(t, formatLimits)
	requests := 0
	fill := func(token TokenHash) (taken int, refusal string) {
		for ; ; taken++ {
			requests++
			next := NextOnceOp([]byte("k"), fmt.Append(nil, requests))
			next.SetCaller(token)
			if res := h.run(next); res.Code != OK {
				return taken, res.Text
			}
		}
	}
	h.state.onceRecords = maxOnceRecords - 16
	for range 2 {
		for _, c := range []struct {
			token   TokenHash
			taken   int
			refusal string
		}{{HashToken([]byte("a")), 8, "its share"}, {HashToken([]byte("b")), 4, "its share"}, {"", 4, "is reached"}} {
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
	h := memoryHarness(t, formatLimits)
	h.run(incr("late"), expireIn("late", time.Hour), SweepOp(true), incr("soon"), expireIn("soon", time.Second))
	h.now = h.now.Add(time.Minute)
	h.sweepAll()
	if keys := h.State().Keys; keys != 1 {
		t.Fatalf("%d keys are left", keys)
	}
}
