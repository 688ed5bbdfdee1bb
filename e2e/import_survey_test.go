package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// dryThenReal requires a dry run that changes nothing, and a real run with the
// same warnings and counts. It returns what the dry run printed.
func dryThenReal(t *testing.T, node *testcluster.Node, args ...string) string {
	t.Helper()
	before := everyCounter(t, node.Client())
	dry := mustImport(t, node, append(args, "--dry-run")...)
	if after := everyCounter(t, node.Client()); after != before {
		t.Fatalf("the dry run has changed %s to %s", before, after)
	}
	verdicts := func(out string) (lines string) {
		for line := range strings.Lines(out) {
			if word, _, _ := strings.Cut(line, ":"); word == "warning" || word == "counters" || word == "held keys" || word == "rules" || word == "tokens" {
				lines += line
			}
		}
		return lines
	}
	if actual := mustImport(t, node, args...); verdicts(actual) != verdicts(dry) {
		t.Fatalf("the dry run printed:\n%s\nand the real one:\n%s", dry, actual)
	}
	return dry
}

func everyCounter(t *testing.T, client *redis.Client) string {
	t.Helper()
	keys := strings.Trim(do(t, client, "KEYS *"), "[]")
	return keys + do(t, client, "MGET absent "+keys) + do(t, client, "SEQ.RULE LIST")
}

func TestDryRunTellsWhereNewKeysLand(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "SEQ.FLOOR 100", "OK")
	expect(t, client, "SEQ.RULE SET late START 5000", "OK")
	expect(t, client, "SEQ.RULE SET invoice MODE gapless", "OK")
	expect(t, client, "SEQ.RULE SET small MAX 200", "OK")
	out := dryThenReal(t, node, writeExport(t, "key,value\nlow,7\nlate,8\ninvoice,41\nsmall,300\n"))
	mentions(t, out, `create "low" at 100`, `create "late" at 4999`, `create "invoice" at 100`, `create "small" at 300`,
		`"invoice" is gapless, and will stand at 100, not at the source's 41`, `"small" will have no ID left`)
	expect(t, client, "MGET low late invoice small", "[100 4999 100 300]")
}

func TestImportWarnsOfAKeyBeyondItsLastCode(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "SEQ.RULE SET narrow FORMAT {code:6}", "OK")
	expect(t, node.Client(), "SEQ.RULE SET wide FORMAT {yyyy}-{code:6} ALPHABET base32", "OK")
	out := dryThenReal(t, node, writeExport(t, "key,value\nnarrow,4002001\nwide,4002001\n"))
	mentions(t, out, `"narrow" will have no ID left`)
	if strings.Contains(out, `"wide" will have`) {
		t.Fatalf("wide has codes left, but the import says:\n%s", out)
	}
}

func TestImportLandsExactlyOnPausedKeys(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "SEQ.RULE SET invoice:* MODE gapless LEDGER yes", "OK")
	expect(t, client, "SEQ.RULE SET bill:* MODE gapless LEDGER yes FORMAT {key}/{fy}/{n} RESET yearly YEARSTART 04-01", "OK")
	expect(t, client, "SEQ.RULE SET ticket FORMAT {code:6} ALPHABET base32", "OK")
	expect(t, client, "SEQ.NEXT invoice:old", "1")
	mentions(t, do(t, client, "SEQ.NEXT bill:old"), "/1")
	expect(t, client, "SEQ.RULE SET * PAUSED yes CASCADE", "OK")

	export := writeExport(t, "key,value\ninvoice:old,41\ninvoice:new,7\nbill:old,41\nbill:new,7\nticket,5\n")
	ledgers := func() string { return do(t, client, "SEQ.LEDGER bill:old") + do(t, client, "SEQ.LEDGER bill:new") }
	before := ledgers()
	mentions(t, failedImport(t, node, export, "--check"), "5 of 5")
	if after := ledgers(); after != before {
		t.Fatalf("the check has changed the ledgers from %s to %s", before, after)
	}
	if out := dryThenReal(t, node, export); strings.Contains(out, "warning") {
		t.Fatal(out)
	}
	mustImport(t, node, export, "--check")
	mentions(t, mustImport(t, node, writeExport(t, "key,value\ninvoice:old,40\n")), `"invoice:old" is gapless, and will stand at 41`)

	expect(t, client, "SEQ.RULE SET * PAUSED no CASCADE", "OK")
	expect(t, client, "SEQ.NEXT invoice:old", "42")
	expect(t, client, "SEQ.NEXT invoice:new", "8")
	mentions(t, do(t, client, "SEQ.NEXT bill:old"), "/42")
	mentions(t, do(t, client, "SEQ.NEXT bill:new"), "/8")
}

func TestImportComparesADatedKeyInItsPresentPeriod(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "SEQ.RULE SET tick FORMAT {yyyy}{mm}{dd}{hh}{mi}{ss}-{n}", "OK")
	expect(t, client, "SEQ.RAISE tick 500", "500")
	second := func() string { return strings.Fields(do(t, client, "TIME"))[0] }
	raisedIn := second()
	testcluster.Eventually(t, "the next period", func() error {
		if second() == raisedIn {
			return fmt.Errorf("it is still %s", raisedIn)
		}
		return nil
	})

	export := writeExport(t, "key,value\ntick,41\n")
	mentions(t, failedImport(t, node, export, "--check"), `"tick" would issue 1 next`)
	mentions(t, dryThenReal(t, node, export), `raise "tick" from 0 to 41`, "1 raised")
}

func TestImportComparesManyDatedKeysWithLongValues(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "SEQ.RULE SET * FORMAT {yyyy}-{n} START -9223372036854775807", "OK")
	export := "key,value\n"
	for i := range 100 {
		export += fmt.Sprintf("key%d,-9223372036854775%d\n", i, 101+i)
	}
	mentions(t, dryThenReal(t, node, writeExport(t, export)), `create "key1" at -9223372036854775102`, "100 created")
	mentions(t, mustImport(t, node, writeExport(t, export), "--check"), "check passed")

}

func TestImportRefusesBeforeItsFirstWrite(t *testing.T) {
	t.Parallel()
	var manyKeys strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&manyKeys, "caller,key%d\n", i)
	}
	const counters = "biz_type,max_id,delta,remainder\na,1,2,1\n"
	for cause, c := range map[string]struct{ setup, export string }{
		"is incrd's password":       {"SEQ.RULE SET other MAX 5", counters + "token,biz_type\ns3cret,a\n"},
		"more than 1000 patterns":   {"SEQ.TOKEN ADD caller earlier", counters + "token,biz_type\n" + manyKeys.String()},
		"leaves no ID":              {"SEQ.RULE SET z START 999998 FORMAT {code:6}", counters + "z,1,10,1\n"},
		"between its START and MAX": {"SEQ.RULE SET z START 10 MAX 10", counters + "z,1,2,1\n"},
	} {
		t.Run(cause, func(t *testing.T) {
			node := testcluster.Alone(t, testcluster.Options{Password: "s3cret"})
			client := node.Client()
			expect(t, client, c.setup, "OK")
			before, export := everyCounter(t, client), writeExport(t, c.export)
			mentions(t, failedImport(t, node, export, "--dry-run"), cause)
			mentions(t, failedImport(t, node, export), cause, "nothing was imported")
			if after := everyCounter(t, client); after != before {
				t.Fatalf("the import has changed %s to %s", before, after)
			}
		})
	}
}

func TestImportIntoTheReleaseOfFormat1IsRefused(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, releaseOf(t, dataformat.V1).with(testcluster.Options{}))
	mentions(t, failedImport(t, node, writeExport(t, "key,value\na,5\n")), "data format 1; upgrade")
	expect(t, node.Client(), "DBSIZE", "0")
}

// A file does not say when its times to live began.
func TestImportCheckTakesAnyExpiryForThatOfAFile(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "SET id 41 EX 10000", "OK")
	mustImport(t, node, writeExport(t, "key,value,key_hex,ttl_seconds\nid,41,,20000\n"), "--check")
	mentions(t, failedImport(t, node, writeExport(t, "key,value,key_hex,ttl_seconds\nid,41,,\n"), "--check"), `"id" expires`)
}

func TestImportCheck(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	for key, c := range map[string]struct{ setup, problem string }{
		"level":    {"SET level 41", ""},
		"behind":   {"SET behind 40", "would issue 41 next"},
		"leased":   {"SEQ.RULE SET leased STEP 1000; INCR leased; INCR leased; INCR leased", "would issue 4 next"},
		"even":     {"SEQ.RULE SET even INCREMENT 2; SET even 40", ""},
		"spent":    {"SEQ.RULE SET spent MAX 5; SET spent 5", ""},
		"missing":  {"PING", "is missing, and would issue 1 first"},
		"late":     {"SEQ.RULE SET late START 42", ""},
		"early":    {"SEQ.RULE SET early START 41", "is missing, and would issue 41 first"},
		"strict":   {"SEQ.RULE SET strict CREATE strict START 42", "is missing, and its rule"},
		"expiring": {"SET expiring 50 EX 10000", "expires"},
		"lent":     {"SEQ.RANGE lent 1000", "has lent ranges"},
		"local":    {"SEQ.RULE SET local MODE local; INCR local", "is local"},
		"raised":   {"SEQ.RULE SET raised MODE local; INCR raised; SEQ.RAISE raised 41", ""},
		"short":    {"SEQ.RULE SET short MODE local; INCR short; SEQ.RAISE short 40", "is local"},
		"unserved": {"SEQ.RULE SET unserved MODE local; SEQ.RAISE unserved 41", ""},
		"dated":    {"SEQ.RULE SET dated FORMAT {yyyy}-{n}; SEQ.RAISE dated 41", ""},
		"undated":  {"SEQ.RULE SET undated FORMAT {yyyy}-{n}", "is missing, and would issue 1 first"},
	} {
		t.Run(key, func(t *testing.T) {
			for command := range strings.SplitSeq(c.setup, ";") {
				succeeds(t, client.Do(t.Context(), words(command)...).Err())
			}
			before, export := do(t, client, "EXISTS "+key), writeExport(t, "key,value\n"+key+",41\n")
			if c.problem == "" {
				mentions(t, mustImport(t, node, export, "--check"), "check passed")
			} else {
				mentions(t, failedImport(t, node, export, "--check"), fmt.Sprintf("%q %s", key, c.problem), "1 of 1")
			}
			if key == "lent" || key == "expiring" { // No raise mends these.
				mentions(t, failedImport(t, node, export, "--dry-run"), c.problem, "could still repeat")
			}
			expect(t, client, "EXISTS "+key, before)
		})
	}

	export := writeExport(t, "key,value\nmissing,41\n")
	expect(t, client, "SEQ.FLOOR 41", "OK")
	mustImport(t, node, export, "--check")
	failedImport(t, node, export, "--check", "--margin", "1")
	expect(t, client, "INCR missing", "42")
}
