package e2e

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// scrapeSeries returns each series' value by its name and labels, without the prefix incrd_.
func scrapeSeries(t *testing.T, node *testcluster.Node, headers ...string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(webBody(t, node, "GET /metrics", http.StatusOK, headers...)) {
		if line, ours := strings.CutPrefix(strings.TrimSpace(line), "incrd_"); ours {
			gap := strings.LastIndexByte(line, ' ')
			value, err := strconv.ParseFloat(line[gap+1:], 64)
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			series[line[:gap]] = value
		}
	}
	return series
}

func awaitSeries(t *testing.T, node *testcluster.Node, want map[string]float64) {
	t.Helper()
	testcluster.Eventually(t, "the metrics of "+node.Name, func() error {
		series := scrapeSeries(t, node)
		for name, value := range want {
			if got, ok := series[name]; !ok || got != value {
				return fmt.Errorf("%s is %v, not %v (present: %t)", name, got, value, ok)
			}
		}
		return nil
	})
}

func TestHTTPHealthAndMetricsFollowTheCluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.New(t, 3, testcluster.Options{Flags: []string{"--election-timeout", "500ms"}})
	first := cluster.Nodes[0].Start()
	awaitWeb(t, first, "GET /readyz?quorum=false", http.StatusOK)
	mentions(t, webBody(t, first, "GET /readyz", http.StatusServiceUnavailable), "incrd init")
	webBody(t, first, "GET /readyz?quorum=maybe", http.StatusBadRequest)
	awaitSeries(t, first, map[string]float64{"has_leader": 0, "raft_voters": 0})
	first.Stop()

	leader := cluster.Found().Leader()
	for _, node := range cluster.Nodes {
		awaitWeb(t, node, "GET /readyz", http.StatusOK)
	}
	awaitSeries(t, leader, map[string]float64{"is_leader": 1, "has_leader": 1, "raft_voters": 3, "raft_voters_reachable": 3})

	// If a probe were a request, the leader would renew its lease before it ran out.
	const lease = 500 * time.Millisecond * 5 / 3
	before, since := scrapeSeries(t, leader), time.Now()
	testcluster.Eventually(t, "a leader lease's length of probes without a commit", func() error {
		for _, node := range cluster.Nodes {
			awaitWeb(t, node, "GET /readyz", http.StatusOK)
			scrapeSeries(t, node)
			webBody(t, node, "GET /status/overview", http.StatusOK)
		}
		if now := scrapeSeries(t, leader); now["commit_seconds_count"] != before["commit_seconds_count"] {
			before, since = now, time.Now()
		}
		if quiet := time.Since(since); quiet < lease {
			return fmt.Errorf("the last was %v ago", quiet)
		}
		return nil
	})

	followers := cluster.Others(leader)
	followers[0].Kill()
	awaitSeries(t, leader, map[string]float64{"raft_voters": 3, "raft_voters_reachable": 2})
	awaitSeries(t, followers[1], map[string]float64{"is_leader": 0, "has_leader": 1})
	awaitWeb(t, followers[1], "GET /readyz", http.StatusOK)
	number(t, leader.Client(), "INCR orders")

	followers[1].Kill()
	mentions(t, awaitWeb(t, leader, "GET /readyz", http.StatusServiceUnavailable), "no leader")
	expectWeb(t, leader, "GET /livez", "ok\n")
	expectWeb(t, leader, "GET /readyz?quorum=false", "ok\n")
	mentions(t, webBody(t, leader, "GET /status/counters", http.StatusOK), `"key":"orders"`, `"stale":true`)
	mentions(t, webBody(t, leader, "GET /api/segment/get/orders", http.StatusInternalServerError), "LOADING")
	awaitSeries(t, leader, map[string]float64{
		"is_leader": 0, "has_leader": 0, "raft_voters_reachable": 1, `request_failures_total{error="loading"}`: 1,
	})

	followers[0].Start()
	awaitWeb(t, leader, "GET /readyz", http.StatusOK)
}

func TestHTTPMetricsCountAndServeTheAlertRules(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client, idle := node.Client(), scrapeSeries(t, node)
	awaitSeries(t, node, map[string]float64{"generator_exhaustion_seconds": math.Inf(1), "key_exhaustion_seconds": math.Inf(1)})
	expect(t, client, "SEQ.RULE SET private MAX 1000000", "OK")
	expect(t, client, "INCRBY private 5", "5")
	expectWeb(t, node, "GET /api/segment/get/private", "6")
	do(t, client, "SNOWFLAKE js53 COUNT 3")
	do(t, client, "UUID COUNT 2")
	awaitSeries(t, node, map[string]float64{
		`ids_issued_total{kind="counter"}`: 6, `ids_issued_total{kind="snowflake"}`: 3, `ids_issued_total{kind="uuid"}`: 2,
		"keys": 1, "connected_clients": 1, "clock_skew_seconds": 0, "clock_lead_seconds": 0,
	})
	testcluster.Eventually(t, "the counter's rate", func() error {
		if number(t, client, "INCR private"); math.IsInf(scrapeSeries(t, node)["key_exhaustion_seconds"], 1) {
			return errors.New("it never runs out")
		}
		return nil
	})
	info, err := client.Do(t.Context(), "SEQ.INFO", "private").Result()
	if text := fmt.Sprint(info); err != nil || !regexp.MustCompile(`exhausted_in_seconds:[1-9].* rate:[0.]*[1-9]`).MatchString(text) {
		t.Errorf("SEQ.INFO shows no rate or end: %s (error: %v)", text, err)
	}
	busy := scrapeSeries(t, node)
	if left := busy["generator_exhaustion_seconds"]; left <= 0 || left > 1<<41/1000 {
		t.Errorf("js53 has %v s left", left)
	}
	if len(busy) != len(idle) || busy["commit_seconds_count"] == 0 || busy["range_waits_total"] == 0 || busy["leader_changes_total"] == 0 {
		t.Errorf("the series went from %v to %v", idle, busy)
	}

	expect(t, client, "SEQ.TOKEN ADD secret private NAME shop", "OK")
	number(t, clientWith(t, node.Addr, "secret", nil), "INCR private")
	text := webBody(t, node, "GET /metrics", http.StatusOK)
	// These are the checks of promtool. Its older releases also refuse any type within a name.
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	typed := regexp.MustCompile(`TYPE incrd\w*_(counter|gauge|histogram|summary)`).FindAllString(text, -1)
	if err != nil || len(problems) > 0 || len(typed) > 0 {
		t.Errorf("the metrics break Prometheus's conventions: %v %q (error: %v)", problems, typed, err)
	}
	mentions(t, text, "incrd_build_info{version=", "go_goroutines")
	if strings.Contains(text, "private") {
		t.Errorf("the metrics name a key:\n%s", text)
	}
	for _, path := range []string{"../deploy/prometheus/alerts.yaml", "../docs/reference/monitoring.md"} {
		content, err := os.ReadFile(path)
		names := regexp.MustCompile(`\bincrd_\w+`).FindAllString(string(content), -1)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s names no metric: %v", path, err)
		}
		mentions(t, text, names...)
	}
}
