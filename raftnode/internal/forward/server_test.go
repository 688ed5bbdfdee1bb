package forward

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestOnlyBuffersThatEarnTheirSizeAreKept(t *testing.T) {
	for name, tc := range map[string]struct {
		ops, room, replyBytes int
		servedAtOnce, kept    bool
	}{
		"a short call":                         {ops: 1, room: 1, kept: true},
		"a long pipeline":                      {ops: 1000, room: 1024, kept: true},
		"a short call in long buffers":         {ops: 1, room: 1024, servedAtOnce: true, kept: true},
		"a parked short call in long buffers":  {ops: 1, room: 1024},
		"a listing":                            {ops: 1, room: 1, replyBytes: 4 << 20},
		"one operation that is repeated often": {ops: 100_000, room: 100_000, servedAtOnce: true},
	} {
		call := inboundCall{reply: make([]byte, tc.replyBytes), servedAtOnce: tc.servedAtOnce}
		if call.Ops = make([]op.Op, tc.ops, tc.room); call.worthKeeping() != tc.kept {
			t.Errorf("%s: kept is not %t", name, tc.kept)
		}
	}
}
