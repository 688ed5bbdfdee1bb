//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	shippedAlerts    = "../../deploy/prometheus/alerts.yaml"
	shippedDashboard = "../../deploy/grafana/dashboard.json"
	scrapeToken      = "the-token-of-prometheus"
)

// The scrape job is that of the manual.
const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: incrd
    authorization:
      credentials_file: incrd-token
    static_configs:
      - targets: [%s]
`

// A monitor is a real Prometheus with the shipped alerts, and the queries of the shipped dashboard.
type monitor struct {
	t    *testing.T
	addr string
	// panels has each panel's queries by its title, as Grafana sends them for targets without a cluster label.
	panels map[string][]string
}

func shippedFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// startMonitor takes the waits out of the alerts, so that whatever would be pending fires. alerts_test.yaml has the waits.
func startMonitor(t *testing.T, nodes []*testcluster.Node) *monitor {
	var targets []string
	for _, n := range nodes {
		targets = append(targets, strconv.Quote(n.HTTPAddr))
	}
	dir, m := t.TempDir(), &monitor{t: t, addr: testcluster.FreeAddr(t), panels: dashboardQueries(t)}
	for name, content := range map[string][]byte{
		"prometheus.yml": fmt.Appendf(nil, prometheusConfig, strings.Join(targets, ", ")),
		"alerts.yaml":    regexp.MustCompile(`(?m)^ +for: \w+\n`).ReplaceAll(shippedFile(t, shippedAlerts), nil),
		"incrd-token":    []byte(scrapeToken + "\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, log := start(t, exec.Command(testcluster.Tool(t, "prometheus"), "--config.file", filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", m.addr), "")
	awaitListener(t, m.addr, log)
	return m
}

func dashboardQueries(t *testing.T) map[string][]string {
	type source struct{ UID string }
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Datasource  source
			Targets     []struct{ Expr string }
		}
	}
	if err := json.Unmarshal(shippedFile(t, shippedDashboard), &dashboard); err != nil {
		t.Fatal(err)
	}
	queries, variables := map[string][]string{}, strings.NewReplacer("$cluster", "", "$__rate_interval", "10m")
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && (len(panel.Targets) == 0 || panel.Datasource.UID != "${datasource}" || queries[panel.Title] != nil) {
			t.Fatalf("%q needs a query, the data source variable and a title of its own", panel.Title)
		}
		for _, target := range panel.Targets {
			queries[panel.Title] = append(queries[panel.Title], variables.Replace(target.Expr))
		}
	}
	return queries
}

type sample struct {
	Metric map[string]string
	// Value has the time and the number.
	Value [2]json.RawMessage
}

func (s sample) number() float64 {
	n, _ := strconv.ParseFloat(strings.Trim(string(s.Value[1]), `"`), 64) // Prometheus writes only what Go parses
	return n
}

// await repeats a query until its answer passes a check.
func (m *monitor) await(query string, check func([]sample) bool) {
	m.t.Helper()
	testcluster.Eventually(m.t, query, func() error {
		response, err := http.PostForm("http://"+m.addr+"/api/v1/query", url.Values{"query": {query}})
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		var reply struct {
			Status, Error string
			Data          struct{ Result []sample }
		}
		if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
			return err
		}
		if reply.Status != "success" || !check(reply.Data.Result) {
			return fmt.Errorf("got %s", reply)
		}
		return nil
	})
}

// awaitSum waits until the series of a query add up to a number within some bounds.
func (m *monitor) awaitSum(query string, low, high float64) {
	m.t.Helper()
	m.await(query, func(samples []sample) bool {
		var sum float64
		for _, s := range samples {
			sum += s.number()
		}
		return len(samples) > 0 && sum >= low && sum <= high
	})
}

func (m *monitor) awaitPanels(want map[string]float64) {
	m.t.Helper()
	for title, value := range want {
		m.awaitSum(m.panels[title][0], value, value)
	}
}

// awaitAlerts waits until exactly these alerts fire. IncrdSlowCommits is excused if this machine's disk has earned it.
func (m *monitor) awaitAlerts(want ...string) {
	m.t.Helper()
	const excused = `ALERTS{alertname="IncrdSlowCommits"} and on () (incrd_commit_seconds_count > ignoring (le) incrd_commit_seconds_bucket{le="0.1"})`
	m.await("ALERTS unless ("+excused+")", func(samples []sample) bool {
		var names []string
		for _, s := range samples {
			names = append(names, s.Metric["alertname"])
		}
		slices.Sort(names)
		return slices.Equal(names, want)
	})
}

func TestEachAlertFiresAfterItsWait(t *testing.T) {
	t.Parallel()
	const tests = "../../deploy/prometheus/alerts_test.yaml"
	output(t, exec.Command(testcluster.Tool(t, "promtool"), "test", "rules", tests), "")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(shippedFile(t, shippedAlerts), -1) {
		if !strings.Contains(string(shippedFile(t, tests)), "alertname: "+string(alert[1])+"\n") {
			t.Errorf("%s has no test", alert[1])
		}
	}
}

func TestPrometheusAlertsAndTheDashboardFollowACluster(t *testing.T) {
	t.Parallel()
	opts := testcluster.Options{Password: "s3cret", Flags: []string{"--election-timeout", "1s", "--backup-to", t.TempDir()}}
	cluster, standby := testcluster.Start(t, 3, opts), testcluster.NewNode(t, "far", opts)
	standby.Join, standby.Standby = cluster.Nodes[0].Join, true
	m := startMonitor(t, append(slices.Clone(cluster.Nodes), standby.Start()))
	admin, shop := resptest.Dial(t, standby.Addr), resptest.Dial(t, cluster.Follower().Addr)
	admin.Expect("AUTH s3cret", "+OK")
	testcluster.Eventually(t, "the standby to serve", func() error {
		if reply := admin.Do("SEQ.TOKEN", "ADD", scrapeToken, "*", "ACCESS", "read"); reply.Text != "OK" {
			return fmt.Errorf("got %s", reply)
		}
		return nil
	})
	admin.Expect("SEQ.TOKEN ADD the-token-of-the-shop * NAME shop", "+OK")
	admin.Expect("SEQ.RULE SET invoice MAX 5000", "+OK")
	shop.Expect("AUTH the-token-of-the-shop", "+OK")
	shop.Expect("INCR order", ":1")

	const century = 100 * 365.25 * 86400
	m.awaitSum("count(count_over_time(incrd_keys[10m]) >= 3)", 4, 4) // so the alerts have been evaluated on every node's metrics
	m.awaitAlerts()
	m.awaitPanels(map[string]float64{
		"Leaders": 1, "Nodes not scraped": 0, "Voters out of reach": 0, "Counters": 1,
		"First counter runs out in": century, "A counter is nearly spent": 0, "First generator runs out in": century,
	})

	shop.Expect("INCRBY invoice 4999", ":4999")
	m.awaitAlerts("IncrdCounterNearlySpent")
	m.awaitPanels(map[string]float64{"A counter is nearly spent": 1, "Counters": 2})
	shop.Expect("INCR invoice", ":5000")
	shop.Expect("INCR invoice", "-REFUSED…")
	m.awaitAlerts("IncrdCounterRanOut")
	m.awaitPanels(map[string]float64{"First counter runs out in": 0})
	for _, title := range []string{"IDs per second", "IDs per second by token"} {
		m.awaitSum(m.panels[title][0], 5000.0/600, 1.5*5000/600) // a rate is extrapolated a little beyond its samples
	}
	for _, queries := range m.panels {
		for _, query := range queries {
			m.await(query, func(samples []sample) bool {
				return slices.ContainsFunc(samples, func(s sample) bool { return !math.IsNaN(s.number()) })
			})
		}
	}

	leader := cluster.Leader()
	leader.Kill()
	m.awaitAlerts("IncrdCounterRanOut", "IncrdNodeDown", "IncrdVoterUnreachable")
	m.awaitPanels(map[string]float64{"Leaders": 1, "Nodes not scraped": 1, "Voters out of reach": 1, "Counters": 2, "First counter runs out in": 0})

	leader.Start()
	admin.Expect("SEQ.RULE SET invoice MAX none", "+OK")
	m.awaitAlerts()
}
