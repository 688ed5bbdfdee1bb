package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func importSample(name string) string {
	return filepath.Join("..", "cmd", "incrd", "internal", "importer", "testdata", name)
}

func importArgs(node *testcluster.Node, args ...string) []string {
	return append([]string{"import", "--addr", node.Addr, "--password", node.Password}, args...)
}

func mustImport(t testing.TB, node *testcluster.Node, args ...string) string {
	t.Helper()
	return testcluster.MustCLI(t, importArgs(node, args...)...)
}

// failedImport requires a failure, with no secret in its output.
func failedImport(t *testing.T, node *testcluster.Node, args ...string) string {
	t.Helper()
	out, ok := testcluster.CLI(t, importArgs(node, args...)...)
	if ok || strings.Contains(out, "s3cret") {
		t.Fatalf("the import succeeded or showed a secret:\n%s", out)
	}
	return out
}

func writeExport(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "export.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// largeExport has the keys order:1 to order:n, each at its own number, and not
// in the order in which the server stores them.
func largeExport(t testing.TB, n int) string {
	t.Helper()
	text := []byte("key,value\n")
	for i := range n {
		id := i*7919%n + 1
		text = fmt.Appendf(text, "order:%d,%d\n", id, id)
	}
	return writeExport(t, string(text))
}

func TestImportSamplesOnceOrTwice(t *testing.T) {
	t.Parallel()
	for name, next := range map[string][]string{
		"leaf_alloc.tsv":    {"order 4002002", "user 91002"},
		"leaf_alloc.txt":    {"order 4002002", "user 91002"},
		"tiny_id_info.csv":  {"trip 700002", "coupon 300003", "coupon 300005"},
		"segment_table.csv": {"1 2001", "2 5001"},
		"counters.csv":      {"userId 1042", "invoice:café 9007199254740994"},
		"leaf_dump.sql":     {"parcel 700002", "voucher 300002"},
		"pg_dump.sql":       {"orders_id_seq 1042", "billing.refund_no 7000"},
		"counters.json":     {"parcel 700002", "voucher 300002"},
	} {
		t.Run(name, func(t *testing.T) {
			node := testcluster.Alone(t, testcluster.Options{})
			client := node.Client()
			expect(t, client, "SEQ.RULE SET * CREATE explicit", "OK") // as the guide says

			mentions(t, mustImport(t, node, importSample(name)), "2 created, 0 raised")
			rules := do(t, client, "SEQ.RULE LIST")
			mentions(t, mustImport(t, node, importSample(name)), "0 created, 0 raised, 2 already")
			expect(t, client, "SEQ.RULE LIST", rules)
			expect(t, client, "DBSIZE", "2")
			for _, pair := range next {
				key, id, _ := strings.Cut(pair, " ")
				expect(t, client, "INCR "+key, id)
			}
		})
	}
}

func TestImportSamplesOfOneCounter(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	for _, c := range []struct{ name, key, next, output string }{
		{"mysqldump.sql", "bill", "1042", "1 created"},
		{"psql_table.txt", "used", "1042", "1 created"},
		{"escaped_keys.csv", "订单", "1042", "decoded"},
		{"other_columns.csv", "parcel", "700002", "1 created"},
		{"unused_sequence.csv --ignore fresh", "used", "1042", "left out by --match or --ignore: 1 key"},
		{"default-nextval.sql", "depot_no", "17", "behind its table"},
		{"child-table-rows.sql", "reading_id_seq", "901", "behind its table"},
		{"counter-table-unnoticed.sql --key-column seq_name --value-column current_val --match slip*", "slip_no", "541", "1 created"},
		{"sequence-as-table.sql --ignore crate", "pallet_no", "5001", "1 created"},
		{"block-start.sql --key-column name --value-column current_value", "WAYBILL", "300500", "whole block"},
		{"rows-without-ids.sql", "grade", "103", "rules: 1 set"},
		{"insert-set.sql", "coupon", "71", "1 created"},
		{"mysql-serial.sql --ignore hall", "ticket", "34", "1 created"},
		{"no-setval.sql", "memo_id_seq", "38", "highest row"},
		{"start-with.sql", "grant_case_seq", "118", "1 created"},
		{"sqlite-dump.sql", "note", "4", "1 created"},
		{"keyless-counter.sql --value-column ID", "BATCH_JOB_SEQ", "275", "1 created"},
		{"typed-json.json --key-column _id --value-column seq --match b*", "booking", "9007199254740994", "1 created"},
	} {
		mentions(t, mustImport(t, node, strings.Fields(importSample(c.name))...), c.output)
		expect(t, client, "INCR "+c.key, c.next)
		expect(t, client, "SEQ.DROP "+c.key, "1")
		expect(t, client, "DBSIZE", "0")
	}
	mustImport(t, node, writeExport(t, "name,last_id\nbill,7\n"), "--key-column", "name", "--value-column", "last_id")
	expect(t, client, "INCR bill", "8")
	// An empty flag is none, as from a script's unset variable.
	mustImport(t, node, importSample("counters.csv"), "--key-column", "", "--value-column", "")
}

func TestImportTokens(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "admin"})
	admin := node.Client()
	out := mustImport(t, node, importSample("tiny_id_token.csv"), "--dry-run")
	expect(t, admin, "SEQ.TOKEN LIST", "[]")
	out += mustImport(t, node, importSample("tiny_id_token.csv"))
	tokens := do(t, admin, "SEQ.TOKEN LIST")
	out += mustImport(t, node, importSample("tiny_id_token.csv"))
	expect(t, admin, "SEQ.TOKEN LIST", tokens)
	expect(t, admin, "DBSIZE", "0")
	if strings.Contains(out, "sample-token") {
		t.Fatalf("the output shows the token:\n%s", out)
	}

	node.Password = "sample-token-1"
	caller := node.Client()
	number(t, caller, "INCR trip")
	number(t, caller, "INCR coupon")
	mentions(t, do(t, caller, "INCR order"), "NOPERM")
}

func TestImportWritesNothingUnlessAllIsWell(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	mentions(t, failedImport(t, node, importSample("rounded_by_spreadsheet.csv")), "line 3", "lost digits", "nothing was imported")
	mentions(t, failedImport(t, node, importSample("counters.csv"), "--margin", "9223372036854770000"), "line 3", "--margin")
	mentions(t, failedImport(t, node, importSample("counters.csv"), "--margin=-1"), "--margin", "negative")
	mentions(t, mustImport(t, node, importSample("tiny_id_info.csv"), "--dry-run"),
		`create "trip" at 700001`, `rule "coupon": INCREMENT 2 OFFSET 1`, "nothing was written")
	expect(t, client, "SEQ.RULE LIST", "[]")

	expect(t, client, "SEQ.RULE SET * INCREMENT 2 OFFSET 0", "OK")
	mentions(t, failedImport(t, node, importSample("tiny_id_info.csv")), `SEQ.RULE SET "coupon"`, "nothing was imported")
	expect(t, client, "DBSIZE", "0")

	// The remedy that the error names is enough.
	expect(t, client, "SEQ.RULE SET coupon INCREMENT 2 OFFSET 0", "OK")
	mentions(t, mustImport(t, node, importSample("tiny_id_info.csv")), `"coupon" keeps its rule`)
	expect(t, client, "INCR coupon", "300002")
}

func TestImportAndCheckFailForWhatTheyCannotAccountFor(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	unnoticed, blank := importSample("counter-table-unnoticed.sql"), importSample("unused_sequence.csv")
	refusedImport(t, node, []string{unnoticed}, "app_sequence", "--key-column app_sequence.seq_name --value-column app_sequence.current_val")
	refusedImport(t, node, []string{importSample("leaf_dump.sql"), "--value-column", "typo"}, "no table has the columns")
	script := writeExport(t, "CREATE TABLE `t` (id int AUTO_INCREMENT) AUTO_INCREMENT=2;\nCALL fill();")
	refusedImport(t, node, []string{script, script, "--ignore", "@line2"}, "--ignore @line2-of-source2")
	mustImport(t, node, unnoticed, importSample("counters.csv"), "--key-column", "app_sequence.seq_name", "--value-column", "app_sequence.current_val", "--dry-run")
	refusedImport(t, node, []string{unnoticed, blank}, "--ignore app_sequence.current_val", "--ignore fresh", "the 2 things above")

	mustImport(t, node, unnoticed, blank, "--ignore", "app_sequence", "--ignore", "fresh")
	mentions(t, failedImport(t, node, blank, "--check"), "--ignore fresh")
	mentions(t, mustImport(t, node, blank, "--check", "--match", "used"), "check passed")
}

func TestImportTakesTheHighestOfSeveralSources(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	mustImport(t, node, writeExport(t, "key,value\na,5\nb,9\n"), writeExport(t, "key,value\na,7\nb,1\nc,2\n"))
	expect(t, node.Client(), "MGET a b c", "[7 9 2]")
	failedImport(t, node, "mysql://u:s3cret@"+testcluster.FreeAddr(t)+"/a", "mysql://u:s3cret@"+testcluster.FreeAddr(t)+"/b")
}

func TestImportGivesAKeyTheMAXOfItsColumn(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	dump := writeExport(t, "CREATE TABLE `a` (id tinyint AUTO_INCREMENT) AUTO_INCREMENT=127;\nCREATE TABLE `wide` (id tinyint AUTO_INCREMENT) AUTO_INCREMENT=127;")
	configure(t, client, "SEQ.RULE SET wide MAX none")
	refusedImport(t, node, []string{dump, "--margin", "1"}, "--ignore @margin")
	refusedImport(t, node, []string{dump, "--margin", "1", "--ignore", "@margin"}, `"a" fills a column that ends at 127`)
	mentions(t, dryThenReal(t, node, dump), `"wide" keeps the MAX of its rule`)
	play(t, client, `
		INCR a => 127
		INCR a => REFUSED a would pass its MAX of 127*
		INCRBY wide 2 => 128
		SEQ.RULE DEL a => 1
		INCR a => 128`)
	mentions(t, failedImport(t, node, dump, "--check"), `"a" is at 128, beyond the 127`)
}

func TestImportDoubtsATokenForAnotherSpellingOfItsCounter(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	counters, tokens := writeExport(t, "biz_type,max_id\norder,5\n"), writeExport(t, "token,biz_type\ns3cret,Order\n")
	refusedImport(t, node, []string{counters, tokens}, `"Order" has a token, but its counter is spelt "order"`)
	mustImport(t, node, counters)
	refusedImport(t, node, []string{tokens}, `"Order" has a token`)
	mustImport(t, node, writeExport(t, "biz_type,max_id\nOrder,5\n"))
	mustImport(t, node, tokens)
}

func TestImportOnlyRaisesLiveCounters(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "INCRBY high 5000", "5000")
	expect(t, client, "INCR low", "1")
	export := writeExport(t, "key,value\nhigh,10\nlow,10\n")
	mentions(t, mustImport(t, node, export, "--margin", "0100"), "0 created, 1 raised, 1 already")
	mentions(t, mustImport(t, node, export, "--margin", "100"), "0 created, 0 raised, 2 already")
	expect(t, client, "INCR high", "5001")
	expect(t, client, "INCR low", "111")
}

func TestImportFromStandardInput(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	cmd := exec.Command(testcluster.Incrd(t), importArgs(node, "-")...)
	cmd.Env, cmd.Stdin = testcluster.Env(), strings.NewReader("key\tvalue\nphoto\t72\n")
	log := new(testcluster.Log)
	if testcluster.Spawn(t, cmd, log).Wait() != 0 {
		t.Fatal(log)
	}
	expect(t, node.Client(), "INCR photo", "73")
}

func TestImportOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	const keys = 50_000
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	leader := cluster.Leader()
	follower := cluster.Others(leader)[0]
	client := follower.Client()

	cmd := exec.Command(testcluster.Incrd(t), importArgs(follower, largeExport(t, keys))...)
	cmd.Env = testcluster.Env()
	log := new(testcluster.Log)
	importing := testcluster.Spawn(t, cmd, log)
	testcluster.Eventually(t, "the first batch", func() error { return client.Get(t.Context(), "order:1").Err() })
	leader.Kill()
	if importing.Wait() != 0 {
		t.Fatal(log)
	}
	expect(t, client, "DBSIZE", fmt.Sprint(keys))
	expect(t, client, "INCR order:50000", "50001")
}
