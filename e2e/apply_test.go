package e2e

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// applies gives incrd apply a file on its standard input, and requires an exit status and some parts of the output.
func applies(t *testing.T, node *testcluster.Node, file, flags string, status int, parts ...string) {
	t.Helper()
	cmd := testcluster.Command(t, append([]string{"apply", "-", "--addr", node.Addr, "--password", node.Password}, strings.Fields(flags)...)...)
	cmd.Stdin = strings.NewReader(file)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("the exit status is %d, want %d:\n%s", got, status, out)
	}
	mentions(t, string(out), parts...)
}

func configOf(t *testing.T, node *testcluster.Node) string {
	t.Helper()
	return testcluster.MustCLI(t, "config", "--addr", node.Addr, "--password", node.Password)
}

func tokenLine(name, secret string) string {
	return fmt.Sprintf("  %s: {sha256: %x, patterns: [\"order:*\"]}\n", name, sha256.Sum256([]byte(secret)))
}

func TestApplyMakesAClusterMatchAFileWhollyOrNotAtAll(t *testing.T) {
	t.Parallel()
	node := testcluster.Start(t, 3, testcluster.Options{Password: "admin", Flags: calmElections}).Follower()
	client := node.Client()
	const rules = "rules:\n  \"order:*\": {start: 1000}\n"
	file := rules + "generators:\n  web: {layout: js53}\ntokens:\n" + tokenLine("shop", "shop-secret")
	empty := configOf(t, node)
	applies(t, node, file, "--dry-run", 2, "+ rule order:*: start 1000", "+ generator web", "+ token shop")
	applies(t, node, file+tokenLine("root", "admin"), "", 1, "line 7: token root", "differ from the password")
	applies(t, node, "rules:\n  a: {begin: 1}\n  b: {max: [1]}\n  c: {mode: gaples}\n", "", 1, "line 2: rule a", "line 3: rule b", "line 4: rule c")
	if got := configOf(t, node); got != empty {
		t.Fatalf("a dry run or a refused file has left:\n%s", got)
	}
	applies(t, node, file, "", 0, "changes made: 3")
	node.AwaitLog("SEQ.CONFIG APPLY rule order:* generator web token shop")
	applies(t, node, configOf(t, node), "--dry-run --prune", 0, "nothing to change")
	shop := clientWith(t, node.Addr, "shop-secret", nil)
	expect(t, shop, "INCR order:1", "1000")
	mentions(t, do(t, shop, "SEQ.CONFIG GET"), "NOPERM")

	// More keys than one entry checks, each with a range lease.
	pipeline := client.Pipeline()
	for i := range 3 * 5000 {
		pipeline.Incr(t.Context(), fmt.Sprint("order:", 2+i%5000))
	}
	_, err := pipeline.Exec(t.Context())
	succeeds(t, err)
	number(t, client, "SNOWFLAKE web")
	coded := strings.Replace(file, "start: 1000", `format: "{code:8}"`, 1) + tokenLine("till", "till-secret")
	applies(t, node, coded, "--dry-run", 1, "line 2: rule order:*", "could repeat an ID", "would be refused")
	applies(t, node, coded, "", 1, "line 2: rule order:*", "could repeat an ID", "nothing has changed")
	applies(t, node, rules, "--prune", 1, "generator web", "cannot be deleted")
	applies(t, node, file, "--dry-run --prune", 0)
	applies(t, node, strings.Replace(rules, "start: 1000", `format: "O-{n}", increment: 10`, 1), "", 0, "token shop is not in the file")
	expect(t, shop, "SEQ.NEXT order:77", "O-1010")
}

func TestApplyDatesARaisedKeyInItsNewZone(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	// At any time, one of the two zones has another date than UTC.
	zones, file := []string{"Pacific/Kiritimati", "Etc/GMT+12"}, "rules:\n"
	dates := func(zone string) string {
		location, err := time.LoadLocation(zone)
		succeeds(t, err)
		return time.Now().In(location).Format("20060102")
	}
	before := []string{dates(zones[0]), dates(zones[1])}
	for _, zone := range zones {
		number(t, node.Client(), "SEQ.RAISE "+zone+" 4711")
		file += fmt.Sprintf("  %s: {format: \"{yyyy}{mm}{dd}-{n}\", zone: %[1]s}\n", zone)
	}
	applies(t, node, file, "", 0)
	for i, zone := range zones {
		if got := do(t, node.Client(), "SEQ.NEXT "+zone); got != before[i]+"-4712" && dates(zone) == before[i] {
			t.Errorf("%s gives %s, want %s-4712", zone, got, before[i])
		}
	}
}

func TestApplyBringsBackWhatARestoreHasLost(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	applies(t, node, "rules: {old: {max: 5}}\ntokens:\n"+tokenLine("shop", "leaked"), "", 0)
	backup := filepath.Join(t.TempDir(), "backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", node.Addr)
	applies(t, node, "rules: {\"order:*\": {format: \"{code:8}\"}}\ngenerators: {web: {layout: js53}}\ntokens:\n"+tokenLine("shop", "new"), "--prune", 0)
	file, issued := configOf(t, node), do(t, node.Client(), "SEQ.NEXT order:1")
	node.Kill()

	restored := testcluster.NewNode(t, "restored", testcluster.Options{})
	testcluster.MustCLI(t, restoreArgs(backup, restored.Dir)...)
	applies(t, restored.Start(), file, "--prune", 0, "- rule old", "~ token shop")
	if got := configOf(t, restored); got != file {
		t.Fatalf("got\n%s\nwant\n%s", got, file)
	}
	expect(t, restored.Client(), "SEQ.DECODE order:1 "+issued, "map[number:1]")
}
