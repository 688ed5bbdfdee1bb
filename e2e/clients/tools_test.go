//go:build clients

package clients

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// withThreeKeys returns the addresses of a follower and of a Redis, which have the same keys.
func withThreeKeys(t *testing.T) (ours, theirs string) {
	theirs, _ = testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"))
	follower := stableCluster(t, "").Follower()
	for _, addr := range []string{follower.Addr, theirs} {
		c := resptest.Dial(t, addr)
		for _, command := range []string{"SET a 1", "SET order:id 1234567", "SET b 22"} {
			c.Expect(command, "+OK")
		}
	}
	follower.AwaitInfo("db0", "keys=3,expires=0,avg_ttl=0")
	return follower.Addr, theirs
}

// expectSameParts requires a pattern to find something in two tools' output, and the same in both.
func expectSameParts(t *testing.T, pattern, ours, theirs string) {
	t.Helper()
	parts := regexp.MustCompile("(?m)" + pattern)
	got, want := strings.Join(parts.FindAllString(ours, -1), "\n"), strings.Join(parts.FindAllString(theirs, -1), "\n")
	if got != want || want == "" {
		t.Errorf("%s finds\n%s\nbut with Redis\n%s\nin\n%s", pattern, got, want, ours)
	}
}

func TestAdministrationRepliesAreRedis8s(t *testing.T) {
	t.Parallel()
	ourAddr, theirAddr := withThreeKeys(t)
	ours, theirs := resptest.Dial(t, ourAddr), resptest.Dial(t, theirAddr)
	for _, command := range []string{
		"SELECT 15", "SELECT 16", "SELECT -1", "SELECT 99999999999", "SELECT 0", "CONFIG GET databases",
		"WAIT x 0", "WAIT 0 x", "WAIT 0 -1", "WAIT 0 9223372036854775807", "WAIT 0",
		"CLIENT KILL", "CLIENT KILL a", "CLIENT KILL ID x", "CLIENT KILL ID 0", "CLIENT KILL ID 9999", "CLIENT KILL ID 9999 ID",
		"CLIENT KILL TYPE x", "CLIENT KILL TYPE slave", "CLIENT KILL USER x", "CLIENT KILL SKIPME x", "CLIENT KILL MAXAGE x",
		"CLIENT KILL MAXAGE 0", "CLIENT KILL NOPE x", `CLIENT KILL ADDR ""`,
		"SLOWLOG GET x", "SLOWLOG GET -2", "SLOWLOG GET 1 2", "SLOWLOG GET 0", "SLOWLOG LEN 1", "SLOWLOG RESET", "SLOWLOG", "LATENCY LATEST",
		"MEMORY USAGE none", "MEMORY USAGE none SAMPLES 5", "MEMORY USAGE a b", "MEMORY USAGE a SAMPLES x", "MEMORY USAGE a SAMPLES -1",
	} {
		ours.Expect(command, theirs.Do(resptest.Words(command)...).String())
	}
	ours.Expect("WAIT 2 0", ":1") // Redis would wait for ever
}

func TestSlowLogShowsARequestThatWaitedForAnElection(t *testing.T) {
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	leader := cluster.Leader()
	c := resptest.Dial(t, cluster.Others(leader)[0].Addr)
	c.Expect("CLIENT SETNAME shop", "+OK")
	leader.Kill()
	c.Do("SET", "order", "12345")
	c.Expect("SLOWLOG GET 1", `*[*[:… :… :… *["SET" "order"] "`+c.LocalAddr().String()+`" "shop"]]`)
}

func TestRedisCLIModes(t *testing.T) {
	t.Parallel()
	ours, theirs := withThreeKeys(t)
	for build, prefix := range redisTools {
		t.Run(build, func(t *testing.T) {
			cli := func(addr string, args ...string) *exec.Cmd {
				return exec.Command(testcluster.Tool(t, prefix+"redis-cli"), append([]string{"-u", "redis://" + addr}, args...)...)
			}
			modes := map[string]string{"--bigkeys": `^(Sampled|Total|Biggest string found|3 strings).*`, "--memkeys": `^Sampled.*|^3 strings`}
			if build == "redis-8" {
				modes["--keystats"] = `^Total key length.*|^string +7B "order:id"|^string +3 +100.00%`
			}
			for mode, pattern := range modes {
				report := output(t, cli(ours, mode), "")
				expectSameParts(t, pattern, report, output(t, cli(theirs, mode), ""))
				if regexp.MustCompile(`ERR|Warning|Error`).MatchString(report) {
					t.Errorf("%s complains:\n%s", mode, report)
				}
			}

			// --stat never ends, and some builds buffer its lines, so it makes them quickly.
			stat, log := start(t, cli(ours, "--stat", "-i", "0.01"), "")
			defer stat.Kill()
			row := regexp.MustCompile(`(?m)^3 +[\d.]+[KM] +\d+ +0 +\d+ \(\+\d+\) +\d+ *\n`)
			testcluster.Eventually(t, "3 keys and 0 blocked", func() error {
				if !row.MatchString(log.String()) {
					return fmt.Errorf("--stat printed %.500s", log)
				}
				return nil
			})
		})
	}
}

func TestRedisExporter(t *testing.T) {
	scrape := func(target string) (metrics, log string) {
		addr := testcluster.FreeAddr(t)
		_, output := start(t, exec.Command(testcluster.Tool(t, "prometheus-redis-exporter"),
			"-redis.addr", target, "-web.listen-address", addr, "-check-single-keys", "order:id"), "")
		awaitListener(t, addr, output)
		response, err := http.Get("http://" + addr + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return string(body), output.String()
	}
	ourAddr, theirAddr := withThreeKeys(t)
	ours, log := scrape(ourAddr)
	theirs, _ := scrape(theirAddr)
	for _, name := range []string{"up", "db_keys", "blocked_clients", "exporter_last_scrape_error", "key_value"} {
		expectSameParts(t, "^redis_"+name+"[ {].*", ours, theirs)
	}
	for _, name := range []string{"slowlog_length", "connected_clients", "memory_used_bytes", "commands_processed_total", "uptime_in_seconds"} {
		expectSameParts(t, "^redis_"+name+" ", ours, theirs)
	}
	if strings.Contains(log, "level=error") {
		t.Errorf("the exporter complains:\n%s", log)
	}
}
