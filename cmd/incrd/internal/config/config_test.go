package config

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

const (
	hash1 = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	hash2 = "1234567890123456789012345678901234567890123456789012345678901234"
)

// A store is a real state machine, without a cluster around it.
type store struct {
	*fsm.Store
	t *testing.T
}

func storeIn(t *testing.T, format dataformat.Version, home site.Site) *store {
	s := &store{fsm.InMemory(fsm.FormatLimits), t}
	if format > dataformat.V1 {
		s.activate(format, home)
	}
	return s
}

func newStore(t *testing.T, home site.Site) *store { return storeIn(t, dataformat.V3, home) }

func (s *store) activate(format dataformat.Version, home site.Site) {
	s.commit(op.Entry{Header: op.Header{Kind: op.Activate}, Format: format, Site: home, Seed: op.Seed{byte(home)}})
}

func (s *store) commit(e op.Entry) *fsm.Outcome {
	s.t.Helper()
	e.NowMs = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	outcome, err := s.Apply(s.State().Applied+1, 0, e.Encode())
	if err != nil {
		s.t.Fatal(err)
	}
	return outcome
}

func (s *store) run(o op.Op) op.Result {
	s.t.Helper()
	batch := op.Batch{Requests: []op.Request{{Ops: []op.Op{o}}}}
	return s.commit(op.Entry{Header: op.Header{Kind: op.Renew}, Format: s.State().Format, Batch: batch}).Results[0][0]
}

// ruleOp reads a pattern and its options.
func (s *store) ruleOp(command string) op.Op {
	s.t.Helper()
	words := strings.Fields(command)
	var patch rule.Patch
	for pair := range slices.Chunk(words[1:], 2) {
		if err := patch.Set(pair[0], pair[1]); err != nil {
			s.t.Fatal(err)
		}
	}
	return patch.Op([]byte(words[0]))
}

func (s *store) must(ops ...op.Op) {
	s.t.Helper()
	for _, o := range ops {
		if res := s.run(o); res.Code != op.OK {
			s.t.Fatal(res.Text)
		}
	}
}

func (s *store) configuration() *fsm.Configuration {
	s.t.Helper()
	cluster, err := fsm.DecodeConfiguration(s.List(s.t.Context(), &op.Op{Kind: op.KindConfiguration}, 0).Text)
	if err != nil {
		s.t.Fatal(err)
	}
	return &cluster
}

func (s *store) file() string {
	s.t.Helper()
	var out bytes.Buffer
	if err := Write(&out, s.configuration()); err != nil {
		s.t.Fatal(err)
	}
	return out.String()
}

// apply returns the differences that it has ended.
func (s *store) apply(file string, prune bool) ([]Difference, error) {
	written, err := Read([]byte(file))
	if err != nil {
		return nil, err
	}
	plan, err := NewPlan(s.configuration(), written, prune)
	if err != nil {
		return nil, err
	}
	if res := s.run(plan.Edits.Op(false)); res.Code != op.OK {
		return nil, plan.locate(res.Err())
	}
	return plan.Differences, nil
}

func (s *store) changes(file string, prune bool, want ...string) {
	s.t.Helper()
	found, err := s.apply(file, prune)
	if got := fmt.Sprint(found); err != nil || got != fmt.Sprint(want) {
		s.t.Fatalf("got %s and %v, want %v, from:\n%s", got, err, want, file)
	}
}

func (s *store) takes(file string) *store {
	s.t.Helper()
	if _, err := s.apply(file, true); err != nil {
		s.t.Fatalf("%v, from:\n%s", err, file)
	}
	return s
}

func (s *store) refuses(file string, line int, reason string) {
	s.t.Helper()
	_, err := s.apply(file, true)
	if m, ok := errors.AsType[Mistake](err); !ok || m.Line != line || !strings.Contains(m.Reason, reason) {
		s.t.Errorf("got %q at line %d, want %q at line %d, from:\n%s", err, m.Line, reason, line, file)
	}
}

func TestRulesInAnyOrderOrFromTheirFileGiveTheSameCluster(t *testing.T) {
	patterns := []string{"*", "a*", "ab*", "abc", "*c", "a*c", "ab*bc", "b:*", "b:1", "*:1", "yes", "10", "\xac\xed*", "é*", "#", "a'\"\\"}
	options := []string{
		"MODE gapless", "MODE local", "MODE ordered", "STEP 50", "STEP adaptive", "INCREMENT 2", "INCREMENT 1", "OFFSET 1", "START 1000", "START none", "MAX 99999",
		"MAX none", "CREATE strict", "REWIND allow", "PROTECT yes", "PROTECT no", "FORMAT {key}-{n:4}", "FORMAT T:{code:8}", "FORMAT {yyyy}#{n}", "FORMAT none",
		"ZONE Asia/Tokyo", "RESET never", "YEARSTART 04-01", "ALPHABET base32", "LEDGER 30", "PAUSED no", "TALLY yes", "TALLY no", "SITE any", "SITE 3",
	}
	reordered := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		typed := newStore(t, site.None)
		var commands []op.Op
		for _, i := range random.Perm(len(patterns))[:8] {
			command := patterns[i]
			for range random.IntN(4) {
				command += " " + options[random.IntN(len(options))]
			}
			if o := typed.ruleOp(command); typed.run(o).Code == op.OK {
				commands = append(commands, o)
			}
		}
		file := typed.file()
		typed.changes(file, true)

		// A command that needs another rule first is refused, and goes to the end of the line.
		random.Shuffle(len(commands), func(i, j int) { commands[i], commands[j] = commands[j], commands[i] })
		shuffled := newStore(t, site.None)
		for tries := 0; len(commands) > 0 && tries < 64; tries, commands = tries+1, commands[1:] {
			if shuffled.run(commands[0]).Code != op.OK {
				commands = append(commands, commands[0])
			}
		}
		lines := strings.Split(file, "\n")
		rules := lines[1:slices.Index(lines, "generators: {}")]
		random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		others := []*store{newStore(t, site.None).takes(strings.Join(lines, "\n")), newStore(t, site.None).takes(`rules: {"a*": {max: 7}, z: {}}`).takes(file)}
		if len(commands) == 0 {
			others, reordered = append(others, shuffled), reordered+1
		}
		for i, other := range others {
			listing := &op.Op{Kind: op.KindRuleList}
			if other.List(t.Context(), listing, 0) != typed.List(t.Context(), listing, 0) {
				t.Fatalf("seed %d, way %d: got\n%s\nwant\n%s", seed, i, other.file(), file)
			}
		}
	}
	if reordered < 290 {
		t.Fatalf("only %d sets of rules could be typed in another order", reordered)
	}
}

const sample = `rules:
  "limit:*": {tally: yes}
  "order:*": {start: 1000, create: strict}
generators:
  app: {layout: twitter, pool: [0, 999]}
  own: {layout: 'time:39,seq:8,worker:16', unit: 10, epoch: 1700000000ms}
  web: {layout: js53}
tokens:
  "1234567890123456":
    sha256: [` + hash2 + `]
    patterns: ["*"]
    access: read
  shop:
    sha256: [` + hash1 + `]
    patterns: ["order:*"]
    access: issue
    maxkeys: 0
`

func TestAFileComesBackAsItWasAtEverySite(t *testing.T) {
	for _, home := range []site.Site{site.None, site.Numbered(0), site.Numbered(3)} {
		if got := newStore(t, home).takes(sample).file(); got != sample {
			t.Errorf("site %s prints:\n%s", home, got)
		}
	}
}

func TestOtherSpellingsChangeNothing(t *testing.T) {
	s := newStore(t, site.Numbered(1)).takes(sample)
	s.changes("\xef\xbb\xbf---\r\n"+strings.ReplaceAll(sample, "\n", " # note\r\n")+"---\r\n", true)
	s.changes(`
tokens:
  12345678: {sha256: `+hash2+`, patterns: "*", access: READ, maxcount: 1073741824, maxkeys: none}
generators:
  default: {layout: "time:41,worker:10,seq:12", epoch: 1288834974657, worker: 1022}
rules:
  limit:*: &tally
    tally: True
  'order:*': {<<: [*tally, {start: 5}], tally: inherit, start: "1000", CREATE: Strict}
`, false)
}

func TestOnlyPruneRemoves(t *testing.T) {
	s := newStore(t, site.None).takes(sample).takes(sample + "  x: {sha256: " + strings.Repeat("ab", 32) + ", patterns: [x]}\n")
	const file = `{rules: {"order:*": {max: 5000}}, generators: {discord: {layout: discord, worker: 1}}, tokens: {store: {sha256: [` + hash1 + `], patterns: [a, b]}}}`
	s.changes(file, false,
		"~ rule order:*: start 1000 -> (not set), create strict -> (not set), max (not set) -> 5000",
		"~ generator discord: worker (not set) -> 1",
		"- token shop: sha256 [9f86d081...], patterns [order:*], access issue, maxkeys 0",
		"+ token store: sha256 [9f86d081...], patterns [a b], access issue")
	s.changes(file, false)
	if got, want := s.takes("rules: {}").file(), "rules: {}\ngenerators: {}\ntokens: {}\n"; got != want {
		t.Fatalf("after pruning:\n%s", got)
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	s := newStore(t, site.None)
	s.must(s.ruleOp("inv FORMAT {n}"), op.Op{Kind: op.KindNext, Key: []byte("inv")})
	for _, c := range []struct {
		file   string
		line   int
		reason string
	}{
		{"", 0, "empty"},
		{"# nothing\n---\n", 0, "empty"},
		{"rules: {}\n---\nrules: {}", 3, "second document"},
		{"rules:\n\ta: {}", 2, "indent with spaces"},
		{"rules:\n  a: {}\n  *:id: {}", 3, "put quotes"},
		{"rules:\n  a: {}\n  *id: {}", 3, "put quotes"},
		{"```yaml\nrules: {}", 1, "cannot start"},
		{"rules:\n  a: {}\n  b: {}\n  c: {format: INV-{n}}\n  d: {}", 4, "put quotes"},
		{"rules:\n  a: {}\n  b: {}\n c: {}\n  d: {}", 4, "indent with spaces"},
		{"rules:\n  a: {}\n  caf\xe9: {}\n  d: {}", 3, "UTF-8"},
		{"\nrule:\n  a: {}", 2, "unknown section"},
		{"rules:\n  - a", 2, "must be a map"},
		{"rules:\n  a: {}\n  b: {}\n  a: {}", 4, "line 2 too"},
		{"rules:\n  a:\n    max: 1\n    MAX: 2", 4, "twice"},
		{"rules:\n  a:\n    format: {n}", 3, "put quotes"},
		{"rules:\n  a:\n    max: 5\n    start:", 4, "needs a plain value"},
		{"rules:\n  a:\n    max: 5\n    begin: 1", 4, "unknown rule option"},
		{"rules:\n  a:\n    start: 1,000", 3, "must be an integer"},
		{"rules:\n  a: &a\n    <<: *a", 2, "more than 64 maps"},
		{"rules:\n  a: {secret: 2b7e151628aed2a6abf7158809cf4f3c}", 2, "holds no secret"},
		{"rules:\n  a: {}\n  a*b*: {}", 3, "more than one *"},
		{"rules:\n  ab: {}\n  a*: {ledger: yes}", 3, "needs MODE gapless"},
		{"rules:\n  a*: {max: 5}\n  \"*bc\": {}", 3, "whose MAX they would lose"},
		{"rules:\n  a: {}\n  inv: {format: \"{yyyy}{n}\"}", 3, "could repeat an ID"},
		{"generators:\n  a: {layout: js53}\n  b: {layout: js53, pool: 5}", 3, "[0, 999]"},
		{"generators:\n  a: {layout: js53, epoch: 1700000000}", 2, "looks like seconds"},
		{"generators:\n  a: {layout: js53}\n  b: {layout: baidu}", 3, "ran out"},
		{"tokens:\n  a:\n    patterns: [a]\n    sha256: my-secret", 4, "and not the token"},
		{"tokens:\n  a: {sha256: " + hash1 + ", patterns: []}", 2, "needs a plain value"},
		{"tokens:\n  a: {sha256: " + hash1 + "}", 2, "needs sha256 and patterns"},
		{"rules:\n  a: {patterns: []}", 2, "needs a plain value"},
		{"tokens:\n  a: {sha256: " + hash1 + ", patterns: a}\n  b: {sha256: " + hash1 + ", patterns: a}", 3, "same sha256"},
		{"tokens:\n  default: {sha256: " + hash1 + ", patterns: a}", 2, "cannot be default"},
	} {
		s.refuses(c.file, c.line, c.reason)
	}
}

func TestARotationByFileKeepsTheOldSecretFirst(t *testing.T) {
	s := newStore(t, site.None).takes("tokens: {shop: {patterns: a, sha256: " + hash1 + "}}")
	s.takes("tokens: {shop: {patterns: a, sha256: [" + hash2 + ", " + hash1 + "]}}")
	if first := s.Tokens()[0].Secrets[0].ID(); first != hash1[:8] {
		t.Fatalf("the first secret is %s", first)
	}
}

func TestAFileConfirmsASecretWithoutHoldingIt(t *testing.T) {
	const secret = "2b7e151628aed2a6abf7158809cf4f3c"
	first, restored := newStore(t, site.None), newStore(t, site.None)
	first.must(first.ruleOp("t FORMAT {code:8} SECRET " + secret))
	file := first.file()
	if id := first.Rule([]byte("t")).SecretID(); !strings.Contains(file, "secret_id: "+id) || strings.Contains(file, secret) {
		t.Fatalf("want the id %s, and no secret, in:\n%s", id, file)
	}
	restored.refuses(file, 2, "SEQ.RULE SET t SECRET")
	restored.must(restored.ruleOp("t SECRET " + secret))
	next := op.Op{Kind: op.KindNext, Key: []byte("t")}
	if got, want := restored.takes(file).run(next), first.run(next); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestRulesOfOlderFormatsApplyUnchangedAndAreNotMistakenElsewhere(t *testing.T) {
	s := storeIn(t, dataformat.V1, site.None)
	literal := s.ruleOp("a*b START 5")
	literal.Flags = 0
	s.must(literal)
	s.activate(dataformat.V2, site.None)
	s.must(s.ruleOp("bill:* FORMAT {key}-{n}"), s.ruleOp("bill:acme MAX 99"), s.ruleOp("bill:* FORMAT B/{key}/{n}"))
	s.activate(dataformat.V3, site.None)
	file := s.file()
	s.changes(file, true)
	s.changes(strings.Replace(file, "max: 99", "max: 999", 1), true, "~ rule bill:acme: max 99 -> 999")
	if got := s.run(op.Op{Kind: op.KindNext, Key: []byte("bill:acme")}).Text; got != "acme-1" {
		t.Fatalf("the key's ID is %s", got)
	}
	fresh := newStore(t, site.None)
	fresh.refuses(file, 2, "literal")
	fresh.refuses(strings.Replace(file, ", literal: yes", "", 1), 4, "key_omits")
}

func TestCompareFindsEachWayToCollide(t *testing.T) {
	const secret = " SECRET 2b7e151628aed2a6abf7158809cf4f3c"
	for _, c := range []struct{ a, b, want string }{
		{"", "", ""},
		{"k START 1000", "k MAX 5", ""},
		{"k TALLY yes", "k TALLY yes", ""},
		{"k MODE gapless SITE 0", "k MODE gapless SITE 0", ""},
		{"k FORMAT {site}-{code:8}", "k FORMAT {site}-{code:8}", ""},
		{"k* SITE any INCREMENT 2", "k* SITE any INCREMENT 4 OFFSET 1", ""},
		{"k SITE any INCREMENT 2 FORMAT {code:8}" + secret, "k SITE any INCREMENT 2 OFFSET 1 FORMAT {code:8}" + secret, ""},
		{"k SITE any", "k SITE any", "same numbers"},
		{"k SITE 0", "k SITE 1", "same numbers"},
		{"", "k SITE 1", "no rule and the rule k"},
		{"", "k TALLY yes", "same numbers"},
		{"k* SITE any INCREMENT 2", "k* SITE any INCREMENT 3 OFFSET 1", "same numbers"},
		{"* SITE any INCREMENT 2", "* SITE any INCREMENT 2 OFFSET 1; old INCREMENT 1", "the rule * and the rule old"},
		{"* SITE 2; a* SITE 0 CREATE strict", "* SITE 2; *z SITE 1 CREATE strict", "the rule a* and the rule *z"},
		{"k FORMAT {site}-{n}", "k FORMAT {n}-{site}", "FORMATs differ"},
		{"k SITE any INCREMENT 2 FORMAT {code:8}", "k SITE any INCREMENT 2 OFFSET 1 FORMAT {code:8}", "secrets"},
	} {
		var clusters []*fsm.Configuration
		for n, commands := range []string{c.a, c.b} {
			s := newStore(t, site.Numbered(int64(n)))
			for command := range strings.FieldsFuncSeq(commands, func(r rune) bool { return r == ';' }) {
				s.must(s.ruleOp(command))
			}
			clusters = append(clusters, s.configuration())
		}
		if got := strings.Join(Collisions(clusters[0], clusters[1]), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q and %q: got %q, want %q", c.a, c.b, got, c.want)
		}
	}
	first := newStore(t, site.Numbered(0)).takes("generators: {web: {layout: js53}}").configuration()
	for want, other := range map[string]*store{
		"without a site":    newStore(t, site.None),
		"both are site 0":   newStore(t, site.Numbered(0)),
		"the generator web": newStore(t, site.Numbered(1)).takes("generators: {web: {layout: js53, epoch: 1700000000000}}"),
	} {
		if got := fmt.Sprint(Collisions(first, other.configuration())); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}
