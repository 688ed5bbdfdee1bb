package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// restoredCopy starts a new cluster from a backup of a node.
func restoredCopy(t *testing.T, node *testcluster.Node, flags ...string) *testcluster.Node {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", node.Addr)
	restored := testcluster.NewNode(t, "restored", testcluster.Options{})
	testcluster.MustCLI(t, append([]string{"restore", backup, "--data", restored.Dir}, flags...)...)
	return restored.Start()
}

func TestImportReleasesEveryHeldKeyThatItsSourceNames(t *testing.T) {
	t.Parallel()
	lost := testcluster.Alone(t, testcluster.Options{})
	configure(t, lost.Client(), "SEQ.RULE SET inv:* MODE gapless", "SEQ.RULE SET inv:dated FORMAT {yyyy}-{n}",
		"MSET inv:higher 41 inv:equal 41 inv:lower 41 inv:unnamed 41 ticket:lower 41")
	expect(t, lost.Client(), "SEQ.RAISE inv:dated 41", "41")
	node := restoredCopy(t, lost, "--skip", "1000", "--hold", "ticket:*")

	rows := []string{"inv:higher,50", "inv:equal,41", "inv:lower,30", "inv:dated,30", "inv:new,7", "inv:unused,0", "ticket:lower,30", "ticket:unused,0"}
	for _, row := range rows {
		mentions(t, failedImport(t, node, writeExport(t, "key,value\n"+row), "--check"), "held since a restore")
	}
	source := writeExport(t, "key,value\n"+strings.Join(rows, "\n"))
	out := dryThenReal(t, node, source)
	play(t, node.Client(), `
		INCR inv:higher => 51
		INCR inv:equal => 42
		INCR inv:lower => 42
		SEQ.NEXT inv:dated => *-42
		INCR inv:new => 8
		INCR inv:unused => 1
		INCR ticket:lower => 42
		INCR ticket:unused => 1
		INCR inv:unnamed => REFUSED*held*`)
	mentions(t, out, "held keys: 8 released", `release "inv:lower" at 41`, `"inv:lower" is gapless, and will stand at 41, not at the source's 30`)
	mustImport(t, node, source, "--check")
	if again := mustImport(t, node, source); strings.Contains(again, "released") || strings.Contains(again, "warning") {
		t.Fatal(again)
	}
}

// No read tells these from keys that are merely new.
func TestImportCheckFailsForAMissingKeyThatMayBeHeld(t *testing.T) {
	t.Parallel()
	lost := testcluster.Alone(t, testcluster.Options{})
	configure(t, lost.Client(), "SEQ.RULE SET * START 5000", "SEQ.RULE SET invoice MODE gapless")
	for key, skip := range map[string]string{"invoice": "0", "ticket": "1000"} {
		node := restoredCopy(t, lost, "--skip", skip, "--hold", "ticket")
		source := writeExport(t, "key,value\n"+key+",0\n")
		mentions(t, failedImport(t, node, source, "--check"), "a restore may hold it")
		mustImport(t, node, source)
		mustImport(t, node, source, "--check")
		expect(t, node.Client(), "INCR "+key, "5000")
	}
}

func TestImportKnowsWhereNewKeysStartAfterARestore(t *testing.T) {
	t.Parallel()
	lost := testcluster.Alone(t, testcluster.Options{})
	configure(t, lost.Client(), "SEQ.RULE SET late START 5001", "SEQ.RULE SET stock TALLY yes")
	node := restoredCopy(t, lost, "--skip", "1000")
	mustImport(t, node, writeExport(t, "key,value\nplain,1000\nlate,6000\nstock,0\n"), "--check")
	mentions(t, failedImport(t, node, writeExport(t, "key,value\nplain,1001\nlate,6001\nstock,1\n"), "--check"), "3 of 3")

	out := dryThenReal(t, node, writeExport(t, "key,value\nplain,7\nlate,7\nstock,7\n"))
	mentions(t, out, `create "plain" at 1000`, `create "late" at 6000`, `create "stock" at 7`)
	if strings.Contains(out, "release") {
		t.Fatal(out)
	}
	expect(t, node.Client(), "MGET plain late stock", "[1000 6000 7]")
}

func TestImportPutsNoMarginOnAGaplessKey(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET invoice MODE gapless")
	source := writeExport(t, "key,value\na,1\ninvoice,41\n")
	for range 2 { // while it is missing, and then while it is not
		refusedImport(t, node, []string{source, "--margin", "10"}, `"invoice" is gapless`, "without --margin")
		if out := dryThenReal(t, node, source); strings.Contains(out, "warning") {
			t.Fatal(out)
		}
	}
	expect(t, node.Client(), "INCRBY invoice 10", "51")
	mustImport(t, node, source, "--margin", "10")
	expect(t, node.Client(), "MGET a invoice", "[11 51]")
}
