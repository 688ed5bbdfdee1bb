//go:build clients

package clients

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

var modes = map[string]int{"plain": plainBlock, "sentinel": sentinelBlock}

const snowflakeAndUUID = `\d{19} [0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`

// punctuation is what languages print around values, and go-redis's notes on finding the leader. go-redis asks all
// Sentinels at once, and cancels the slower requests itself. Anything else, such as a warning, fails a test.
var punctuation = regexp.MustCompile(`([\s\[\],]|<nil>|null|redis: .* sentinel: (selected.*|new master.*|GetMasterAddrByName .* failed: context canceled))+`)

func expectPrinted(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(strings.TrimSpace(punctuation.ReplaceAllString(text, " "))) {
		t.Fatalf("the example printed:\n%s\nwant %s", text, pattern)
	}
}

func TestEveryExampleIsRun(t *testing.T) {
	want := map[string]int{"redis-cli": 3, "redis-benchmark": 1}
	for _, l := range libraries {
		want[l.section] = 3
	}
	if got := examples(t); !maps.EqualFunc(got, want, func(blocks []string, n int) bool { return len(blocks) == n }) {
		t.Fatalf("the page has the sections %v; the tests run these numbers of blocks: %v", slices.Sorted(maps.Keys(got)), want)
	}
}

func TestExamples(t *testing.T) {
	page := examples(t)
	withAndWithoutPassword(t, func(t *testing.T, password string) {
		cluster := stableCluster(t, password)
		run := func(t *testing.T, r runtime, code string) string {
			return output(t, r(t, t.TempDir(), aim(t, code, cluster, t.Name())), password)
		}
		for mode, block := range modes {
			for _, l := range libraries {
				t.Run(l.name()+"/"+mode, func(t *testing.T) {
					expectPrinted(t, run(t, l.runtime, page[l.section][block]+page[l.section][usageBlock]), "^1 2 3 "+snowflakeAndUUID)
				})
			}
			for build, prefix := range redisTools {
				t.Run("redis-cli@"+build+"/"+mode, func(t *testing.T) {
					printed := run(t, shellWith(prefix, "redis-cli"), page["redis-cli"][block]+page["redis-cli"][usageBlock])
					expectPrinted(t, printed, "^1 All data transferred.* errors: 0 replies: 2 3 "+snowflakeAndUUID)
				})
			}
		}
		for build, prefix := range redisTools {
			t.Run("redis-benchmark@"+build, func(t *testing.T) {
				c := resptest.Dial(t, cluster.Follower().Addr)
				c.Do("AUTH", "default", password)
				before := c.Info("ids_issued")
				printed := run(t, shellWith(prefix, "redis-benchmark"), page["redis-benchmark"][0])
				if strings.Count(printed, "requests per second") != 4 || regexp.MustCompile(`(?i)warn|error`).MatchString(printed) {
					t.Fatalf("it printed:\n%s", printed)
				}
				// It may send a few more than it was asked to.
				counted, issued := c.Do("SEQ.INFO", t.Name()).Field("value"), c.Info("ids_issued")-before
				if !regexp.MustCompile(`^3[23]\d\d$`).MatchString(counted.Text) || issued < 4*1600 {
					t.Fatalf("the counter is at %s, and %d IDs were issued", counted, issued)
				}
			})
		}
	})
}

// redis-cli builds its help from COMMAND DOCS, as it does the hints at its prompt.
func TestRedisCLIHelp(t *testing.T) {
	node := testcluster.Alone(t, testcluster.Options{})
	for build, prefix := range redisTools {
		t.Run(build, func(t *testing.T) {
			for command, hint := range map[string]string{
				"seq.next":     "key [COUNT n] [AT yyyy-mm-dd] [ONCE request-id]",
				"snowflake":    "[name] [COUNT n] [SHARD n]",
				"uuid":         "[V7|V4] [NODASH] [COUNT n]",
				"seq.rule set": "pattern [MODE ordered|gapless|local] [STEP n]",
				"mget":         "key [key ...]",
			} {
				help := output(t, shellWith(prefix, "redis-cli")(t, t.TempDir(), "redis-cli -p "+portOf(node.Addr)+" help "+command), "")
				if !strings.Contains(strings.ToUpper(help), strings.ToUpper(hint)) {
					t.Errorf("%q is missing from:\n%s", hint, help)
				}
			}
		})
	}
}

func TestRueidisCachesNothing(t *testing.T) {
	node := testcluster.Alone(t, testcluster.Options{})
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{node.Addr}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	resptest.Dial(t, node.Addr).Expect("INCR a", ":1")
	value, err := client.DoCache(t.Context(), client.B().Get().Key("a").Cache(), time.Hour).ToString()
	if err == nil || !strings.Contains(err.Error(), "turn client-side caching off") {
		t.Fatalf("DoCache gave %q, %v", value, err)
	}
	if value, err := client.Do(t.Context(), client.B().Get().Key("a").Build()).ToString(); value != "1" {
		t.Fatalf("Do gave %q, %v", value, err)
	}
}
