package fsm

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

const share = site.ShareSize

// siteHarness has a store that was founded as site n.
func siteHarness(t *testing.T, n int64, l Limits) *harness {
	h := &harness{t: t, Store: InMemory(l), now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	h.commit(1, (&op.Entry{Header: op.Header{Kind: op.Activate, Term: 1}, Format: dataformat.V3, Site: site.Numbered(n)}).Encode())
	return h
}

func takeSite(n int64) op.Op { return (&op.Edits{Site: site.Numbered(n)}).Op(false) }

func (h *harness) generatorOp(name string, words ...string) op.Op {
	h.t.Helper()
	o, err := op.ParseGeneratorSet(name, words)
	if err != nil {
		h.t.Fatal(err)
	}
	return o
}

func (h *harness) workerOf(name string) int64 {
	h.t.Helper()
	g, _ := h.Generator([]byte(name))
	parts, _ := g.Decode(h.flake(name))
	return parts.Worker
}

func TestASiteCountsWithinItsShare(t *testing.T) {
	h := siteHarness(t, 2, FormatLimits)
	h.setRule("order:*", "START", "1000")
	h.setRule("odd", "INCREMENT", "2", "OFFSET", "1")
	h.setRule("small", "MAX", "2147483647")
	h.setRule("limit:*", "TALLY", "yes")
	h.setRule("anywhere", "SITE", "any")
	h.reload()
	h.want(incr("k"), 2*share+1)
	h.want(incr("order:1"), 2*share+1)
	h.want(keyOp(op.KindIncr, "odd", 2), 2*share+3)
	h.want(incr("limit:a"), 1)
	h.want(incr("anywhere"), 1)
	h.refused(incr("small"), "site 2 counts from 200000000000001")

	h.want(keyOp(op.KindRaise, "imported", share+5000), 2*share)
	h.refusedAs(keyOp(op.KindRaise, "imported", 3*share+7), op.OtherSite)
	h.refusedAs(keyOp(op.KindSet, "imported", 3*share), op.OtherSite)
	h.refusedAs(op.Floor(3*share), op.OtherSite)
	h.want(keyOp(op.KindRaise, "imported", 3*share-2), 3*share-2)
	h.refusedAs(keyOp(op.KindIncr, "imported", 2), op.Exhausted)
	h.want(incr("imported"), 3*share-1)
	h.refusedAs(incr("imported"), op.Exhausted)

	h.recover(1000, "held")
	h.refusedAs(keyOp(op.KindRaise, "held", share+5000), op.OtherSite)
	h.want(incr("k"), 2*share+1002)
	h.want(incr("new"), 2*share+1001)
	if worker := h.workerOf("default"); worker != 1021 {
		t.Fatalf("after a restore, the worker is %d", worker)
	}
}

func TestACountShowsItsSite(t *testing.T) {
	h := siteHarness(t, 3, tinyLimits)
	h.setRule("inv", "FORMAT", "S{site}-{n}")
	h.gives(nextOf(2, "", ""), "S3-1", "S3-2")
}

// Rules that allow everything else, and any operations, give no number outside the share, and leave none to be read.
func TestNothingButSITEAnyLeavesTheShare(t *testing.T) {
	options := [][]string{
		{"REWIND", "allow"}, {"REWIND", "ignore"}, {"PROTECT", "no"}, {"START", "-5"}, {"START", "1000"}, {"MODE", "local"}, {"STEP", "7"},
		{"INCREMENT", "3", "OFFSET", "1"}, {"TALLY", "yes"}, {"TALLY", "no"}, {"SITE", "any"}, {"SITE", "own"}, {"SITE", "1", "CREATE", "strict"}, {"CREATE", "auto"},
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		home := int64(random.IntN(3))
		h, own, checked := siteHarness(t, home, tinyLimits), site.Numbered(home).Share(), 0
		for range 400 {
			key := []byte(fmt.Sprint("k", random.IntN(6)))
			value := int64(random.IntN(4))*share + int64(random.IntN(21)-10)
			count := []int64{1, 3, -1, -50, 0, share - 3, -share}[random.IntN(7)]
			pattern := []string{"*", "k*", string(key)}[random.IntN(3)]
			choices := []op.Op{
				op.Incr(key, count), op.Set(key, value), op.Set(key, value).With(op.IfMissing), op.Raise(key, value), op.Range(key, 5, 1),
				op.IncrWithin(key, count, op.Bounds{Lower: value - 5, Upper: value, Saturate: true}), {Kind: op.KindNext, Key: key},
				{Kind: op.KindDrop, Key: key}, op.Lease(key, 10, 0), op.Floor(value), op.Sweep(true),
				h.ruleOp(pattern, options[random.IntN(len(options))]...), {Kind: op.KindRuleDel, Key: []byte(pattern)},
			}
			o := choices[random.IntN(len(choices))]
			res := h.runToTheEnd(o)
			r := h.Rule(key)
			issued, _ := o.Issued(&res)
			if r.Tally() || r.Site == rule.AnySite || r.Site == rule.SiteChoice(site.Numbered(home)) {
				continue
			}
			checked++
			last := new(h.run(op.Op{Kind: op.KindGet, Key: key}))
			if issued > 0 && (r.Site != rule.OwnShare || last.Value() > own.Last || last.Value()-issued < own.Origin) {
				t.Fatalf("seed %d: site %d left its share: %+v gave %+v", seed, home, o, res)
			}
			if r.Site == rule.OwnShare && last.Code == op.OK && last.Value() < own.Origin {
				t.Fatalf("seed %d: site %d left its share: after %+v, %s stands at %d", seed, home, o, key, last.Value())
			}
		}
		if checked == 0 {
			t.Fatalf("seed %d checked nothing", seed)
		}
	}
}

func TestGaplessAndFormattedKeysNeedTheSiteShownOrOneSite(t *testing.T) {
	for n, want := range map[int64]string{1: "INV-1-0001", 11: "INV-11-0001"} {
		h := siteHarness(t, n, FormatLimits)
		h.refused(h.ruleOp("inv", "MODE", "gapless"), "needs {site}")
		h.refused(h.ruleOp("inv", "FORMAT", "T-{code:8}"), "needs {site}")
		h.setRule("inv", "MODE", "gapless", "LEDGER", "yes", "FORMAT", "INV-{site}-{n:4}")
		h.setRule("padded", "FORMAT", "{site:2}{n:4}")
		h.reload()
		h.serials("inv", want)
		h.serials("padded", fmt.Sprintf("%02d0001", n))
		if entries := h.entries("inv"); len(entries) != 1 || entries[0].ID != want {
			t.Fatalf("the ledger has %+v", entries)
		}
		key := []byte("padded")
		for _, bare := range []op.Op{op.Incr(key, 1), op.Range(key, 5, 5), op.Set(key, 9), {Kind: op.KindNext, Key: key, Flags: op.Undisguised}} {
			h.refusedAs(bare, op.WrongCommand)
		}

		h.setRule("eu", "MODE", "gapless", "SITE", "1")
		if n == 1 {
			h.want(incr("eu"), 1)
		} else {
			h.refusedAs(incr("eu"), op.OtherSite)
			h.refusedAs(keyOp(op.KindSet, "eu", 5), op.OtherSite)
		}
	}
	for _, format := range []string{"{site}{n}", "{site}{n:4}", "{n}{site}", "A1{site}-{n}", "{key}{site}-{n}", "{site}0-{n}"} {
		if err := new(rule.Patch).Set("FORMAT", format); err == nil {
			t.Errorf("%s is accepted, though the sites 1 and 11 could write the same ID", format)
		}
	}
	alone := newHarness(t)
	alone.refused(alone.ruleOp("inv", "FORMAT", "{site}-{n}"), "SEQ.SITE")
	alone.setRule("eu", "SITE", "1")
	alone.want(incr("eu"), 1)
}

func TestASiteTakesOverAnothersKeysOnlyAfterARaise(t *testing.T) {
	lost, heir := siteHarness(t, 0, tinyLimits), siteHarness(t, 1, tinyLimits)
	for _, h := range []*harness{lost, heir} {
		h.setRule("inv:*", "MODE", "gapless", "SITE", "0")
		h.want(keyOp(op.KindRaise, "inv:old", 40), 40)
	}
	lost.want(incr("inv:old"), 41)
	lost.want(incr("inv:new"), 1)
	lost.refused(lost.ruleOp("inv:*", "SITE", "1"), "CREATE strict")
	for _, o := range []op.Op{
		heir.ruleOp("inv:*", "SITE", "1"), heir.ruleOp("inv:new", "SITE", "any"), keyOp(op.KindRuleDel, "inv:*", 0), editRules(heir.ruleOp("inv:*", "SITE", "1")),
	} {
		heir.refused(o, "CREATE strict")
	}
	for _, h := range []*harness{lost, heir} {
		h.setRule("inv:*", "SITE", "1", "CREATE", "strict")
	}
	lost.refusedAs(incr("inv:old"), op.OtherSite)
	heir.refusedAs(incr("inv:old"), op.Held)
	heir.refusedAs(incr("inv:new"), op.NotCreated)
	heir.want(keyOp(op.KindRaise, "inv:old", 41), 41)
	heir.want(incr("inv:old"), 42)
}

func TestARunningClusterTakesASiteOnlyIfItsIDsLieInThatShare(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.manyKeys("k")
	h.survey(takeSite(1))
	h.refused(takeSite(1), "can be site 0")
	h.setRule("inv", "MODE", "gapless")
	h.refused(takeSite(0), "needs {site}")
	h.setRule("inv", "SITE", "0")
	h.run(keyOp(op.KindRaise, "high", 5*share))
	h.survey(takeSite(0))
	h.refused(takeSite(0), "SEQ.RULE SET high SITE 0")
	h.setRule("high", "SITE", "0")
	h.survey(takeSite(0))
	h.succeeds(takeSite(0))
	h.succeeds(takeSite(0))
	h.refused(takeSite(1), "site 0 for good")
	h.want(incr("k1"), 2)
	h.want(incr("high"), 5*share+1)

	h = memoryHarness(t, tinyLimits)
	h.fill(10, func(i int) op.Op { return keyOp(op.KindRaise, fmt.Sprint("imported", i), 5000) })
	h.run(keyOp(op.KindRaise, "ours", share+10), incr("ours"), incr("was-low"), keyOp(op.KindRaise, "was-low", share+10))
	h.reload()
	h.survey(takeSite(1))
	h.refused(takeSite(1), "was-low")
	h.run(keyOp(op.KindDrop, "was-low", 0))
	h.survey(takeSite(1))
	h.succeeds(takeSite(1))
	h.reload()
	h.want(keyOp(op.KindGet, "imported7", 0), share)
	h.want(incr("imported8"), share+1)
	h.want(incr("ours"), share+12)
}

func TestASiteUsesOnlyItsOwnWorkers(t *testing.T) {
	h := siteHarness(t, 5, FormatLimits)
	h.succeeds(h.generatorOp("app", "LAYOUT", "twitter", "POOL", "0", "1023"))
	h.reload()
	if own, preset := h.workerOf("app"), h.workerOf("sonyflake"); own != 1018 || preset != 65530 {
		t.Fatalf("the workers are %d and %d", own, preset)
	}
	h.refusedAs(op.Snowflake([]byte("js53"), 1), op.OtherSite)
	h.refusedAs(h.generatorOp("web", "LAYOUT", "js53"), op.OtherSite)
	h.refusedAs(h.generatorOp("web", "LAYOUT", "twitter", "WORKER", "1023"), op.OtherSite)
	h.refusedAs(h.generatorOp("web", "LAYOUT", "discord", "POOL", "6", "20"), op.OtherSite)
	h.refusedAs(h.generatorOp("web", "LAYOUT", "twitter", "WORKER", "21"), op.UnsafeChange)
	for i := range int64(63) {
		if res := h.run(leaseOf("app", fmt.Sprint("pod", i), time.Minute)); res.Window().Settings.Worker != 16*i+5 {
			t.Fatalf("holder %d got %+v", i, res.Window())
		}
	}
	h.refused(leaseOf("app", "one more", time.Minute), "all 63 workers")
}

func TestAClusterTakesASiteOnlyOnceOtherSitesWorkersAreAtRest(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.succeeds(h.generatorOp("web", "LAYOUT", "discord", "WORKER", "7"))
	h.refused(takeSite(1), "WORKER 1022")
	h.succeeds(h.generatorOp("web", "LAYOUT", "discord", "POOL", "0", "99"))
	last := h.flake("default")
	h.refused(takeSite(1), "worker 1023")
	h.now = h.now.Add(2 * time.Minute)
	h.window(leaseOf("web", "pod", 5*time.Minute), 0, 0, 5*time.Minute)
	h.now = h.now.Add(5 * time.Minute)
	h.refused(takeSite(1), "worker 0")
	h.now = h.now.Add(time.Minute)
	h.succeeds(takeSite(1))
	h.window(leaseOf("web", "pod", time.Minute), 1, 0, time.Minute)
	if h.flake("default") <= last || h.workerOf("default") != 1022 {
		t.Fatalf("the default generator has the worker %d", h.workerOf("default"))
	}
}

func TestAKeyThatHasIssuedChangesItsSITEOnlyIfItWaitsForARaise(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.setRule("orders", "SITE", "1")
	h.setRule("strided", "SITE", "any", "INCREMENT", "2")
	h.run(incr("orders"), incr("strided"))
	h.succeeds(takeSite(1))
	h.want(incr("t:a"), share+1)
	// After each of these, site 0 or this one would count through numbers that the other has issued.
	for _, o := range []op.Op{keyOp(op.KindRuleDel, "orders", 0), h.ruleOp("strided", "SITE", "own"), h.ruleOp("t:*", "SITE", "1")} {
		h.refused(o, "CREATE strict")
	}
	h.setRule("orders", "SITE", "own", "CREATE", "strict")
	h.want(incr("orders"), share+1)

	first := siteHarness(t, 0, FormatLimits)
	first.setRule("strided", "SITE", "any", "INCREMENT", "2")
	first.run(keyOp(op.KindRaise, "strided", 0))
	first.refused(first.ruleOp("strided", "SITE", "own"), "CREATE strict")
	first.setRule("strided", "SITE", "own", "CREATE", "strict")
	first.refusedAs(incr("strided"), op.Held)
}

func TestAKeyThatEntersItsShareAfterARestoreGetsTheSkip(t *testing.T) {
	for home, want := range map[int64]int64{0: 1002, 1: share + 1001} {
		h := siteHarness(t, home, FormatLimits)
		h.setRule("k", "TALLY", "yes")
		h.run(incr("k"))
		h.recover(1000)
		h.want(keyOp(op.KindRuleDel, "k", 0), 1)
		h.want(incr("k"), want)
	}
}

func TestAKeyThatLosesItsDateIsLiftedIntoItsShare(t *testing.T) {
	h := siteHarness(t, 1, FormatLimits)
	h.setRule("d", "FORMAT", "{yyyy}{mm}{dd}-{site}-{n}")
	h.run(keyOp(op.KindRaise, "d", 0))
	h.now = h.now.Add(48 * time.Hour)
	h.want(keyOp(op.KindRuleDel, "d", 0), 1)
	h.want(keyOp(op.KindGet, "d", 0), share)
}

func TestACodeMovesToAnotherSiteOnlyWithItsSecret(t *testing.T) {
	h := siteHarness(t, 1, FormatLimits)
	h.setRule("derived", "FORMAT", "{code:6}", "SITE", "0")
	h.setRule("own", "FORMAT", "{code:6}", "SITE", "0", "SECRET", testSecret)
	h.refused(h.ruleOp("derived", "SITE", "1", "CREATE", "strict"), "codes")
	h.blames(op.Edits{Rules: []op.Op{h.ruleOp("derived", "SITE", "1", "CREATE", "strict", "SECRET", testSecret)}}, op.Rules, "derived")
	h.refused(h.ruleOp("own", "SITE", "1", "CREATE", "strict", "SECRET", "inherit"), "codes")
	h.setRule("own", "SITE", "1", "CREATE", "strict")
}

func TestIDsThatASetHasTakenCountAsIssued(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.run(keyOp(op.KindSet, "seeded", 0), keyOp(op.KindSet, "cas", 1), op.Set([]byte("cas"), 2).Comparing([]byte("1"), true))
	h.reload()
	h.refused(takeSite(1), "cas has used")
	h.run(keyOp(op.KindDrop, "cas", 0))
	h.succeeds(takeSite(1))
}

func TestAKeyThatEverySiteHasCountedWaitsForARaiseAtItsOneSite(t *testing.T) {
	h := siteHarness(t, 1, FormatLimits)
	h.setRule("inv", "SITE", "any", "INCREMENT", "2", "OFFSET", "1")
	h.want(incr("inv"), 1)
	h.setRule("inv", "SITE", "1", "CREATE", "strict", "INCREMENT", "1")
	h.refusedAs(incr("inv"), op.Held)
}

func TestAKeyThatIsTakenOverKeepsItsFormat(t *testing.T) {
	h := siteHarness(t, 1, FormatLimits)
	h.setRule("k*", "FORMAT", "1{n:3}", "SITE", "0")
	h.run(keyOp(op.KindRaise, "known", 0))
	h.refused(h.ruleOp("k*", "SITE", "1", "CREATE", "strict", "FORMAT", "{n}"), "FORMAT")
	h.setRule("k*", "SITE", "1", "CREATE", "strict")
	h.run(keyOp(op.KindRaise, "kept-elsewhere", 1))
	for _, key := range []string{"known", "kept-elsewhere"} {
		h.refused(h.ruleOp(key, "FORMAT", "{n}"), "could repeat an ID")
	}
}

func TestAResetOfTheClockTakesNoKeyIntoAnotherSitesPeriod(t *testing.T) {
	h := siteHarness(t, 1, FormatLimits)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}-{n}", "SITE", "0")
	h.setRule("inv", "SITE", "1", "CREATE", "strict")
	h.run(keyOp(op.KindRaise, "inv", 4))
	h.serials("inv", "20260301-5")
	h.resetTo(h.now.Add(-24 * time.Hour))
	h.refusedAs(keyOp(op.KindNext, "inv", 0), op.Held)
}

func TestAKeyThatAnUncertainEntryHasDeletedComesBackWithinItsShare(t *testing.T) {
	h := siteHarness(t, 1, FormatLimits)
	h.setRule("k", "TALLY", "yes")
	h.run(incr("k"))
	h.applyUncertain(op.Request{Ops: []op.Op{keyOp(op.KindDel, "k", 0), keyOp(op.KindRuleDel, "k", 0)}})
	h.recover(1000)
	h.want(incr("k"), share+1001)
}
