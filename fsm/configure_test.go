package fsm

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func editRules(ops ...op.Op) op.Op { return (&op.Edits{Rules: ops}).Op(false) }

func (h *harness) configuration() string {
	return h.List(h.t.Context(), &op.Op{Kind: op.KindConfiguration}, 0).Text
}

// runToTheEnd runs an operation by way of any clean-up and survey that it must wait for.
func (h *harness) runToTheEnd(o op.Op) op.Result {
	res := h.run(o)
	for ; isDeferred(res); res = h.run(o) {
		h.sweepAll()
		for step := h.run(op.Survey(&o)); step.SurveyStep() == op.SurveyGoesOn; {
			step = h.run(op.Survey(&o))
		}
	}
	return res
}

// applies makes edits by way of any survey, and requires that a dry run has foreseen the result and changed nothing.
func (h *harness) applies(edits op.Edits) op.Result {
	h.t.Helper()
	before, o := h.configuration(), edits.Op(false)
	foreseen := h.List(h.t.Context(), new(edits.Op(true)), h.now.UnixMilli())
	if h.configuration() != before {
		h.t.Fatal("a dry run changed the configuration")
	}
	res := h.runToTheEnd(o)
	if res.Code != foreseen.Code || res.Code != op.OK && res.Text != foreseen.Text {
		h.t.Fatalf("the dry run gave %+v, and the real one %+v", foreseen, res)
	}
	if res.Code != op.OK && h.configuration() != before {
		h.t.Fatalf("refused edits changed the configuration: %s", res.Text)
	}
	return res
}

func (h *harness) blames(edits op.Edits, section op.Section, name string) {
	h.t.Helper()
	if res := h.applies(edits); !(op.Subject{Section: section, Name: name}).BlamedBy(res.Text) {
		h.t.Fatalf("got %+v, want a refusal of the %s %s", res, section, name)
	}
}

func (h *harness) accepts(edits op.Edits) {
	h.t.Helper()
	if res := h.applies(edits); res.Code != op.OK {
		h.t.Fatal(res.Text)
	}
}

func TestEditsAreMadeWhollyOrNotAtAll(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.setRule("inv:*", "FORMAT", "{n}")
	h.manyKeys("inv:")
	h.flake("default")
	good := op.Edits{
		Rules:      []op.Op{h.ruleOp("a", "START", "100"), h.ruleOp("inv:*", "FORMAT", "INV-{n:4}")},
		Generators: []op.Op{h.generatorOp("web", "LAYOUT", "js53")},
		Tokens:     []op.TokenSpec{{Name: "shop", Secrets: []op.TokenHash{op.HashToken([]byte("s"))}, Patterns: []string{"inv:*"}}},
	}
	bad := good
	bad.Rules = []op.Op{good.Rules[0], h.ruleOp("inv:9", "FORMAT", "{code:8}")}
	h.blames(bad, op.Rules, "inv:9")
	bad = good
	bad.Generators = append(slices.Clone(good.Generators), h.generatorOp("default", "LAYOUT", "discord"))
	h.blames(bad, op.Generators, "default")
	bad = good
	bad.Tokens = append(slices.Clone(good.Tokens), op.TokenSpec{Name: "till", Secrets: good.Tokens[0].Secrets, Patterns: []string{"*"}})
	h.blames(bad, op.Tokens, "till")

	h.accepts(good)
	h.reload()
	h.want(incr("a"), 100)
	h.serials("inv:1", "INV-0002")
	h.flake("web")
	if h.Reach(good.Tokens[0].Secrets[0]).Name != "shop" {
		t.Fatal("the token is missing")
	}
}

func TestEditsThatAreSafeOnlyTogether(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.setRule("a*", "MODE", "gapless")
	h.setRule("ab", "LEDGER", "yes")
	h.succeeds(h.generatorOp("x", "LAYOUT", "instagram", "WORKER", "100", "POOL", "0", "9"))
	h.succeeds(h.generatorOp("y", "LAYOUT", "instagram", "WORKER", "200", "POOL", "10", "19"))
	edits := op.Edits{
		Rules: []op.Op{keyOp(op.KindRuleDel, "a*", 0), h.ruleOp("*b", "MODE", "gapless")},
		Generators: []op.Op{
			h.generatorOp("x", "LAYOUT", "instagram", "WORKER", "10", "POOL", "200", "209"),
			h.generatorOp("y", "LAYOUT", "instagram", "WORKER", "0", "POOL", "100", "109"),
		},
	}
	for _, alone := range slices.Concat(edits.Rules[:1], edits.Generators) {
		h.refusedAs(alone, op.UnsafeChange)
	}
	h.accepts(edits)
	if !h.hasRule("ab", "ab").Gapless() || h.workerOf("y") != 0 {
		t.Fatal("the edits were not made")
	}
}

func TestDeletionsAmongEditsObeyEverySafeguard(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.setRule("local", "MODE", "local")
	h.setRule("inv", "FORMAT", "{yyyy}-{n}")
	h.setRule("moving:*", "PAUSED", "yes")
	h.run(incr("local"), keyOp(op.KindNext, "inv", 0))
	for _, pattern := range []string{"local", "inv", "moving:*"} {
		h.blames(op.Edits{Rules: []op.Op{h.ruleOp("other", "START", "5"), keyOp(op.KindRuleDel, pattern, 0)}}, op.Rules, pattern)
	}
	h.blames(op.Edits{Rules: []op.Op{h.ruleOp("moving:*", "PAUSED", "inherit")}}, op.Rules, "moving:*")
	h.accepts(op.Edits{Rules: []op.Op{h.ruleOp("moving:*", "PAUSED", "no")}})

	h.succeeds(h.generatorOp("used", "LAYOUT", "js53"), h.generatorOp("unused", "LAYOUT", "js53"), h.generatorOp("pool", "LAYOUT", "twitter", "POOL", "0", "9"))
	h.flake("used")
	h.succeeds(leaseOf("pool", "pod", time.Minute))
	for _, name := range []string{"used", "pool", "discord"} {
		h.blames(op.Edits{DeletedGenerators: []string{"unused", name}}, op.Generators, name)
	}
	h.accepts(op.Edits{DeletedGenerators: []string{"unused"}})
	h.reload()
	h.refusedAs(op.Snowflake([]byte("unused"), 1), op.NotCreated)
}

func TestNoSecretLeavesWithTheConfiguration(t *testing.T) {
	h := newHarness(t)
	h.setRule("own", "FORMAT", "{code:8}", "SECRET", testSecret)
	h.setRule("derived", "FORMAT", "{code:8}")
	for _, key := range []string{"own", "derived"} {
		if bytes.Contains([]byte(h.configuration()), []byte(h.Rule([]byte(key)).Spec().Secret)) {
			t.Errorf("the configuration has the secret of %s", key)
		}
	}
}

// Whatever a run of single commands does to rules and keys, the same edits do at once, through surveys and refits.
func TestEditsAtOnceLeaveWhatCommandsWouldOneByOne(t *testing.T) {
	ofA, ofB := []string{"a*", "ab*", "abc", "a*c"}, []string{"b*", "b1"}
	options := [][]string{
		{"PROTECT", "yes"}, {"PROTECT", "inherit"}, {"FORMAT", "{yyyy}-{n}"}, {"FORMAT", "{key}-{n:4}"}, {"START", "50"}, {"MODE", "gapless"}, {"MAX", "900"},
	}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 2))
		single, joint := memoryHarness(t, FormatLimits), memoryHarness(t, tinyLimits)
		randomEdit := func(among ...string) op.Op {
			pattern := among[random.IntN(len(among))]
			if random.IntN(4) == 0 {
				return keyOp(op.KindRuleDel, pattern, 0)
			}
			return single.ruleOp(pattern, options[random.IntN(len(options))]...).With(op.Infix)
		}
		for range 5 {
			if o := randomEdit(slices.Concat(ofA, ofB, []string{"*", "*c"})...); single.run(o).Code == op.OK {
				joint.accepts(op.Edits{Rules: []op.Op{o}})
			}
		}
		for _, h := range []*harness{single, joint} {
			for _, key := range []string{"a", "ab", "abc", "abcc", "ac", "b1", "b2", "bc", "z"} {
				h.run(op.Raise([]byte(key), 70).WithDeadline(h.now.Add(time.Hour).UnixMilli()))
			}
		}
		// Each command touches other keys than the others, or the keys would pass through rules that they never have at once.
		var edits op.Edits
		for _, among := range [][]string{ofA, ofB} {
			if o := randomEdit(among...); single.run(o).Code == op.OK {
				edits.Rules = append(edits.Rules, o)
			}
		}
		joint.accepts(edits)
		joint.reload()
		joint.sweepAll()
		if joint.configuration() != single.configuration() || !maps.Equal(joint.withoutVersions(), single.withoutVersions()) {
			t.Fatalf("seed %d: got %v\nwant %v", seed, joint.withoutVersions(), single.withoutVersions())
		}
	}
}

func TestLaterStepsOfASurveyDoNotRepeatTheEdits(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.manyKeys("k")
	o := editRules(h.ruleOp("k*", "PROTECT", "yes"), h.ruleOp("a-long-pattern-to-look-for", "MAX", "5"))
	later := op.NextSurvey(&o)
	if res := h.run(later); res.SurveyStep() != op.SurveyDone || !isDeferred(h.run(o)) {
		t.Fatalf("a later step of no survey gave %+v", res)
	}
	steps := 0
	for res := h.run(op.Survey(&o)); res.SurveyStep() == op.SurveyGoesOn; res, steps = h.run(later), steps+1 {
		if bytes.Contains(slices.Concat(later.Arg, []byte(h.tableOf(surveyRow)[surveyRow])), []byte("to-look-for")) {
			t.Fatal("each step logs or stores the edits")
		}
		h.reload()
	}
	if h.succeeds(o); steps < 2 || !h.Rule([]byte("k1")).Protect || len(h.tableOf(surveyRow)) > 0 {
		t.Fatalf("after %d steps, the rule is missing or the survey's rows are left", steps)
	}
}
