package issuer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/snowflake"
)

const (
	month = 30 * 24 * time.Hour
	year  = 365 * 24 * time.Hour
)

// A stream takes Snowflakes and requires them to rise.
type stream struct {
	name string
	last int64
}

// take returns how far the last of count IDs is ahead of the true time.
func (s *stream) take(n *testNode, count int64) time.Duration {
	n.t.Helper()
	res := n.must(op(fsm.OpSnowflake, s.name, count))
	g := fsm.DecodeSettings(res.Text)
	if first := g.ID(res.N - count + 1); first <= s.last {
		n.t.Fatalf("%d follows %d", first, s.last)
	}
	s.last = g.ID(res.N)
	return time.Until(time.UnixMilli(g.TimeAt(res.N)))
}

func near(t *testing.T, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > 2*time.Minute {
		t.Fatalf("an ID is %v ahead of the true time, want %v", got, want)
	}
}

func (n *testNode) awaitLog(text string) {
	n.t.Helper()
	testcluster.Eventually(n.t, text, func() error {
		if !strings.Contains(n.output.String(), text) {
			return errors.New(n.output.String())
		}
		return nil
	})
}

func TestAClockThatStepsBackBlocksNothing(t *testing.T) {
	n, flakes := startNodes(t, 1)[0], stream{name: "js53"}
	flakes.take(n, 1)
	n.setClock(-time.Hour)
	for range 3 {
		for range 10 {
			near(t, flakes.take(n, MaxCount), 0)
		}
		n.stop()
		n.start()
	}
	n.must(incr("brief"), expireIn("brief", 50*time.Millisecond))
	testcluster.Eventually(t, "expiry", func() error {
		if n.must(op(fsm.OpGet, "brief", 0)).Code != fsm.Missing {
			return errors.New("the key is still there")
		}
		return nil
	})
}

func TestASlowerClockTakesOver(t *testing.T) {
	nodes, flakes := startNodes(t, 3), stream{name: "default"}
	nodes[1].setClock(-900 * time.Millisecond) // close enough to be trusted
	nodes[2].setClock(-time.Hour)
	for range 2 {
		for _, n := range nodes {
			n.lead()
			near(t, flakes.take(n, 1), 0)
			near(t, flakes.take(nodes[0], 5000), 0)
		}
	}
}

func TestOneClockInTheFutureIsNotFollowed(t *testing.T) {
	nodes, flakes := startNodes(t, 3), stream{name: "default"}
	wrong := nodes[0]
	wrong.lead()
	wrong.must(rule(t, "inv", "FORMAT", "{yyyy}-{n}"), incr("day"), expireIn("day", time.Hour))
	flakes.take(wrong, 1)
	check := func() {
		t.Helper()
		near(t, flakes.take(wrong, 1), 0)
		if serial := wrong.must(op(fsm.OpNext, "inv", 0)).Text; serial >= time.Now().Add(2*year).Format("2006") {
			t.Fatalf("got the serial %s", serial)
		}
		if wrong.must(op(fsm.OpGet, "day", 0)).Code != fsm.OK {
			t.Fatal("a key has expired early")
		}
	}
	wrong.setClock(10 * year)
	check()
	wrong.awaitLog("this node's clock disagrees")
	nodes[1].awaitLog("a member's clock disagrees")

	// Nor when it starts that way, with only one other to ask.
	wrong.stop()
	wrong.start()
	nodes[2].stop()
	wrong.lead()
	check()
}

func TestAClusterThatWasOffForAMonthStartsNormally(t *testing.T) {
	nodes, flakes := startNodes(t, 3), stream{name: "default"}
	flakes.take(nodes[0], 1)
	for _, n := range nodes {
		n.stop()
	}
	for _, n := range nodes {
		n.setClock(month)
		n.start()
	}
	near(t, flakes.take(nodes[0], 1), month)
}

func TestABurstWaitsForTheClock(t *testing.T) {
	n, flakes := startNodes(t, 1)[0], stream{name: "sonyflake"}
	const oneSecond = 25_600
	// A slow machine can only make the lead smaller.
	for _, count := range []int64{oneSecond / 2, oneSecond, 2 * oneSecond, 1} {
		if lead := flakes.take(n, count); lead > snowflake.MaxLead+100*time.Millisecond {
			t.Fatalf("an ID is %v ahead", lead)
		}
	}
	slow := snowflake.Presets()["js53"]
	slow.SeqBits, slow.UnitMs = 1, 1000
	n.must(fsm.Op{Kind: fsm.OpGeneratorSet, Key: []byte("slow"), Arg: fsm.EncodeSettings(slow)})
	if _, err := n.One("", op(fsm.OpSnowflake, "slow", 1000)); !errors.Is(err, errTooFast) {
		t.Fatalf("a wait of minutes: got %v", err)
	}
}

func TestABurstIsNotForgivenByAHandover(t *testing.T) {
	n := startNodes(t, 1)[0]
	// The node's own Do returns the hold instead of sitting it out.
	if hold, err := n.node.Do("", []fsm.Op{op(fsm.OpSnowflake, "sonyflake", MaxCount)}, make([]fsm.Result, 1)); err != nil || hold == 0 {
		t.Fatal(hold, err)
	}
	n.stop()
	n.start()
	if lead := (&stream{name: "sonyflake"}).take(n, 1); lead > snowflake.MaxLead+100*time.Millisecond {
		t.Fatalf("an ID is %v ahead", lead)
	}
}

func TestALayoutWarnsAndThenFails(t *testing.T) {
	n, flakes := startNodes(t, 1)[0], stream{name: "twitter"}
	left := time.Until(time.UnixMilli(snowflake.Presets()["twitter"].EndMs()))
	n.setClock(left - year - month)
	if flakes.take(n, 1); strings.Contains(n.output.String(), "runs out") {
		t.Fatal("warned too early")
	}
	n.setClock(left - year + month)
	flakes.take(n, 1)
	n.awaitLog("runs out within a year")
	n.setClock(left + time.Second)
	if _, err := n.One("", op(fsm.OpSnowflake, "twitter", 1)); err == nil || !strings.Contains(err.Error(), "ran out on 2080") {
		t.Fatalf("got %v", err)
	}
}
