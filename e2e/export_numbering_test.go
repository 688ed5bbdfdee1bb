package e2e

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// exported returns the path of a node's export.
func exported(t *testing.T, node *testcluster.Node, args ...string) string {
	t.Helper()
	file, _ := export(t, node, args...)
	return writeExport(t, file)
}

// refusedExport is refusedImport for a cause that also fails the check.
func refusedExport(t *testing.T, node *testcluster.Node, args []string, parts ...string) {
	t.Helper()
	refusedImport(t, node, args, parts...)
	mentions(t, failedImport(t, node, append(args, "--check")...), parts...)
}

func TestAnExportGoesOnlyWhereItsIDsContinue(t *testing.T) {
	t.Parallel()
	const coded = "FORMAT {code:6} SECRET " + codeSecret
	old, fresh := testcluster.Alone(t, testcluster.Options{}), testcluster.Alone(t, testcluster.Options{})
	for key, c := range map[string]struct{ from, to, cause string }{
		"default":  {"FORMAT {code:6}", "FORMAT {code:6}", "another SECRET"},
		"secret":   {coded, coded + "0011223344556677", "another SECRET"},
		"alphabet": {coded, coded + " ALPHABET base32", "ALPHABET base32"},
		"width":    {coded, coded + " FORMAT {code:7}", "{code:7}"},
		"uncoded":  {coded, "STEP 10", "no FORMAT"},
		"coded":    {"STEP 10", coded, "no FORMAT"},
		"reset":    {"FORMAT {yyyy}-{n} RESET never", "FORMAT {yyyy}-{n}", "RESET never"},
		"fiscal":   {"FORMAT {fy}-{n} YEARSTART 04-01", "FORMAT {fy}-{n}", "YEARSTART 04-01"},
		"undated":  {"FORMAT {yyyy}{n:4}", "STEP 10", "{yyyy}{n:4}"},
		"shifted":  {"FORMAT {key}{n:4}", "FORMAT {key}{n:5}", "{key}{n:4}"},
	} {
		t.Run(key, func(t *testing.T) {
			configure(t, old.Client(), "SEQ.RULE SET "+key+" "+c.from)
			configure(t, fresh.Client(), "SEQ.RULE SET "+key+" "+c.to)
			do(t, old.Client(), "SEQ.NEXT "+key)
			expect(t, fresh.Client(), "SEQ.RAISE "+key+" 5000", "5000") // so that its value is no reason to fail the check
			refusedExport(t, fresh, []string{exported(t, old, "--match", key)}, `"`+key+`"`, c.cause, "restore a backup")
		})
	}
}

func TestTheRemediesForAnExportedCodeWork(t *testing.T) {
	t.Parallel()
	old, fresh := testcluster.Alone(t, testcluster.Options{}), testcluster.Alone(t, testcluster.Options{})
	from := old.Client()
	configure(t, from, "SEQ.RULE SET chosen MODE gapless FORMAT =,;&{code:6} SECRET "+codeSecret, "SEQ.RULE SET default MODE gapless FORMAT {code:6}")
	restored := restoredCopy(t, old, "--skip", "100")
	play(t, from, `
		INCRBY chosen 41 => 41
		INCRBY default 41 => 41`)
	file, messages := export(t, old)
	if strings.Contains(strings.ToLower(file+messages), codeSecret[:16]) {
		t.Fatalf("the export shows the secret:\n%s%s", file, messages)
	}

	// What stands around the code may change, as it may on a live key.
	configure(t, fresh.Client(), "SEQ.RULE SET * FORMAT T-{code:6} SECRET "+codeSecret)
	chosen := exported(t, old, "--match", "chosen")
	mustImport(t, fresh, chosen)
	mustImport(t, fresh, chosen, "--check")
	expect(t, fresh.Client(), "SEQ.NEXT chosen", "T-"+strings.TrimPrefix(do(t, from, "SEQ.NEXT chosen"), "=,;&"))

	mustImport(t, restored, writeExport(t, file))
	expect(t, restored.Client(), "SEQ.NEXT default", do(t, from, "SEQ.NEXT default"))
}

func TestAnExportedCodeKeepsItsKey(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET * FORMAT {code:6}", "SET ticket 41")
	file, _ := export(t, node)
	refusedExport(t, node, []string{writeExport(t, file), "--prefix", "eu:"}, `"eu:ticket"`, "another name")
	refusedExport(t, node, []string{writeExport(t, strings.Replace(file, "ticket", "pass", 1))}, `"pass"`, "another name")
}

func TestAnExportThatCannotVouchForACodeIsRefused(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET ticket FORMAT {code:6}", "SEQ.RULE SET invoice FORMAT {yyyy}-{n}", "SET ticket 7")
	const earlier = "key,value,key_hex,ttl_seconds\ninvoice,41,,\norder,41,,\n"
	refusedExport(t, node, []string{writeExport(t, earlier+"ticket,41,,\n")}, `"ticket"`, "does not say which SECRET")

	// An earlier server shows no secret_id.
	file, _ := export(t, node)
	refusedExport(t, node, []string{writeExport(t, regexp.MustCompile(`&secret_id=\w+`).ReplaceAllString(file, ""))}, "does not say which SECRET")

	mentions(t, mustImport(t, node, writeExport(t, earlier)), "2 created", "warning: line 2 and below: the export does not say how")
	mustImport(t, node, writeExport(t, "key,value,key_hex\nticket,41,\n"))
	expect(t, node.Client(), "MGET invoice order ticket", "[41 41 41]")
}

func TestAnExportOfTheReleasedServerImports(t *testing.T) {
	t.Parallel()
	old := testcluster.Alone(t, testcluster.Options{Binary: testcluster.Released(t)})
	fresh := testcluster.Alone(t, testcluster.Options{})
	configure(t, old.Client(), "SEQ.RULE SET invoice MODE gapless FORMAT {yyyy}-{n}", "SET order 41")
	mentions(t, do(t, old.Client(), "SEQ.NEXT invoice"), "-1")
	configure(t, fresh.Client(), "SEQ.RULE SET invoice MODE gapless FORMAT {yyyy}-{n}")
	file, messages := export(t, old)
	if info, _ := old.Info(); cmp.Or(info["raft_format"], "1") == "1" {
		mentions(t, messages, "1 counter may restart with the date")
	}
	mustImport(t, fresh, writeExport(t, file))
	play(t, fresh.Client(), `
		SEQ.NEXT invoice => *-2
		INCR order => 42`)
}

// These zones are more than a day apart, so they never have the same date.
const eastmost, westmost = "Pacific/Kiritimati", "Etc/GMT+12"

func TestAnExportedValueBelongsToItsPeriod(t *testing.T) {
	t.Parallel()
	east, west := testcluster.Alone(t, testcluster.Options{}), testcluster.Alone(t, testcluster.Options{})
	for node, zone := range map[*testcluster.Node]string{east: eastmost, west: westmost} {
		configure(t, node.Client(), "SEQ.RULE SET * FORMAT {yyyy}{mm}{dd}-{n} ZONE "+zone, "SEQ.RULE SET invoice MODE gapless")
	}
	expect(t, east.Client(), "SEQ.RAISE early 41", "41")
	refusedExport(t, west, []string{exported(t, east)}, `"early"`, "has not begun", "ZONE")

	expect(t, west.Client(), "SEQ.RAISE invoice 41", "41")
	source := exported(t, west)
	mentions(t, dryThenReal(t, east, source), `create "invoice" at 0`)
	mustImport(t, east, source, "--check")
	play(t, east.Client(), "SEQ.NEXT invoice => *-1")
}

func TestAnExportHasNoValueOfAPeriodThatIsOver(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	configure(t, client, "SEQ.RULE SET tick MODE gapless FORMAT {yyyy}{mm}{dd}{hh}{mi}{ss}-{n}")
	expect(t, client, "SEQ.RAISE tick 500", "500")
	testcluster.Eventually(t, "the next period", func() error {
		if current := do(t, client, "SEQ.CURRENT tick"); current != "0" {
			return fmt.Errorf("it is at %s", current)
		}
		return nil
	})
	file, _ := export(t, node)
	mentions(t, file, "\ntick,0,")
}

func TestAnExportKeepsItsStride(t *testing.T) {
	t.Parallel()
	old, fresh := testcluster.Alone(t, testcluster.Options{}), testcluster.Alone(t, testcluster.Options{})
	configure(t, old.Client(), "SEQ.RULE SET * INCREMENT 2 OFFSET 1", "SET photo 41", "SET a* 41")
	refusedImport(t, fresh, []string{exported(t, old)}, `"a*"`, "wildcard")
	mustImport(t, old, exported(t, old))
	mustImport(t, fresh, exported(t, old, "--match", "photo"))
	expect(t, fresh.Client(), "INCR photo", "43")

	// A cluster that has a stride of its own is kept apart by that.
	configure(t, fresh.Client(), "SEQ.RULE SET a* INCREMENT 4")
	mentions(t, mustImport(t, fresh, exported(t, old)), `"a*" keeps its rule`)
	expect(t, fresh.Client(), "INCR a*", "44")
}

func TestAnExportReleasesHeldKeysOnlyInTheirOwnCluster(t *testing.T) {
	t.Parallel()
	lost, other := testcluster.Alone(t, testcluster.Options{}), testcluster.Alone(t, testcluster.Options{})
	configure(t, lost.Client(), "SEQ.RULE SET inv:* MODE gapless", "SEQ.RULE SET inv:coded FORMAT {yyyy}-{code:6}", "MSET inv:plain 41 ticket 7")
	expect(t, lost.Client(), "SEQ.RAISE inv:coded 41", "41")
	node := restoredCopy(t, lost, "--skip", "1000", "--hold", "ticket")
	refusedExport(t, other, []string{exported(t, node, "--match", "inv:plain")}, `"inv:plain" was held`)

	file, messages := export(t, node)
	mentions(t, messages, "3 counters held since a restore", "SEQ.FLOOR 1000")
	mentions(t, mustImport(t, node, writeExport(t, file)), "held keys: 3 released")
	mustImport(t, node, writeExport(t, file), "--check")
	play(t, node.Client(), `
		INCR inv:plain => 42
		INCR ticket => 8
		SEQ.NEXT inv:coded => 2*-*
		GET inv:coded => 42`)
}
