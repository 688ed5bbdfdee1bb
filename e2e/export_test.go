package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// export returns the file and the messages apart.
func export(t *testing.T, node *testcluster.Node, args ...string) (file, messages string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testcluster.Incrd(t), append([]string{"export", "--addr", node.Addr, "--password", node.Password}, args...)...)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = testcluster.Env(), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return stdout.String(), stderr.String()
}

func TestExportMovesEveryCounter(t *testing.T) {
	t.Parallel()
	old, fresh := testcluster.Alone(t, testcluster.Options{}), testcluster.Alone(t, testcluster.Options{})
	from, to := old.Client(), fresh.Client()
	mustImport(t, old, largeExport(t, 2500))
	odd := []string{"", " a ", "=1+1", "007", "订单", "\xac\xed\x00\x05t\x00\x01a", "a\r\nb", `a\x41`}
	for i, key := range odd {
		if err := from.Do(t.Context(), "SEQ.RAISE", key, 100+i).Err(); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, from, "SET brief 7 EX 3600", "OK")
	expect(t, from, "SEQ.RULE SET leased STEP 1000", "OK")
	for range 3 {
		number(t, from, "INCR leased")
	}
	expect(t, from, "SEQ.RULE SET invoice MODE gapless FORMAT {yyyy}-{n}", "OK")
	expect(t, to, "SEQ.RULE SET invoice MODE gapless FORMAT {yyyy}-{n}", "OK")
	year, _, _ := strings.Cut(do(t, from, "SEQ.NEXT invoice"), "-")

	file, messages := export(t, old)
	mentions(t, messages, "exported 2511 counters")
	mentions(t, file, "key,value,key_hex,ttl_seconds,incrd_numbering\n", "\ninvoice,1,,,format={yyyy}-{n}&period="+year+"\n")
	mentions(t, mustImport(t, fresh, writeExport(t, file)), "2511 created")
	for i, key := range odd {
		if got, err := to.Get(t.Context(), key).Int(); got != 100+i {
			t.Errorf("%q: got %d, %v; want %d", key, got, err, 100+i)
		}
	}
	expect(t, to, "SEQ.NEXT invoice", year+"-2")
	expect(t, to, "GET order:2500", "2500")
	expect(t, to, "TTL order:2500", "-1")
	if got := number(t, to, "GET leased"); got < 1000 {
		t.Errorf("leased is at %d, below the range that the old leader holds", got)
	}
	if before, after := from.PExpireTime(t.Context(), "brief").Val(), to.PExpireTime(t.Context(), "brief").Val(); after < before || after > before+time.Hour {
		t.Errorf("brief expires at %v, and did at %v", after, before)
	}
	expect(t, from, "INCR leased", "4")
}

func TestExportMatchesAndNeedsThePassword(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "admin"})
	client := node.Client()
	expect(t, client, "MSET a:1 5 b:1 6", "OK")
	if file, _ := export(t, node, "--match", "b:*"); file != "key,value,key_hex,ttl_seconds,incrd_numbering\nb:1,6,,,format={n}\n" {
		t.Errorf("got %q", file)
	}
	expect(t, client, "SEQ.TOKEN ADD s3cret *", "OK")
	out, ok := testcluster.CLI(t, "export", "--addr", node.Addr, "--password", "s3cret")
	if ok || strings.Contains(out, "key,value") {
		t.Fatalf("a token exported:\n%s", out)
	}
	mentions(t, out, "not a token")
}
