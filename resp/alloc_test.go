package resp

import (
	"testing"

	"github.com/incrd/incrd/fsm/rule"
)

// The batch is the test's own, since the race detector makes a pool drop things at random.
func TestIncrAllocatesNothing(t *testing.T) {
	cfg := nodeConfig(t)
	c := &conn{server: newServer(nil, cfg, dataCommands()), batch: new(batch), authenticated: true}
	var patch rule.Patch
	if err := patch.Set("STEP", "100000"); err != nil {
		t.Fatal(err)
	}
	// One range then lasts the whole test, so no commit is counted.
	if _, err := cfg.Issuer.One("", patch.Op([]byte("*"))); err != nil {
		t.Fatal(err)
	}
	frames := [][]byte{[]byte("*2\r\n$4\r\nincr\r\n$1\r\na\r\n"), []byte("*3\r\n$6\r\nINCRBY\r\n$1\r\na\r\n$1\r\n1\r\n")}
	allocations := testing.AllocsPerRun(999, func() {
		c.out = c.out[:0]
		for _, frame := range frames {
			size, _ := c.guard.next(frame)
			c.args, _ = parseCommand(frame[:size], c.args)
			c.dispatch(c.args)
		}
		c.settle()
	})
	if allocations != 0 || string(c.out) != ":1999\r\n:2000\r\n" {
		t.Fatalf("%v allocations for each pipeline, and the last was answered %q", allocations, c.out)
	}
}
