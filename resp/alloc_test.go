package resp

import (
	"net"
	"testing"

	"github.com/incrd/incrd/fsm/rule"
)

// A repeater is a client that sends the same text for ever.
type repeater struct {
	net.Conn
	text string
}

func (r repeater) Read(p []byte) (int, error) { return copy(p, r.text), nil }

// allocationsOf sends a pipeline once and then runs times more. It returns the mean allocations, rounded down, and the last replies.
func allocationsOf(cfg Config, runs int, pipeline string) (allocations float64, replies string) {
	// The batch is the test's own, since the race detector makes a pool drop things at random.
	c := &conn{server: newServer(nil, cfg, dataCommands()), batch: new(batch), authenticated: true}
	c.Attach(repeater{text: pipeline}, nil, c.server.budget)
	allocations = testing.AllocsPerRun(runs, func() {
		c.Out = c.Out[:0]
		_, _ = c.Fill() // a repeater never fails
		for found, _ := c.Next(&c.args, true); found; found, _ = c.Next(&c.args, true) {
			c.dispatch(c.args)
		}
		c.runBatch()
		c.Compact()
	})
	return allocations, string(c.Out)
}

func TestIncrAllocatesNothing(t *testing.T) {
	cfg := nodeConfig(t)
	var patch rule.Patch
	if err := patch.Set("STEP", "100000"); err != nil {
		t.Fatal(err)
	}
	// One range then lasts the whole test, so no commit is counted.
	if _, err := cfg.Issuer.One("", patch.Op([]byte("*"))); err != nil {
		t.Fatal(err)
	}
	allocations, replies := allocationsOf(cfg, 999, "*2\r\n$4\r\nincr\r\n$1\r\na\r\n*3\r\n$6\r\nINCRBY\r\n$1\r\na\r\n$1\r\n1\r\n")
	if allocations != 0 || replies != ":1999\r\n:2000\r\n" {
		t.Fatalf("%v allocations for each pipeline, and the last was answered %q", allocations, replies)
	}
}
