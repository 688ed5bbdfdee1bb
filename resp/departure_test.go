package resp

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/resptest"
)

func TestKeysEndsWhenItsClientHasLeft(t *testing.T) {
	t.Parallel()
	cfg, listener := nodeConfig(t), loopback(t)
	stopAtEnd(t, Serve(listener, cfg))
	// Each key takes this glob a quarter of a million steps, so all would take many seconds.
	glob, ops := "*"+strings.Repeat("a", 500)+"b", make([]fsm.Op, 20_000)
	for i := range ops {
		ops[i] = fsm.IncrOp(fmt.Append(nil, strings.Repeat("a", 1000), i), 1)
	}
	cfg.Issuer.Do("", ops, make([]fsm.Result, len(ops)))

	for command, reply := range map[string]string{"KEYS none": "*[]", "KEYS " + glob: "-LOADING …the client has left…"} {
		socket, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
		if err != nil {
			t.Fatal(err)
		}
		c := resptest.Over(t, socket)
		c.Send(command + "\r\n")
		if err := socket.CloseWrite(); err != nil {
			t.Fatal(err)
		}
		c.ExpectReply(reply)
	}
}
