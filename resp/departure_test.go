package resp

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/resptest"
)

func TestKeysEndsWhenItsClientHasLeft(t *testing.T) {
	t.Parallel()
	cfg, listener := nodeConfig(t), loopback(t)
	stopAtEnd(t, Serve(listener, cfg))
	// Each key takes this glob a quarter of a million steps, so all would take many seconds.
	glob, ops := "*"+strings.Repeat("a", 500)+"b", make([]op.Op, 20_000)
	for i := range ops {
		ops[i] = op.Incr(fmt.Append(nil, strings.Repeat("a", 1000), i), 1)
	}
	cfg.Issuer.Do("", ops, make([]op.Result, len(ops)))

	sendAndLeave(t, listener, "KEYS "+glob).ExpectReply("-LOADING …the client has left…")
}

func TestAClientThatHasClosedItsOwnDirectionGetsItsKeys(t *testing.T) {
	t.Parallel()
	cfg, listener := nodeConfig(t), loopback(t)
	stopAtEnd(t, Serve(listener, cfg))
	cfg.Issuer.Do("", []op.Op{op.Incr([]byte("k"), 1)}, make([]op.Result, 1))
	sendAndLeave(t, listener, "KEYS *").ExpectReply(`*["k"]`)
}

// sendAndLeave sends a command, and closes the client's own direction.
func sendAndLeave(t *testing.T, listener net.Listener, command string) *resptest.Conn {
	socket, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	c := resptest.Over(t, socket)
	c.Send(command + "\r\n")
	if err := socket.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	return c
}
