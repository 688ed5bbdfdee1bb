package issuer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func (n *testNode) awaitLog(text string) {
	n.t.Helper()
	testcluster.Eventually(n.t, text, func() error {
		if !strings.Contains(n.output.String(), text) {
			return errors.New(n.output.String())
		}
		return nil
	})
}

func TestASlowerClockTakesOver(t *testing.T) {
	onCluster(t, func(t *testing.T, nodes []*testNode) {
		flakes := stream{name: "default"}
		nodes[1].stepClock(-900 * time.Millisecond) // close enough to be trusted
		nodes[2].stepClock(-time.Hour)
		for range 2 {
			for _, n := range nodes {
				n.lead()
				near(t, flakes.take(&n.client, 1), 0)
				near(t, flakes.take(&nodes[0].client, 5000), 0)
			}
		}
	})
}

func TestOneClockInTheFutureIsNotFollowed(t *testing.T) {
	onCluster(t, func(t *testing.T, nodes []*testNode) {
		flakes := stream{name: "default"}
		wrong := nodes[0]
		wrong.lead()
		wrong.must(ruleOp(t, "inv", "FORMAT", "{yyyy}-{n}"), incr("day"), expireIn("day", time.Hour))
		flakes.take(&wrong.client, 1)
		check := func() {
			t.Helper()
			near(t, flakes.take(&wrong.client, 1), 0)
			if serial := wrong.must(onKey(op.KindNext, "inv")).Text; serial >= time.Now().Add(2*year).Format("2006") {
				t.Fatalf("got the serial %s", serial)
			}
			if wrong.must(onKey(op.KindGet, "day")).Code != op.OK {
				t.Fatal("a key has expired early")
			}
		}
		wrong.stepClock(10 * year)
		check()
		wrong.awaitLog("this node's clock disagrees")
		nodes[1].awaitLog("a member's clock disagrees")

		// Nor when it starts that way, with only one other to ask.
		wrong.stop()
		wrong.start()
		nodes[2].stop()
		wrong.lead()
		check()
	})
}

func TestAClusterThatWasOffForAMonthStartsNormally(t *testing.T) {
	onCluster(t, func(t *testing.T, nodes []*testNode) {
		flakes := stream{name: "default"}
		flakes.take(&nodes[0].client, 1)
		for _, n := range nodes {
			n.stop()
		}
		for _, n := range nodes {
			n.stepClock(month)
			n.start()
		}
		near(t, flakes.take(&nodes[0].client, 1), month)
	})
}
