package e2e

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// rowsOf returns a file with these keys and values.
func rowsOf(t *testing.T, rows ...string) string {
	t.Helper()
	return writeExport(t, "key,value\n"+strings.Join(rows, "\n")+"\n")
}

func TestImportKeepsEachKeyInTheSitesShare(t *testing.T) {
	t.Parallel()
	node := aloneAtSite(t, 1, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET here SITE 1", "SEQ.RULE SET there* SITE 2 CREATE strict", "SEQ.RULE SET any SITE any", "SEQ.RULE SET stock TALLY yes",
		"SEQ.RULE SET invoice MODE gapless FORMAT INV-{site}-{n:6}", "SEQ.RULE SET dated FORMAT {yyyy}{site:2}-{n}", "SEQ.RULE SET eu:* SITE 1")

	higher := rowsOf(t, "a,1", "higher,200000000000000", "beyond,1541815603606036481")
	refusedExport(t, node, []string{higher}, "above the share of site 1", "from 100000000000001 to 199999999999999", "--ignore higher", "--ignore beyond")
	mentions(t, dryThenReal(t, node, higher, "--ignore", "higher", "--ignore", "beyond"), `create "a" at 100000000000000`)
	refusedExport(t, node, []string{rowsOf(t, "late,199999999999000"), "--margin", "999"}, "no ID in the share of site 1")
	refusedImport(t, node, []string{rowsOf(t, "invoice,INV-2-000041")}, "not a whole number")

	source := rowsOf(t, "lower,5000", "own,100000000000041", "here,41", "there,41", "there:blank,", "any,41", "stock,41", "invoice,41", "dated,41")
	mentions(t, failedImport(t, node, source, "--check"), "6 of 7")
	mentions(t, dryThenReal(t, node, source), "7 created", "left to the site that issues them: 2 keys", "not IDs of site 1: the values of 1 key")
	mustImport(t, node, source, "--check")
	mustImport(t, node, rowsOf(t, "there,41"), "--check")
	mustImport(t, node, rowsOf(t, "big,200000000000041"), "--prefix", "eu:")
	mustImport(t, node, rowsOf(t, "margin,100000000000041"), "--margin", "100")
	mentions(t, dryThenReal(t, node, writeExport(t, "biz_type,max_id,delta,remainder\nstrided,5000,10,3\nthere,5000,10,3\n")), "rules: 1 set")
	play(t, node.Client(), `
		INCR lower => 100000000000001
		INCR own => 100000000000042
		INCR margin => 100000000000142
		INCR strided => 100000000000003
		INCR eu:big => 200000000000042
		INCR here => 42
		INCR any => 42
		INCR stock => 42
		SEQ.NEXT invoice => INV-1-000042
		SEQ.NEXT dated => *01-42
		EXISTS there higher late => 0`)
}

// sharedDump has a column that the sites 0, 1 and 3 have fed.
const sharedDump = "CREATE TABLE orders (id bigint NOT NULL AUTO_INCREMENT, PRIMARY KEY (id)) ENGINE=InnoDB AUTO_INCREMENT=300000000000010;\n" +
	"INSERT INTO orders VALUES (5000),(300000000000009),(100000000000041),(100000000000007);\n"

func TestImportTakesTheHighestRowOfTheSitesShare(t *testing.T) {
	t.Parallel()
	dump := writeExport(t, sharedDump)
	for site, next := range []string{"5001", "100000000000042", "200000000000001", "300000000000010"} {
		node := aloneAtSite(t, site, testcluster.Options{})
		if out := dryThenReal(t, node, dump); strings.Contains(out, "deleted rows") != (site < 3) {
			t.Errorf("site %d:\n%s", site, out)
		}
		mustImport(t, node, dump, "--check")
		expect(t, node.Client(), "INCR orders", next)
		if site > 1 {
			continue
		}
		emptied := strings.Replace(sharedDump, "INTO orders VALUES", "INTO other VALUES", 1) + "CREATE TABLE other (id bigint);\n"
		refusedExport(t, node, []string{writeExport(t, emptied)}, "above the share", "--ignore orders")

		narrow := writeExport(t, "CREATE TABLE bills (id int AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT=42;\nINSERT INTO bills VALUES (7);\n")
		if site == 1 {
			refusedExport(t, node, []string{narrow}, "ends at 2147483647", "BIGINT", "SEQ.RULE SET bills SITE")
			configure(t, node.Client(), "SEQ.RULE SET bills SITE 1")
		}
		mentions(t, dryThenReal(t, node, narrow), "MAX 2147483647")
		expect(t, node.Client(), "INCR bills", "42")
	}
}

func TestImportAfterARestoreNeedsTheSitesOwnIDs(t *testing.T) {
	t.Parallel()
	lost := aloneAtSite(t, 2, testcluster.Options{})
	configure(t, lost.Client(), "SEQ.RULE SET invoice MODE gapless FORMAT INV-{site}-{n}", "MSET orders 200000000000005 orders:2 200000000000005 jumped 200000000000005")
	node := restoredCopy(t, lost, "--skip", "1000", "--hold", "orders*")

	for _, key := range []string{"orders", "orders:missing", "jumped", "missing"} {
		refusedExport(t, node, []string{rowsOf(t, key+",5000")}, "may be behind its last ID", "site 2", "--ignore "+key)
	}
	refusedExport(t, node, []string{rowsOf(t, "1,5000", "2,5000"), "--prefix", "orders:"}, "--ignore 1", "--ignore 2")
	refusedExport(t, node, []string{rowsOf(t, "orders,0")}, "is held at 200000000000005")
	refusedExport(t, node, []string{writeExport(t, sharedDump)}, "is held at 200000000000005")

	withOwnRow := writeExport(t, strings.Replace(sharedDump, "(5000)", "(200000000000077)", 1))
	mustImport(t, node, writeExport(t, strings.ReplaceAll(sharedDump, "orders", "orders_unused")))
	dryThenReal(t, node, withOwnRow, rowsOf(t, "orders,5000", "orders:missing,0", "jumped,200000000002000", "invoice,41"))
	play(t, node.Client(), `
		INCR orders => 200000000000078
		INCR orders_unused => 200000000000001
		INCR orders:missing => 200000000000001
		INCR jumped => 200000000002001
		SEQ.NEXT invoice => INV-2-42
		INCR orders:2 => REFUSED*held*`)

	file, messages := export(t, node)
	mentions(t, messages, "move this site by a backup")
	mentions(t, mustImport(t, node, writeExport(t, file)), "held keys: 1 released")
}

func TestAnExportOfASiteGoesOnlyWhereItIsRight(t *testing.T) {
	t.Parallel()
	withRules := func(site int) *testcluster.Node {
		node := aloneAtSite(t, site, testcluster.Options{})
		configure(t, node.Client(), "SEQ.RULE SET central SITE 1", "SEQ.RULE SET handed SITE 2", "SEQ.RULE SET any SITE any", "SEQ.RULE SET stock TALLY yes",
			"SEQ.RULE SET invoice MODE gapless FORMAT INV-{site}-{n}", "SEQ.RULE SET code FORMAT {site}-{code:6} SECRET "+codeSecret)
		return node
	}
	source, same, lower, higher := withRules(1), withRules(1), withRules(0), withRules(2)
	configure(t, source.Client(), "SEQ.RULE SET any INCREMENT 4 OFFSET 1")
	for _, raise := range []string{"shared 100000000000041", "central 41", "handed 41", "any 41", "stock 41", "invoice 41", "code 41"} {
		number(t, source.Client(), "SEQ.RAISE "+raise)
	}
	file := exported(t, source)

	dryThenReal(t, same, file)
	mustImport(t, same, file, "--check")
	for _, command := range []string{"INCR shared", "INCR central", "INCR any", "INCR stock", "SEQ.NEXT invoice", "SEQ.NEXT code"} {
		expect(t, same.Client(), command, do(t, source.Client(), command))
	}

	refusedExport(t, lower, []string{file, "--match", "shared"}, "above the share of site 0")
	refusedExport(t, higher, []string{file}, "the 4 things", `"invoice" has a {site}`, `"code" has a {site}`, `"any" has INCREMENT 4`, `"handed" was exported by site 1`)
	configure(t, higher.Client(), "SEQ.RULE SET any INCREMENT 4 OFFSET 2")
	dryThenReal(t, higher, file, "--ignore", "invoice", "--ignore", "code", "--ignore", "handed")
	play(t, higher.Client(), `
		INCR shared => 200000000000001
		INCR any => 42
		EXISTS central => 0`)

	plain := testcluster.Alone(t, testcluster.Options{})
	refusedExport(t, plain, []string{file, "--match", "shared"}, "counts in the share of site 1", "init --site 1")
	refusedExport(t, plain, []string{file, "--match", "invoice"}, "has a {site}")
	mustImport(t, plain, file, "--match", "central")
	number(t, lower.Client(), "SEQ.RAISE first 41")
	mustImport(t, plain, exported(t, lower))
	expect(t, plain.Client(), "MGET central first", "[41 41]")
}

func TestImportAndExportSayNothingOfSitesWithoutOne(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--max-format", "2"}} {
		node := testcluster.Alone(t, testcluster.Options{Flags: flags})
		out := dryThenReal(t, node, writeExport(t, sharedDump)) + mustImport(t, node, writeExport(t, sharedDump), "--check")
		file, messages := export(t, node)
		if all := out + file + messages; strings.Contains(all, "site") || strings.Contains(all, "share") {
			t.Error(all)
		}
		expect(t, node.Client(), "INCR orders", "300000000000010")
	}
}
