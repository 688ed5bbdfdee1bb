package wire

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/incrd/incrd/internal/testing/resptest"
)

// redcon's own reader doubles its buffer under a long pipeline, and never shrinks it.
func TestInputBufferFollowsDemand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer func() { _ = client.Close() }()
		c, budget, commands := new(Conn), NewBudget(t.Context()), 0
		c.Attach(server, nil, budget)
		go func() {
			var args [][]byte
			for _, err := c.Fill(); err == nil; _, err = c.Fill() {
				for found, _ := c.Next(&args, true); found; found, _ = c.Next(&args, true) {
					commands++
				}
				c.Compact()
			}
		}()
		send := func(text string) {
			if _, err := io.WriteString(client, text); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		if send(strings.Repeat(resptest.Encode("PING"), 20_000)); cap(c.in) > ownInputBytes || commands != 20_000 {
			t.Errorf("a pipeline gave %d commands, and left a buffer of %d bytes", commands, cap(c.in))
		}
		large := resptest.Encode("ECHO", strings.Repeat("x", MaxArgBytes))
		if send(large[:len(large)-1]); budget.Used() == 0 {
			t.Error("a large, unfinished command is not counted against the cap")
		}
		send("\n")
		for range 8 {
			send("PING\r\n")
		}
		if cap(c.in) != minInputBytes || budget.Used() != 0 || commands != 20_009 {
			t.Errorf("after %d commands a quiet client keeps a buffer of %d bytes, and %d are counted", commands, cap(c.in), budget.Used())
		}
	})
}
