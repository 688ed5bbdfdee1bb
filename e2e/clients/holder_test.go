//go:build clients

package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/snowflake"
)

// holderTrial follows the page's example. It shortens the windows, and prints each
// one and each ID, with a clock that is right, behind, standing still and ahead.
const holderTrial = `
class Brief:
    def execute_command(self, *words):
        w = client.execute_command(*words, 5)
        print("window", w["worker"], w["from_ms"], w["until_ms"])
        clock.at_lease(w)
        return w

class Clock:
    def __init__(self, skew_ms, step_ms): self.ms, self.skew_ms, self.step_ms = 0, skew_ms, step_ms
    def at_lease(self, w): self.ms = w["from_ms"] + self.skew_ms
    def __call__(self):
        self.ms += self.step_ms
        return int(self.ms) * 10**6

for clock, count in (Clock(0, 0.01), 2000), (Clock(-3600_000, 0.01), 25000), (Clock(2, 0), 25000), (Clock(3600_000, 0.01), 1):
    time.time_ns, ids = clock, snowflakes(Brief(), "events")
    try:
        for _ in range(count): print("id", next(ids))
    except RuntimeError as error:
        print(error)
`

func TestTheHolderOnThePageStaysInItsWindows(t *testing.T) {
	blocks := codeBlock.FindAllStringSubmatch(readPage(t, "examples/worker-lease.md"), -1)
	if len(blocks) != 2 {
		t.Fatalf("the page has %d blocks of code; the test runs two", len(blocks))
	}
	cluster := stableCluster(t, "s3cret")
	follower := cluster.Follower()
	follower.AwaitInfo("raft_format", fmt.Sprint(dataformat.Newest()))
	admin := resptest.Dial(t, follower.Addr)
	admin.Expect("AUTH s3cret", "+OK")
	create, _, _ := strings.Cut(strings.TrimPrefix(blocks[0][1], "$ redis-cli "), "\n")
	admin.Expect(create, "+OK")
	admin.Expect("SEQ.TOKEN ADD the-token-of-events events", "+OK")
	token := resptest.Dial(t, follower.Addr)
	testcluster.Eventually(t, "the token", func() error {
		if reply := token.Do("AUTH", "the-token-of-events"); reply.Type != '+' {
			return fmt.Errorf("got %s", reply)
		}
		return nil
	})

	python := interpreter(installed("python/bin/python"), "-c", "import redis")
	lines := strings.Split(output(t, python(t, "", aim(t, blocks[1][1], cluster, "")+holderTrial), "the-token-of-events"), "\n")
	ids := make([]int64, 2)
	if _, err := fmt.Sscan(lines[0], &ids[0], &ids[1]); err != nil || ids[1] <= ids[0] {
		t.Fatalf("the example printed %q", lines[0])
	}
	admin.Expect(fmt.Sprint("SNOWFLAKE.DECODE ", ids[0], " events"), `*["timestamp_ms" :… "worker" :0 "sequence" :0 …`)
	if last := lines[len(lines)-2]; last != "this clock is ahead of the cluster's" {
		t.Fatalf("with a clock that is ahead, it printed %q", last)
	}
	var worker, fromMs, untilMs, id int64
	for _, line := range lines[1 : len(lines)-2] {
		if _, err := fmt.Sscanf(line, "window %d %d %d", &worker, &fromMs, &untilMs); err == nil {
			continue
		}
		_, err := fmt.Sscanf(line, "id %d", &id)
		if parts, _ := snowflake.Presets()["twitter"].Decode(id); err != nil || parts.Worker != worker || parts.TimestampMs < fromMs || parts.TimestampMs >= untilMs {
			t.Fatalf("%q is %+v, which is outside worker %d's window from %d to %d", line, parts, worker, fromMs, untilMs)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	if distinct := len(slices.Compact(ids)); distinct != 52_002 {
		t.Fatalf("there are %d distinct IDs", distinct)
	}
}
