package wire

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReadHasItsGraceTimeAfterTheClientHasLeft(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil || client.Close() != nil {
		t.Fatal(err)
	}
	socket, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.Close() }()
	if _, err := io.ReadAll(socket); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		c := &Conn{socket: newQueuedWriter(socket, func(int) {})}
		ctx, cancel := c.WhileConnected(t.Context())
		defer cancel()
		time.Sleep(graceTime - time.Millisecond)
		early := ctx.Err()
		time.Sleep(departureInterval)
		if early != nil || ctx.Err() == nil {
			t.Errorf("got %v just before the grace time ends, and %v after it", early, ctx.Err())
		}
	})
}
