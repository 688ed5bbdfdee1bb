package resp

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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

func TestAReadHasItsGraceTimeAfterTheClientHasLeft(t *testing.T) {
	t.Parallel()
	listener := loopback(t)
	sendAndLeave(t, listener, "PING")
	socket, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.Close() }()
	if _, err := io.ReadAll(socket); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		c := &conn{work: t.Context(), socket: newOutlet(socket, func(int) {})}
		ctx, cancel := c.whileConnected()
		defer cancel()
		time.Sleep(graceTime - time.Millisecond)
		early := ctx.Err()
		time.Sleep(departureInterval)
		if early != nil || ctx.Err() == nil {
			t.Errorf("got %v just before the grace time ends, and %v after it", early, ctx.Err())
		}
	})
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
